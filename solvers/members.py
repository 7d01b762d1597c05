"""The members of the vote. Each learns one task, a little more at every update."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import ImportString, NonNegativeFloat, PositiveFloat, PositiveInt

from arcbase.agents.heads.painting import colour_loss
from arcbase.agents.in_context.symmetries import turned
from arcbase.agents.interface import Params
from arcbase.agents.learner import l1_norm
from arcbase.envs.arc.environment import Example
from arcbase.envs.settings import Settings
from arcbase.envs.tasks.jax_grids import SYMMETRIES
from arcbase.solvers.interface import Demonstrations
from arcbase.solvers.painters import rules
from arcbase.solvers.painters.features import Features
from arcbase.solvers.painters.head import Painter

_BATCH_SIZE, _CONTEXT_PAIRS = 4, 3
_ADAM = optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.95)))


class Batch(NamedTuple):
    """The D demonstrations as they are, and then through each other symmetry."""

    features: Features  # [8 D]
    targets: Array  # int8[8 D, H, W]
    allowed: Array  # bool[D], those that this member may learn from


class NetworkMember(Settings):
    painter: ImportString[type[Painter]]
    symmetries: bool = False
    gradient_steps: PositiveInt = 25  # per update
    learning_rate: PositiveFloat = 0.03
    l1_weight: NonNegativeFloat = 0.0

    def init(self, key: Array, features: Features) -> Params:
        return self.painter().init(key, features)

    def init_optimiser(self, params: Params) -> Any:
        return _ADAM.init(params)

    def predict(self, params: Params, features: Features) -> Array:
        logits: Any = self.painter().apply(params, features)
        return jax.nn.log_softmax(logits)

    def improve(self, state: tuple[Any, Any], batch: Batch, key: Array, progress: Array) -> Any:
        def loss(params: Params, rows: Array) -> Array:
            features, targets = jax.tree.map(lambda x: x[rows], batch[:2])
            penalty = self.l1_weight * l1_norm(params)
            return colour_loss(self.predict(params, features), targets) + penalty

        def step(state: tuple[Any, Any], rows: Array) -> tuple[tuple[Any, Any], None]:
            direction, optimiser = _ADAM.update(jax.grad(loss)(state[0], rows), state[1])
            params = jax.tree.map(lambda old, step: old - rate * step, state[0], direction)
            return (params, optimiser), None

        rate = self.learning_rate * jnp.clip(3 * (1 - progress), 0.1, 1)
        turns = jnp.arange(self.gradient_steps * _BATCH_SIZE).reshape(-1, _BATCH_SIZE)
        pairs = jnp.argsort(~batch.allowed)[turns % batch.allowed.sum()]
        symmetries = jax.random.randint(key, turns.shape, 0, 8 if self.symmetries else 1)
        return jax.lax.scan(step, state, symmetries * len(batch.allowed) + pairs)[0]


class RulesMember(Settings):
    tries: PositiveInt  # lists grown per update
    keep: PositiveInt

    def init(self, key: Array, features: Features) -> Params:
        return rules.no_rules(self.keep)

    def init_optimiser(self, params: Params) -> Any:
        return None

    def predict(self, params: Params, features: Features) -> Array:
        return rules.predict(params, features)

    def improve(self, state: tuple[Any, Any], batch: Batch, key: Array, progress: Array) -> Any:
        features, targets = jax.tree.map(lambda x: x[: len(batch.allowed)], batch[:2])
        targets = jnp.where(batch.allowed[:, None, None], targets, -1)
        return rules.improve(state[0], features, targets, key, self.tries), None


def policy_examples(pairs: Demonstrations, key: Array, steps: int) -> Example:
    """[steps, B]: each is a demonstration with others as its context, through a random symmetry."""

    def example(key: Array) -> Example:
        order_key, symmetry_key = jax.random.split(key)
        order = jnp.argsort(jax.random.uniform(order_key, pairs.real.shape) - pairs.real)
        grids = jnp.where(pairs.real[:, None, None, None], jnp.stack(pairs[:2], 1), -1)
        channels = jnp.moveaxis(jnp.concatenate(grids[order[: 1 + _CONTEXT_PAIRS]]), 0, -1)
        channels = turned(channels, jax.random.choice(symmetry_key, SYMMETRIES))
        # The working grid starts as the input.
        return Example(channels.at[..., 1].set(channels[..., 0]), channels[..., 1])

    return jax.vmap(jax.vmap(example))(jax.random.split(key, (steps, _BATCH_SIZE)))
