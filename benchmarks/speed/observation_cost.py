"""Where a step with the default observation spends its time, beside the memory's bandwidth."""

from statistics import median
from typing import Any

import jax
import numpy as np
from measuring import Row

from arcbase.envs import make
from speed.env_speed import CHANNELS, CORES
from speed.rollouts import compiled_rollout, random_actions, take_turns

NUM_ENVS, STEPS = 128, {"Mini-all": 512, "AGI1-train": 32}
COPIED_BYTES = 2**28  # far more than the caches hold


def measure(scenario: str) -> Row:
    from speed.jaxarc_peer import make_jaxarc, renamed, wrapped  # Importing it fixes the devices.

    bare, (env, params) = (make(scenario, mode="point", channels=c) for c in CHANNELS.values())
    actions = random_actions(env.action_space(params), STEPS[scenario], NUM_ENVS)
    peer = make_jaxarc(env.tasks, env.layout.n)
    sides: dict[str, Any] = {
        "One channel": (*bare, actions, dict, CORES),
        "13 channels": (env, params, actions, dict, CORES),
        "JaxARC's 13": (wrapped(peer, "point", True), peer.params, actions, renamed, CORES),
    }
    calls = {name: compiled_rollout(*given).play for name, given in sides.items()}
    source, copy = np.ones((2, COPIED_BYTES), np.int8)
    rates = take_turns(calls | {"copy": lambda: np.copyto(copy, source)})
    steps = STEPS[scenario] * NUM_ENVS
    return {
        "canvas": env.layout.n,
        "bytes": env.observation_space(params).zeros().size,
        "copied_bytes_per_second": COPIED_BYTES * median(rates.pop("copy")),
        "core_seconds": {name: CORES / steps / median(each) for name, each in rates.items()},
    }


def rows() -> list[Row]:
    jax.config.update("jax_num_cpu_devices", CORES)
    return [*map(measure, STEPS)]
