"""Between the trainer's state and the arrays of a checkpoint."""

from functools import partial
from typing import Any

import jax
import numpy as np

from arcbase.envs.interface import Environment
from arcbase.envs.jit import jit
from arcbase.experiment.storage.arrays import Arrays, from_arrays, to_arrays
from arcbase.experiment.storage.checkpoints import Saved
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.trainer import TrainState
from arcbase.experiment.training.update import Carry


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
    # A metric that was not logged when the checkpoint was made counts from 0.
    zeros = to_arrays({"totals": jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), like.totals)})
    found = from_arrays(_by_name(like, shapes), zeros | saved.arrays, folder.path)
    seed, totals = found.pop("seed"), found.pop("totals")
    found["env"] = _convert(env, "import_state", found["env"])
    return TrainState(seed, Carry(**found), totals)
