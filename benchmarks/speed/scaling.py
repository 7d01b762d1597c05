"""How a run's time and memory grow with ten times the environments, the tasks and the steps."""

import json
import tempfile
from pathlib import Path

import numpy as np
from measuring import Row, measure_run

TASKS, ENVS, UPDATES = 40, 32, 12


def write_random_tasks(folder: str, count: int) -> None:
    """Each has two demonstrations and a test pair, all 30 × 30."""
    tasks = np.random.default_rng(0).integers(10, size=(count, 3, 2, 30, 30))
    for index, grids in enumerate(tasks):
        *train, test = ({"input": a, "output": b} for a, b in grids.tolist())
        Path(folder, f"{index}.json").write_text(json.dumps({"train": train, "test": [test]}))


def measure(num_tasks: int = TASKS, num_envs: int = ENVS, num_updates: int = UPDATES) -> Row:
    """Default PPO on random tasks, with short episodes and one evaluation."""
    with tempfile.TemporaryDirectory() as folder:
        write_random_tasks(folder, num_tasks)
        summary = measure_run(
            f"env.scenario.name=Custom env.scenario.path={folder} env.max_episode_steps=25 "
            f"arch.total_num_envs={num_envs} arch.total_timesteps={num_envs * num_updates * 8} "
            "arch.num_evaluation=1".split()
        )
    training = summary["step"] / summary["steps_per_second"]
    return {"training_seconds": training} | {key: summary[key] for key in ("seconds", "peak_mb")}


def rows() -> list[Row]:
    found = {
        f"{ENVS} environments, {TASKS} tasks, {UPDATES} updates": measure(),
        "Ten times the environments, and so the steps": measure(num_envs=10 * ENVS),
        "Ten times the tasks": measure(num_tasks=10 * TASKS),
        "Ten times the updates": measure(num_updates=10 * UPDATES),
    }
    return [{"what": what} | row for what, row in found.items()]
