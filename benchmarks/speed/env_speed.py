"""Environment steps per second beside JaxARC and ARCLE, on the same tasks and random actions."""

import itertools
import os
import statistics
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from measuring import Row

from arcbase.envs import AutoReset, make
from speed.arcle_peer import arcle_rollout
from speed.rollouts import Rollout, compiled_rollout, random_actions, take_turns
from speed.tables import env_best

CORES = os.cpu_count() or 1
STEPS_PER_CALL = {"Mini-all": 2**17, "AGI1-train": 2**13}
ARCLE_STEPS = 2**12  # It plays the first of the actions only.
CHANNELS = {"grid": (), "full": ("answer_grid", "input_grid", "contextual")}

_peers: dict[str, Any] = {}


class Case(NamedTuple):
    scenario: str
    mode: str
    observation: str
    num_envs: int
    num_devices: int


def cases(everything: bool) -> Iterator[Case]:
    """Point actions on the bare grid get the finest steps in size, and also run on one device."""
    sizes = (1, 64, 256, 1024, 65536) if everything else (256, 1024, 4096)
    for scenario, size in itertools.product(STEPS_PER_CALL, sizes):
        shared = CORES if size % CORES == 0 else 1
        for devices in {shared, 1 if size == 1024 else shared}:
            yield Case(scenario, "point", "grid", size, devices)
    if everything:
        others = [("point", "full", size) for size in (64, 256, 1024)]
        others += [(mode, "grid", 1024) for mode in ("bbox", "mask")]
        for scenario, kind in itertools.product(STEPS_PER_CALL, others):
            yield Case(scenario, *kind, CORES if kind[-1] % CORES == 0 else 1)


def measure(case: Case) -> Iterator[Row]:
    from speed.jaxarc_peer import make_jaxarc, renamed, wrapped  # Importing it fixes the devices.

    env, params = make(case.scenario, mode=case.mode, channels=CHANNELS[case.observation])
    if case.scenario not in _peers:
        _peers[case.scenario] = make_jaxarc(env.tasks, env.layout.n)
    space, peer = env.action_space(params), _peers[case.scenario]
    length = np.clip(STEPS_PER_CALL[case.scenario] // case.num_envs, 1, 1024)
    inputs = random_actions(space, int(length), case.num_envs)

    def rollout(env: Any, params: Any, to_action: Any = dict) -> Rollout:
        return compiled_rollout(env, params, inputs, to_action, case.num_devices)

    theirs = wrapped(peer, case.mode, case.observation == "full")
    sides = {
        "JaxARC": rollout(theirs, peer.params, renamed),
        "arcbase": rollout(env, params),
    }
    if case.mode == "point":
        sides["arcbase with auto-reset"] = rollout(AutoReset(env), params)
    if (case.mode, case.observation) == ("point", "grid"):  # ARCLE has no other observation.
        head: Any = {k: np.array(x[: 1 + ARCLE_STEPS // case.num_envs]) for k, x in inputs.items()}
        shape = head["operation"].shape
        cells = [space.selection({k: x[i] for k, x in head.items()}) for i in np.ndindex(shape)]
        selections = np.reshape(cells, (*shape, space.canvas, space.canvas))
        sides["ARCLE"] = arcle_rollout(env.tasks, head["operation"], selections, case.num_devices)

    for side, rates in take_turns({name: one.play for name, one in sides.items()}).items():
        steps = [round(rate * sides[side].steps) for rate in rates]
        print(*case, side, f"{statistics.median(steps):,} steps/s", flush=True)
        costs = {"compile_seconds": sides[side].compile_seconds, "peak_mb": sides[side].peak_mb}
        facts = {"canvas": space.canvas, "side": side}
        yield case._asdict() | facts | {"steps_per_second": steps} | costs


def rows(everything: bool = True) -> list[Row]:
    jax.config.update("jax_num_cpu_devices", CORES)
    return [row for case in cases(everything) for row in measure(case)]


if __name__ == "__main__":
    print(f"\n{env_best(rows(everything=False))}")
