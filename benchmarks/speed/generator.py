"""Whole tasks a second from the generator, by level and canvas. Takes about 2 minutes."""

import time

import jax
import numpy as np
from jax import Array
from measuring import Row

from arcbase.envs import make
from arcbase.envs.generated.endless import EndlessEnv
from arcbase.envs.jit import compiler_options

BATCHES = {5: 20_000, 30: 1_000}  # tasks in one call, by canvas
REPEATS = 3


def measure(level: int, canvas: int) -> Row:
    """The best of a few calls, compiled as training is. Every grid is brought to the host."""
    env, _ = make(f"Generated-level{level}", canvas=canvas)
    assert isinstance(env, EndlessEnv)
    count = BATCHES[canvas]

    def grids(numbers: Array) -> tuple[Array, Array]:
        return jax.vmap(env.generate)(numbers)[:2]

    numbers, began = np.arange(count, dtype=np.int32), time.process_time()
    compiled = jax.jit(grids).lower(numbers).compile(compiler_options())
    compiling, wall, cpu = time.process_time() - began, [], []
    for repeat in range(REPEATS):
        began, began_cpu = time.monotonic(), time.process_time()
        inputs, outputs = jax.device_get(compiled(numbers + repeat * count))
        wall.append(time.monotonic() - began)
        cpu.append(time.process_time() - began_cpu)
        assert (inputs != outputs).any((2, 3)).all()
    return {
        "level": level,
        "canvas": canvas,
        "tasks_per_second": count / min(wall),
        "tasks_per_cpu_second": count / min(cpu),
        "compile_cpu_seconds": compiling,
    }


def rows() -> list[Row]:
    return [measure(level, canvas) for canvas in BATCHES for level in (1, 2, 3)]
