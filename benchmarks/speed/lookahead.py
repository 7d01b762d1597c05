"""Actions that `env=arc_task` tries a second, on three demonstrations. Takes about a minute."""

import time

import jax
import numpy as np
from jax import Array
from measuring import Row

from arcbase.envs import make_task_env
from arcbase.envs.arc_task.environment import State
from arcbase.envs.jit import compiler_options
from arcbase.envs.tasks.scenarios import Scenario, load_scenario

BATCH, STEPS, REPEATS = 16, 12, 3


def measure(canvas: int) -> Row:
    """Random allowed actions, on the largest tasks of AGI1-train that fit. The best of a few."""
    tasks = sorted(load_scenario(Scenario(name="AGI1-train")), key=lambda task: -task.side)
    names = [t.name for t in tasks if t.side <= canvas and len(t.demonstrations) == 3][:BATCH]
    env, params = make_task_env("AGI1-train", tasks=names, canvas=canvas)

    def episode(key: Array, task: Array) -> Array:
        def step(state: State, key: Array) -> tuple[State, Array]:
            action = jax.random.categorical(key, -1e9 * ~state.mask)
            state, timestep = env.step(state, action, params)
            return state, timestep.reward + sum(x.sum() for x in timestep.observation.values())

        return jax.lax.scan(step, env.reset(key, params, task)[0], jax.random.split(key, STEPS))[1]

    given = jax.random.split(jax.random.key(0), BATCH), np.arange(BATCH)
    compiled, seconds = jax.jit(jax.vmap(episode)).lower(*given).compile(compiler_options()), []
    for _ in range(REPEATS):
        began = time.process_time()
        jax.block_until_ready(compiled(*given))
        seconds.append(time.process_time() - began)
    tried = BATCH * STEPS * (len(env.operations.names) - 2)
    return {"canvas": canvas, "actions_per_second": tried / min(seconds)}


def rows() -> list[Row]:
    return [measure(30)]
