"""On a GPU, the default run has many more environments: at the CPU's sizes it would idle."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from arcbase.envs.settings import key_of
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import devices, trainer
from arcbase.experiment.training.update import Parts

MAX_FACTOR = 64
_FEWER_UPDATES = 4  # at most, since a large batch learns more in each


def for_device(values: Mapping[str, Any], command: Sequence[str]) -> dict[str, Any]:
    """The section `arch`, if it changes. A preset or a given number of environments stays."""
    arch, named = values["arch"], {*map(key_of, command)}
    if values["agent"].get("name") != "ppo" or values["env"].get("name") not in ("arc", "arc_task"):
        return {}
    if named & {"experiment", "arch", "arch.total_num_envs"} or arch["policy_per_task"]:
        return {}
    steps, fixed_steps = int(float(arch["total_timesteps"])), "arch.total_timesteps" in named
    if (factor := _stored_factor(values)) is None:
        if (memory := devices.memory_of(jax.local_devices()[0])) is None:
            return {}
        room = int(0.8 * memory / bytes_needed(prepare(values).parts, arch["num_seeds"]))
        factor = 2 ** (
            max(1, min(room, _FEWER_UPDATES if fixed_steps else MAX_FACTOR)).bit_length() - 1
        )
    if factor == 1:
        return {}
    sizes = scaled(arch["total_num_envs"], steps, factor) | (
        {"total_timesteps": arch["total_timesteps"]} if fixed_steps else {}
    )
    chosen = " ".join(f"arch.{key}={size}" for key, size in sizes.items())
    console.say(f"Sizes for a GPU: {chosen}", stderr=True)
    return {"arch": arch | sizes}


def scaled(num_envs: int, steps: int, factor: int) -> dict[str, int]:
    more_steps = max(1, factor // _FEWER_UPDATES)
    return {"total_num_envs": num_envs * factor, "total_timesteps": steps * more_steps}


def bytes_needed(parts: Parts, num_seeds: int) -> int:
    """By the compiled update."""
    state = jax.eval_shape(trainer.start, parts, np.zeros(num_seeds, np.uint32), None)
    mesh = jax.sharding.Mesh(jax.local_devices()[:1], ("envs",))
    needs = trainer.train.lower(parts, mesh, state, 0, 0, 1).compile().memory_analysis()
    return needs.temp_size_in_bytes + sum(x.size * 4 for x in jax.tree.leaves(state.carry))


def _stored_factor(values: Mapping[str, Any]) -> int | None:
    """A run resumes with the sizes that it began with, on any device."""
    if not (values["run_dir"] and (folder := RunFolder(values["run_dir"])).holds_run()):
        return None
    if "arch.total_num_envs" in map(key_of, folder.record().get("command") or ()):
        return 1
    return max(1, folder.config()["arch"]["total_num_envs"] // values["arch"]["total_num_envs"])
