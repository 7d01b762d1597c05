"""How answering scales with the cores and with the tasks. It needs Linux and two cores."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from multiprocessing import get_context
from typing import Any

import numpy as np
from measuring import Row, measure_run
from recipes.rules import PLANNER

from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.process import set_up_process
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.launch.weights import fresh_params

SOLVERS = {
    "The rule policy": "experiment=rules_policy",
    "The planner, as in `solve`": PLANNER,
    "The hand-tuned search": "experiment=heldout",
}
_SCENARIO, _EVERY = "AGI1-eval", 16


@cache
def _answering(overrides: str) -> tuple[Setup, Any]:
    setup = prepare(load_config([*overrides.split(), f"env.scenario.name={_SCENARIO}"]))
    return setup, setup.agent and fresh_params(setup.agent, np.uint32(0))


def _seconds(overrides: str, first: int) -> float:
    """After two other tasks, which compile the programs and start the processes."""
    setup, params = _answering(overrides)
    others = sorted(setup.scored.tasks[3::_EVERY], key=lambda task: task.side)
    setup.answers([others[0], others[15]], params, 0)
    began = time.monotonic()
    setup.answers(setup.scored.tasks[first::_EVERY], params, 0)
    return time.monotonic() - began


def rows() -> Iterator[Row]:
    cores, spawn = sorted(os.sched_getaffinity(0)), get_context("spawn")
    if len(cores) < 2:
        raise SystemExit("This table needs two cores.")
    pools = {}
    for count in 2, 1:  # The first pays for any compiling that is left.
        os.sched_setaffinity(0, cores[:count])  # A process keeps the cores that it starts with.
        pools[count] = ProcessPoolExecutor(1, spawn)
        pools[count].submit(set_up_process).result()
    for name, overrides in SOLVERS.items():
        for first in range(3):  # Each round has other tasks, so that it finds no features left.
            each = (pool.submit(_seconds, overrides, first).result() for pool in pools.values())
            yield {"solver": name, "seconds_by_cores": [*each][::-1]}
    for pool in pools.values():
        pool.shutdown()
    names = [task.name for task in load_scenario(Scenario(name=_SCENARIO))]
    for first, count in product(range(3), (5, 50)):
        tasks = ",".join(map(repr, names[first :: len(names) // count]))
        given = f"env.scenario.name={_SCENARIO}", f"env.scenario.tasks=[{tasks}]"
        run = measure_run(["experiment=rules_policy", *given])
        yield {"tasks": count, "seconds": run["seconds"], "peak_mb": run["peak_mb"]}
