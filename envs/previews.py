"""For an environment that tries every action in each step, and can tell a search what it found."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.spaces import Discrete


class Preview(NamedTuple):
    """What each of the A actions would lead to. A digest is a u32, equal for equal things."""

    reward: Array  # f32[A]
    ends: Array  # bool[A]
    digest: Array  # u32[A], of the part of the next state that rewards depend on
    variant: Array  # u32[A], of all of it
    first: Array  # i32[A], the first action in the list that has this `digest`
    answer: Array  # u32[A], of the answer that it holds
    flawed: Array  # bool[A]: that answer ranks after others with the same return


@dataclass(frozen=True)
class PreviewedActions(Discrete):
    """Each timestep's `extras` has their `preview`, and the `outcome` so far."""

    names: tuple[str, ...]
    groups: tuple[str, ...]  # of each action

    def usage(self, actions: Array) -> dict[str, Array]:
        counts, groups = jnp.bincount(actions.ravel(), length=self.size), np.array(self.groups)
        return {
            f"operations/{name}": counts @ (groups == name) / actions.size
            for name in dict.fromkeys(self.groups)
        }
