"""Between the trainer's state and the arrays of a checkpoint."""

from functools import partial
from typing import Any

import jax
import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs import InputError
from arcbase.envs.interface import Environment
from arcbase.envs.jit import jit
from arcbase.experiment.storage.arrays import Arrays, from_arrays, leaf_names, to_arrays
from arcbase.experiment.storage.checkpoints import Checkpoints, Saved
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.trainer import TrainState
from arcbase.experiment.training.update import Carry, Parts


@jit(static="env method", level=0)
def _convert(env: Environment, method: str, states: Any) -> Any:
    convert = getattr(env, method)
    # `AutoReset` counts steps in a scalar, whose axes here are seeds, any tasks, and envs.
    for _ in range(min(leaf.ndim for leaf in jax.tree.leaves(states))):
        convert = jax.vmap(convert)
    return convert(states)


def _by_name(state: TrainState, env_state: Any) -> dict[str, Any]:
    return vars(state.carry) | {"env": env_state, "seed": state.seed, "totals": state.totals}


def snapshot(env: Environment, state: TrainState, clock: dict[str, float]) -> Arrays:
    plain = _by_name(state, _convert(env, "export_state", state.carry.env))
    return to_arrays(plain | {"clock": clock})


def restore(env: Environment, like: TrainState, saved: Saved, folder: RunFolder) -> TrainState:
    """`like` gives the structure and shapes only."""
    shapes = jax.eval_shape(partial(_convert.__wrapped__, env, "export_state"), like.carry.env)
    found = from_arrays(_by_name(like, shapes), saved.arrays, folder.path)
    seed, totals = found.pop("seed"), found.pop("totals")
    found["env"] = _convert(env, "import_state", found["env"])
    return TrainState(seed, Carry(**found), totals)


def load_params(
    parts: Parts, folder: RunFolder, step: int | None = None
) -> tuple[int, list[Params]]:
    """A checkpoint's step and each of its seeds' parameters, checked against the agent."""
    checkpoints = Checkpoints(folder)
    saved = checkpoints.load(step)
    if saved is None or saved.step == 0:
        raise InputError(f"{checkpoints.path} has no checkpoint yet.")
    tasks = parts.env.describe().get("task_hash")
    per_task = folder.config()["arch"]["policy_per_task"]
    if per_task and not parts.num_policies:
        raise InputError(f"{folder.path} has a policy per task. Set arch.policy_per_task=true.")
    if parts.knows_own_tasks_only and tasks != folder.record()["data"].get("task_hash"):
        raise InputError(f"{folder.path} has a policy or a vector for each of its own tasks only.")
    shapes = jax.eval_shape(parts.agent.init_params, jax.random.key(0))
    leading = (parts.num_policies,) if parts.num_policies else ()
    stored = jax.tree.map(lambda x: x.update(shape=leading + x.shape) if per_task else x, shapes)
    like = {"agent": {"params": stored}}
    arrays = {name: x for name, x in saved.arrays.items() if name.startswith("agent.params.")}
    used = {id(arrays.get(name)) for name in leaf_names(like)}  # One array may have two names.
    if unused := sorted(name for name, x in arrays.items() if id(x) not in used):
        raise InputError(
            f"The checkpoint in {folder.path} does not fit this config: {unused[0]} has no place "
            "here. The network and the action mode must be the same."
        )
    per_seed = [
        {name: x[i] for name, x in arrays.items()} for i in range(len(saved.arrays["seed"]))
    ]
    params = [from_arrays(like, one, folder.path)["agent"]["params"] for one in per_seed]
    # One shared policy becomes the start of every task's own.
    return saved.step, [
        jax.tree.map(lambda x, one: np.broadcast_to(x, leading + one.shape), each, shapes)
        for each in params
    ]


def initial_params(parts: Parts, init_from: str, num_seeds: int) -> Params:
    """Another run's for every seed, taking its seeds in turn."""
    _, stored = load_params(parts, RunFolder.existing(init_from))
    chosen = [stored[i % len(stored)] for i in range(num_seeds)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *chosen)
