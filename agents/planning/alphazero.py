"""Gumbel AlphaZero (Danihelka et al. 2022, openreview.net/forum?id=bERaNdoegnO), on `mctx`.

With discrete actions it is as in the paper. Two departures suit ARC's thousands of box actions. The
tree branches on the operations, each with one box drawn from the policy. And the network is told
the model's reward for every action of a state. A discrete action is an operation with one box.
"""

from functools import partial
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import mctx
from flax import struct
from jax import Array
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from arcbase.agents.heads.distributions import RULED_OUT, at, pick
from arcbase.agents.heads.model import make_model
from arcbase.agents.interface import AgentState, Fraction, Metrics, Params
from arcbase.agents.learner import Learner, explained_variance
from arcbase.agents.planning.lookahead import box_action, boxes, check_space, rewards_ahead
from arcbase.agents.planning.model import DiscreteModel, PlanningModel
from arcbase.agents.returns import lambda_returns
from arcbase.agents.sources import Transition
from arcbase.envs.arc.operations import Op
from arcbase.envs.interface import Action, Environment, Obs
from arcbase.envs.rows import update_rows
from arcbase.envs.spaces import Discrete


class Node(NamedTuple):
    state: Any  # the model's
    over: Array  # bool[B], the episode has ended
    logits: Array  # f32[B, A], of the operations
    box: Array  # i32[B, A], the one that goes with each
    value: Array  # f32[B]
    reward: Array  # f32[B, A], as the network predicts it


class Searched(NamedTuple):
    rewards_ahead: Array  # f32[B, N, A]
    box: Array  # i32[B, A]
    weights: Array  # f32[B, A], the improved policy
    next_value: Array  # f32[B], of the state that the chosen action leads to


def policy_loss(logits: Array, box: Array, weights: Array) -> Array:
    """-Σ_o weights[o] log π(box[o], o), with π the softmax over all of [N, A]; a mean over B."""
    chex.assert_equal_shape([logits[:, 0], box, weights])
    total = jax.nn.logsumexp(logits, (1, 2))
    log_prob = jnp.take_along_axis(logits, box[:, None], 1)[:, 0] - total[:, None]
    return -jnp.where(log_prob > RULED_OUT / 2, weights * log_prob, 0).sum(-1).mean()


class GumbelAlphaZero(Learner):
    """The policy state says whether an episode has submitted, after which no search is spent."""

    simulations: PositiveInt = struct.field(pytree_node=False)
    evaluation_simulations: NonNegativeInt = struct.field(pytree_node=False)
    considered_actions: PositiveInt = struct.field(pytree_node=False)
    epochs: PositiveInt = struct.field(pytree_node=False)
    num_minibatches: PositiveInt = struct.field(pytree_node=False)
    value_scale: PositiveFloat
    td_lambda: Fraction
    value_weight: NonNegativeFloat
    uses_env_model = True

    @property
    def discrete(self) -> bool:
        return isinstance(self.spec.action_space, Discrete)

    @property
    def model(self) -> Any:
        if self.discrete:
            return DiscreteModel(make_model(self.network, self.spec))
        return PlanningModel(self.network, self.spec.action_space)

    @property
    def model_pays(self) -> bool:
        """On one ARC pair, it does so only with the answer shown."""
        return self.discrete or "target" in getattr(self.spec.observation_space, "channels", ())

    def check(self, env: Environment) -> None:
        if not self.discrete:
            check_space(self.spec.action_space)
        super().check(env)
        self.check_minibatches(self.num_minibatches)

    def init_params(self, key: Array) -> Params:
        space: Any = self.spec.action_space
        shape = (
            (1, space.size) if self.discrete else (len(boxes(space.canvas)), len(space.operations))
        )
        return self.model.init(key, self.spec.observation_space.zeros(1), jnp.zeros((1, *shape)))

    def initial_state(self, params: Params, observation: Obs, training: bool) -> Array:
        return jnp.zeros(len(jax.tree.leaves(observation)[0]), bool)

    def act_with_state(
        self, params: Params, state: Array, obs: Obs, mask: Array, key: Array, progress: Array
    ) -> tuple[Array, Action, Searched]:
        return state, *self.search(params, state, key, self.simulations, greedy=False)

    def play_with_state(
        self, params: Params, state: Array, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[Array, Action]:
        action, _ = self.search(params, state, key, self.evaluation_simulations, greedy)
        return state if self.discrete else state | (action["operation"] == Op.SUBMIT), action

    def search(
        self, params: Params, over: Array, key: Array, simulations: int, greedy: bool
    ) -> tuple[Any, Any]:
        space: Any = self.spec.action_space
        root_key, search_key = jax.random.split(key)
        root, ahead = self.node(params, self.env_model.state, over, root_key, greedy)
        if not simulations:
            operation = pick(root.logits, None if greedy else search_key)
            return box_action(space, operation, at(root.box, operation)), None

        def expand(params: Params, key: Array, operation: Array, parent: Node) -> tuple[Any, Node]:
            action = box_action(space, operation, at(parent.box, operation))
            state, timestep = jax.vmap(self.env_model.step)(parent.state, action)
            # The tree values each node by its best boxes, whatever was drawn at the root.
            child, _ = self.node(params, state, parent.over | (timestep.discount == 0), key, True)
            reward = timestep.reward if self.model_pays else at(parent.reward, operation)
            outcome = mctx.RecurrentFnOutput(
                reward=jnp.where(parent.over, 0, reward),
                discount=self.gamma * ~child.over,
                prior_logits=child.logits,
                value=child.value,
            )
            return outcome, child

        found = mctx.gumbel_muzero_policy(
            params,
            search_key,
            mctx.RootFnOutput(prior_logits=root.logits, value=root.value, embedding=root),
            expand,
            simulations,
            invalid_actions=root.logits < RULED_OUT / 2,
            qtransform=partial(
                mctx.qtransform_completed_by_mix_value,
                value_scale=self.value_scale,
                rescale_values=False,
            ),
            max_num_considered_actions=self.considered_actions,
            gumbel_scale=0.0 if greedy else 1.0,
        )
        next_value = at(found.search_tree.children_values[:, 0], found.action)
        action = box_action(space, found.action, at(root.box, found.action))
        return action, Searched(ahead, root.box, found.action_weights, next_value)

    def node(
        self, params: Params, state: Any, over: Array, key: Array, greedy: bool
    ) -> tuple[Node, Array]:
        """With the rewards ahead. Episodes that are over cost nothing, and get zeros."""

        def predict(given: tuple[Any, Array]) -> tuple[Array, ...]:
            state, keys = given
            ahead = jax.vmap(partial(rewards_ahead, self.spec.action_space, self.env_model))(state)
            observation, _ = jax.vmap(self.env_model.observe)(state)
            outputs: Any = self.model.apply(params, observation, ahead)
            logits = outputs.logits.swapaxes(1, 2)
            box = pick(logits, None) if greedy else jax.vmap(pick)(logits, keys)
            return jax.nn.logsumexp(logits, -1), box, outputs.value, outputs.reward, ahead

        given = state, jax.random.split(key, len(over))
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(predict, given))
        *predicted, ahead = update_rows(~over, predict, given, zeros, chunk_size=1)
        return Node(state, over, *predicted), ahead

    def learn(
        self, state: AgentState, rollout: Transition, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        reward, discount = rollout.reward, self.gamma * rollout.discount
        returns = lambda_returns(
            reward, discount, rollout.last, rollout.aux.next_value, self.td_lambda
        )
        data = rollout.observation, rollout.aux, rollout.action, reward, returns
        return self.fit(state, self.loss, data, key, progress, self.epochs, self.num_minibatches)

    def loss(self, params: Params, batch: Any) -> tuple[Array, Metrics]:
        observation, searched, action, reward, returns = batch
        outputs: Any = self.model.apply(params, observation, searched.rewards_ahead)
        chex.assert_equal_shape([outputs.value, returns, reward])
        errors = jnp.square(outputs.value - returns)
        if not self.model_pays:
            index = self.spec.action_space.operation_index(action["operation"])  # type: ignore[attr-defined]
            errors += jnp.square(at(outputs.reward, index) - reward)
        policy, value = policy_loss(outputs.logits, searched.box, searched.weights), errors.mean()
        metrics = {"explained_variance": explained_variance(outputs.value, returns)}
        loss = policy + self.value_weight * 0.5 * value
        return loss, metrics | {"policy_loss": policy, "value_loss": 0.5 * value}
