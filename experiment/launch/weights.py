"""The parameters that a run starts from, or that a saved policy plays with."""

from operator import itemgetter
from typing import Any

import jax
import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs import InputError
from arcbase.envs.jit import jit
from arcbase.experiment.keys import PARAMS, key_for
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.storage.arrays import from_arrays, leaf_names, to_arrays
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder


def load_params(
    setup: Setup, folder: RunFolder, step: int | None = None
) -> tuple[int, list[Params]]:
    """A checkpoint's step and each of its seeds' parameters, checked against the agent."""
    checkpoints, record = Checkpoints(folder), folder.record()
    saved = checkpoints.load(step)
    if saved is None or saved.step == 0 or setup.agent is None:
        raise InputError(f"{checkpoints.path} has no checkpoint yet.")
    per_task = folder.config()["arch"]["policy_per_task"]
    if per_task and not setup.num_policies:
        raise InputError(f"{folder.path} has a policy per task. Set arch.policy_per_task=true.")
    if setup.knows_own_tasks_only and setup.data["task_hash"] != record["data"].get("task_hash"):
        raise InputError(f"{folder.path} has a policy or a vector for each of its own tasks only.")
    shapes = jax.eval_shape(setup.agent.init_params, jax.random.key(0))
    leading = (setup.num_policies,) if setup.num_policies else ()
    stored = jax.tree.map(lambda x: x.update(shape=leading + x.shape) if per_task else x, shapes)
    like = {"agent": {"params": stored}}
    arrays = {name: x for name, x in saved.arrays.items() if name.startswith("agent.params.")}
    used = {id(arrays.get(name)) for name in leaf_names(like)}  # One array may have two names.
    if unused := sorted(name for name, x in arrays.items() if id(x) not in used):
        raise InputError(
            f"The checkpoint in {folder.path} does not fit this config: {unused[0]} has no place "
            "here. The network and the action mode must be the same."
        )
    before, now = record["pinned"], setup.env.pinned()
    if other := [key for key in now if now[key] != before.get(key)]:
        if before.keys() != now.keys() or not hasattr(setup.agent.network, "adapted"):
            raise InputError(f"The parameters in {folder.path} are for other env.{other[0]}.")
        arrays = setup.agent.network.adapted(arrays, before, now)
    per_seed = [
        {name: x[i] for name, x in arrays.items()} for i in range(len(saved.arrays["seed"]))
    ]
    params = [from_arrays(like, one, folder.path)["agent"]["params"] for one in per_seed]
    # One shared policy becomes the start of every task's own.
    return saved.step, [
        jax.tree.map(lambda x, one: np.broadcast_to(x, leading + one.shape), each, shapes)
        for each in params
    ]


def initial_params(setup: Setup, init_from: str) -> Params:
    """Another run's for every seed, taking its seeds in turn."""
    _, stored = load_params(setup, RunFolder.existing(init_from))
    return _stacked([stored[i % len(stored)] for i in range(setup.config.arch.num_seeds)])


def frozen_params(setup: Setup, folder: RunFolder, start: Params) -> dict[int, Params]:
    """By seed, for a run that does not learn. Its folder keeps them, whatever is shipped later."""
    seeds, checkpoints, step = setup.config.arch.seeds, Checkpoints(folder), setup.budget.final_step
    if setup.agent is None:
        return dict.fromkeys(seeds)
    if checkpoints.steps():
        start = _stacked(load_params(setup, folder)[1])
    elif start is None:
        start = _stacked([fresh_params(setup.agent, np.uint32(seed)) for seed in seeds])
    if step not in checkpoints.steps():
        checkpoints.rewind(step)
        arrays = to_arrays({"agent": {"params": start}, "seed": np.array(seeds, np.uint32)})
        checkpoints.save(step, arrays, setup.config.checkpoint.keep)
        checkpoints.wait()
    return {seed: jax.tree.map(itemgetter(i), start) for i, seed in enumerate(seeds)}


@jit(level=0)
def fresh_params(agent: Any, seed: Any) -> Params:
    return agent.init_params(key_for(seed, PARAMS))


def _stacked(by_seed: list[Params]) -> Params:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *by_seed)
