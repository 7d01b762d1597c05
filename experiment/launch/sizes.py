"""On a GPU, the default run has many more environments: at the CPU's sizes it would idle."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from arcbase.envs.settings import key_of
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import trainer
from arcbase.experiment.training.devices import memory_of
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
    fixed_steps = "arch.total_timesteps" in named
    factor = _stored_factor(values) or _fitting_factor(
        values, _FEWER_UPDATES if fixed_steps else MAX_FACTOR
    )
    if factor == 1:
        return {}
    sizes = {"total_num_envs": factor * arch["total_num_envs"]}
    if not fixed_steps:
        sizes["total_timesteps"] = max(1, factor // _FEWER_UPDATES) * int(
            float(arch["total_timesteps"])
        )
    chosen = " ".join(f"arch.{key}={size}" for key, size in sizes.items())
    console.say(f"Sizes for a GPU: {chosen}", stderr=True)
    return {"arch": arch | sizes}


def compiled_update(parts: Parts, num_seeds: int) -> Any:
    state = jax.eval_shape(trainer.start.__wrapped__, parts, np.zeros(num_seeds, np.uint32), None)
    mesh = jax.sharding.Mesh(jax.local_devices()[:1], ("envs",))
    return trainer.train.lower(parts, mesh, state, 0, 0, 1).compile()


def bytes_needed(program: Any) -> int:
    needs = program.memory_analysis()
    return needs.temp_size_in_bytes + needs.argument_size_in_bytes


def _fitting_factor(values: Mapping[str, Any], most: int) -> int:
    """A power of two. It leaves a fifth of the memory for evaluations and checkpoints."""
    if (memory := memory_of(jax.local_devices()[0])) is None:
        return 1
    program = compiled_update(prepare(values).parts, values["arch"]["num_seeds"])
    room = int(0.8 * memory / bytes_needed(program))
    return 2 ** (max(1, min(room, most)).bit_length() - 1)


def _stored_factor(values: Mapping[str, Any]) -> int | None:
    """A run resumes with the sizes that it began with, on any device."""
    if not (values["run_dir"] and (folder := RunFolder(values["run_dir"])).holds_run()):
        return None
    if "arch.total_num_envs" in map(key_of, folder.record().get("command") or ()):
        return 1
    return max(1, folder.config()["arch"]["total_num_envs"] // values["arch"]["total_num_envs"])
