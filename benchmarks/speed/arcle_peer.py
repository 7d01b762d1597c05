"""Steps ARCLE 0.2.6 on our tasks, in one process per core."""

import copy
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any

import jax
import numpy as np
from arcle.envs import O2ARCv2Env
from arcle.loaders import Loader

from arcbase.envs.tasks.files import Task
from speed.rollouts import Rollout

_held: dict[str, Any] = {}  # a worker's environments and actions


class _Tasks(Loader):
    def get_path(self, **_: Any) -> list[str]:
        return []

    def parse(self, tasks: Sequence[Task]) -> list[Any]:
        return [(*zip(*task.demonstrations, strict=True), [], [], {}) for task in tasks]


def arcle_rollout(
    tasks: Sequence[Task], operations: np.ndarray, selections: np.ndarray, num_processes: int
) -> Rollout:
    """Both arrays are [steps, environments, ...]. A bare loop spares it the cost of wrappers."""
    workers = [_worker(index) for index in range(num_processes)]
    shares = (np.split(array, num_processes, 1) for array in (operations, selections))
    prepared = [w.submit(_prepare, tasks, *own) for w, *own in zip(workers, *shares, strict=True)]

    def play() -> list[Any]:
        return [future.result() for future in [worker.submit(_play) for worker in workers]]

    return Rollout(play, operations.size, None, sum(future.result() for future in prepared) / 1e6)


def arcle_env(tasks: Sequence[Task], canvas: int) -> Any:
    np.random.seed(0)
    np.seterr(over="ignore")  # Its count of submits wraps round.
    return O2ARCv2Env(_Tasks(tasks=tasks), (canvas, canvas))


@cache
def _worker(index: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _prepare(tasks: Sequence[Task], operations: np.ndarray, selections: np.ndarray) -> int:
    """Returns the bytes of the environments' arrays and of the actions."""
    first = arcle_env(tasks, selections.shape[-1])
    envs = [copy.copy(first) for _ in range(operations.shape[1])]  # Its spaces are slow to build.
    for env in envs:
        env.operations = [*first.operations[:-1], env.submit]
        started = env.reset()
    _held.update(envs=envs, operations=operations.tolist(), selections=selections.astype(np.int8))
    size = sum(np.asarray(leaf).nbytes for leaf in jax.tree.leaves(started))
    return len(envs) * size + operations.nbytes + selections.nbytes


def _play() -> Any:
    cells, rewards = np.zeros_like(_held["selections"][0, 0]), 0.0
    for actions in zip(_held["operations"], _held["selections"], strict=True):
        for env, operation, selection in zip(_held["envs"], *actions, strict=True):
            observation, reward, *_ = env.step({"operation": operation, "selection": selection})
            cells += observation["grid"]
            rewards += reward
    return cells, rewards
