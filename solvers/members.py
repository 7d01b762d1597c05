"""The members of the vote. Each learns one task, a little more at every update.

A member's `predict` gives K beliefs about the output for one input: log-probabilities
f32[K, H, W, 10].
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import Field, ImportString, NonNegativeFloat, PositiveFloat

from arcbase.agents.heads.painting import colour_loss
from arcbase.agents.in_context.imitation import InContextImitation
from arcbase.agents.in_context.reader import Reader
from arcbase.agents.in_context.symmetries import through_each, turned
from arcbase.agents.interface import AgentState, Params, Spec
from arcbase.agents.learner import l1_norm
from arcbase.envs.arc.environment import Example
from arcbase.envs.arc.operations import FILLS, Op
from arcbase.envs.errors import InputError
from arcbase.envs.settings import Settings
from arcbase.envs.spaces import ArraySpace, PointSpace
from arcbase.envs.tasks.jax_grids import SYMMETRIES
from arcbase.solvers.painters import rules
from arcbase.solvers.painters.features import Features
from arcbase.solvers.painters.head import Painter

type Member = NetworkMember | RulesMember | PolicyMember

_BATCH_SIZE, _CONTEXT_PAIRS = 4, 3
_ADAM = optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.95)))


class Batch(NamedTuple):
    """The D demonstrations as they are, and then through each other symmetry."""

    features: Features  # [8 D]
    targets: Array  # int8[8 D, H, W]
    allowed: Any  # bool[D], those that this member may learn from

    def unturned(self) -> tuple[Features, Array]:
        return jax.tree.map(lambda x: x[: len(self.allowed)], self[:2])


class NetworkMember(Settings):
    painter: ImportString[type[Painter]]
    symmetries: bool = False
    gradient_steps: Annotated[int, Field(ge=1, le=10_000)] = 25  # per update
    learning_rate: PositiveFloat = 0.03
    l1_weight: NonNegativeFloat = 0.0

    def init(self, key: Array, features: Features) -> AgentState:
        params = self.painter().init(key, features)
        return AgentState(params, _ADAM.init(params))

    def predict(self, state: AgentState, features: Features) -> Array:
        logits: Any = self.painter().apply(state.params, features)
        return jax.nn.log_softmax(logits)

    def improve(self, state: AgentState, batch: Batch, key: Array, progress: Array) -> AgentState:
        def loss(params: Params, rows: Array) -> Array:
            features, targets = jax.tree.map(lambda x: x[rows], batch[:2])
            penalty = self.l1_weight * l1_norm(params)
            return colour_loss(self.predict(AgentState(params), features), targets) + penalty

        def step(state: AgentState, rows: Array) -> tuple[AgentState, None]:
            direction, optimiser = _ADAM.update(jax.grad(loss)(state.params, rows), state.optimiser)
            params = jax.tree.map(lambda old, step: old - rate * step, state.params, direction)
            return AgentState(params, optimiser), None

        rate = self.learning_rate * jnp.clip(3 * (1 - progress), 0.1, 1)
        turns = jnp.arange(self.gradient_steps * _BATCH_SIZE).reshape(-1, _BATCH_SIZE)
        pairs = jnp.argsort(~batch.allowed)[turns % batch.allowed.sum()]
        symmetries = jax.random.randint(key, turns.shape, 0, 8 if self.symmetries else 1)
        return jax.lax.scan(step, state, symmetries * len(batch.allowed) + pairs)[0]


class RulesMember(Settings):
    tries: Annotated[int, Field(ge=1, le=1000)]  # lists grown per update
    keep: Annotated[int, Field(ge=1, le=1000)]

    def init(self, key: Array, features: Features) -> AgentState:
        # A weak type would change in the first update, and compile it a second time.
        return AgentState(jax.tree.map(lambda x: x.astype(x.dtype), rules.no_rules(self.keep)))

    def predict(self, state: AgentState, features: Features) -> Array:
        return rules.predict(state.params, features)

    def improve(self, state: AgentState, batch: Batch, key: Array, progress: Array) -> AgentState:
        features, targets = batch.unturned()
        targets = jnp.where(batch.allowed[:, None, None], targets, -1)
        return AgentState(rules.improve(state.params, features, targets, key, self.tries))


@dataclass(frozen=True)
class PolicyMember:
    """The pre-trained in-context policy. Its state's `extra` holds the demonstrations to read."""

    network: nn.Module
    gradient_steps: int  # per update
    learning_rate: float

    def agent(self, canvas: int) -> InContextImitation:
        operations = *FILLS, Op.RESIZE, Op.SUBMIT
        actions = PointSpace(canvas, operations, tuple(map(str, operations)))
        return InContextImitation(
            spec=Spec(ArraySpace((canvas, canvas, 2), jnp.int8, -1, 9), actions, 1, _BATCH_SIZE),
            network=self.network,
            rollout_steps=self.gradient_steps,
            learning_rate=self.learning_rate,
            final_learning_rate_fraction=0.0,
            max_grad_norm=1.0,
            pretrained=True,
        )

    def check(self) -> None:
        if not isinstance(self.network, Reader):
            raise InputError("agent.policy_steps needs network=in_context.")
        self.agent(1).init_params(jax.random.key(0))  # It refuses a network of other sizes.

    def init(self, key: Array, features: Features) -> AgentState:
        agent = self.agent(features.channels.shape[1])
        return agent.init(agent.init_params(key))

    def predict(self, state: AgentState, features: Features) -> Array:
        grid = features.channels[0]
        observation = jnp.concatenate([grid, grid, _as_channels(state.extra)], -1)
        read = partial(self.agent(len(grid)).read, state.params)
        return through_each(read, observation[None]).colours[0]

    def improve(self, state: AgentState, batch: Batch, key: Array, progress: Array) -> AgentState:
        features, targets = batch.unturned()
        pairs = jnp.stack([features.channels[..., 0], targets], 1)
        pairs = jnp.where(batch.allowed[:, None, None, None], pairs, -1)

        def example(key: Array) -> Example:
            """A demonstration with others as its context, through a random symmetry."""
            order_key, symmetry_key = jax.random.split(key)
            order = jnp.argsort(jax.random.uniform(order_key, (len(pairs),)) - batch.allowed)
            channels = _as_channels(pairs[order[: 1 + _CONTEXT_PAIRS]])
            channels = turned(channels, jax.random.choice(symmetry_key, SYMMETRIES))
            # The working grid starts as the input.
            return Example(channels.at[..., 1].set(channels[..., 0]), channels[..., 1])

        examples_key, learn_key = jax.random.split(key)
        keys = jax.random.split(examples_key, (self.gradient_steps, _BATCH_SIZE))
        examples = jax.vmap(jax.vmap(example))(keys)
        state, _ = self.agent(targets.shape[1]).learn(state, examples, learn_key, progress)
        return state.replace(extra=pairs)


def _as_channels(pairs: Array) -> Array:
    """From int8[D, 2, H, W] to int8[H, W, 2 D]."""
    return jnp.moveaxis(jnp.concatenate(pairs), 0, -1)
