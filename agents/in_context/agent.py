"""The in-context policy with frozen weights, and what the agents that train it share."""

from functools import partial
from importlib.resources import files
from typing import Any

import jax
import optax
from flax import serialization, struct
from jax import Array

from arcbase.agents import frozen
from arcbase.agents.heads import painting
from arcbase.agents.heads.painting import Prediction
from arcbase.agents.in_context import symmetries
from arcbase.agents.in_context.reader import Reader, largest_side
from arcbase.agents.interface import Params, PolicyState
from arcbase.agents.learner import Learner, clip_by_global_norm
from arcbase.envs.arc.canvases import own_canvas
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, Environment, Obs
from arcbase.envs.tasks.files import Task

WEIGHTS = files(__package__) / "pretrained.msgpack"
_WARM_UP_STEPS = 20


class InContext(Learner):
    """The policy state is the predicted output, so demonstrations are read once an episode."""

    pretrained: bool = struct.field(pytree_node=False)
    vote_symmetries: bool = struct.field(default=False, kw_only=True, pytree_node=False)
    reads_every_demonstration = True

    @property
    def ranks_outcomes(self) -> bool:
        return True

    def best_outcomes(self, params: Params, observation: Obs, key: Array) -> Array:
        return painting.best_two(self.initial_state(params, observation, training=False))

    def answer_side(self, task: Task, bound: int) -> int:
        """Reading costs the square of the canvas's cells, so it gets no more room than this."""
        return min(own_canvas(largest_side(task)), bound)

    def check(self, env: Environment) -> None:
        if not isinstance(self.network, Reader):
            raise InputError("The in-context agents need network=in_context.")
        super().check(env)

    @property
    def optimiser(self) -> optax.GradientTransformation:
        """Muon (Jordan et al. 2024) and weight decay for large kernels; Adam for the rest."""

        def name(weights: Array) -> str:
            return "muon" if weights.ndim == 2 and min(weights.shape) >= 24 else "adam"

        def as_matrices(params: Params) -> Any:
            return jax.tree.map(lambda _: optax.contrib.MuonDimensionNumbers(), params)

        muon = optax.contrib.scale_by_muon(beta=0.9, weight_dimension_numbers=as_matrices)
        muon = optax.chain(muon, optax.scale(3.0), optax.add_decayed_weights(0.05))
        both = {"muon": muon, "adam": optax.scale_by_adam(b2=0.99)}
        return optax.chain(
            clip_by_global_norm(self.max_grad_norm),
            optax.partition(both, lambda params: jax.tree.map(name, params)),
            optax.scale_by_schedule(optax.linear_schedule(0.1, 1, _WARM_UP_STEPS)),
        )

    def init_params(self, key: Array) -> Params:
        if not self.pretrained:
            return super().init_params(key)
        shipped = serialization.msgpack_restore(WEIGHTS.read_bytes())
        shapes = jax.eval_shape(super().init_params, key), shipped
        if jax.tree.map(lambda x: x.shape, shapes[0]) != jax.tree.map(lambda x: x.shape, shapes[1]):
            raise InputError(
                "The shipped weights are for the sizes in network/in_context.yaml. "
                "For others, set agent.pretrained=false."
            )
        return shipped

    def read(self, params: Params, observation: Obs) -> Any:
        return self.model.apply(params, observation, method="read")

    def heads(self, params: Params, prediction: Prediction, observation: Obs, mask: Array) -> Any:
        return self.model.apply(params, prediction, observation[..., 0], mask, method="heads")

    def initial_state(self, params: Params, observation: Obs, training: bool) -> Prediction:
        if self.vote_symmetries and not training:
            each = symmetries.through_each(partial(self.read, params), observation)
            return jax.vmap(symmetries.best_supported)(each)
        return self.read(params, observation)

    def play_with_state(
        self, params: Params, state: PolicyState, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[Prediction, Action]:
        """The second attempt differs from the first in the cell that is least sure."""
        prediction = state if greedy else painting.certain(painting.runner_up(state))
        # Edits that gain nothing are left out, or a tie between two colours would never end.
        gains = painting.painting_scores(self.spec.action_space, prediction, obs[..., 0], mask)
        mask &= (gains.table > 0).at[..., -1].set(True).reshape(mask.shape)
        return state, self.heads(params, prediction, obs, mask)[0].best()


class Frozen(frozen.Frozen, InContext):
    """It never learns."""
