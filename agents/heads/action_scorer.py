"""A policy for `env=arc_task`: one small network scores every action, so it plays at any size."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Annotated, Any, ClassVar, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import serialization, traverse_util
from jax import Array
from pydantic import Field, PositiveInt

from arcbase.agents.heads.distributions import Categorical, flat_distribution
from arcbase.agents.heads.model import Model
from arcbase.agents.heads.pointing import SMALL, Encoding
from arcbase.agents.networks.layers import Conv3x3
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.envs.arc_task.operations import LOOK, action_names
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment, Obs
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.scenarios import Scenario, load_scenario

WEIGHTS = files(__package__) / "action_scorer.msgpack"


def shipped() -> dict[str, Any]:
    """The `params`, the names of their `actions`, and the `scenarios` that they were trained on."""
    return serialization.msgpack_restore(WEIGHTS.read_bytes())


class ActionScorer(nn.Module):
    reads: Annotated[tuple[Literal["fit", "grids"], ...], Field(min_length=1)]
    width: PositiveInt
    pretrained: bool
    num_actions: int = 0  # `make_model` sets it.
    ignore_padding: ClassVar[bool] = True

    @nn.nowrap
    def trained_on(self) -> list[Task]:
        names = shipped()["scenarios"].split() if self.pretrained else ()
        return [task for name in names for task in load_scenario(Scenario(name=name))]

    @nn.nowrap
    def check_untrained(self, agent: Any) -> None:
        """Only a run that starts from the shipped weights needs them to fit. Others have theirs."""
        if not self.pretrained:
            return
        fresh = jax.eval_shape(agent.init_params, jax.random.key(0))
        if self.shipped_like(fresh, agent.spec.action_space.names) is None:
            raise InputError("The shipped weights are for the defaults of network=action_scorer.")

    @nn.nowrap
    def shipped_like(self, fresh: Any, names: Sequence[str]) -> Any:
        """The shipped weights for these actions; None if their shapes are not those of `fresh`."""
        stored = shipped()
        arrays = traverse_util.flatten_dict(stored["params"], sep=".")
        arrays = self._by_name(arrays, stored["actions"].split("\n"), names)
        params = traverse_util.unflatten_dict(arrays, sep=".")
        return params if jax.tree.map(jnp.shape, params) == jax.tree.map(jnp.shape, fresh) else None

    @nn.nowrap
    def adapted(self, arrays: Mapping[str, Any], before: Any, now: Any) -> dict[str, Any]:
        """A checkpoint's parameters for other operations. Both are as `EnvSettings.pinned`."""
        return self._by_name(arrays, *(action_names(x["operations"]) for x in (before, now)))

    @nn.nowrap
    def _by_name(
        self, arrays: Mapping[str, Any], before: Sequence[str], now: Sequence[str]
    ) -> dict[str, Any]:
        """A known action keeps its weights, and a new one gets the mean of the operations'."""
        head = f"Dense_{5 + ('fit' in self.reads)}"  # The layer with an output for each action.
        axes = {"Embed_0.embedding": -2, "actions": -2, f"{head}.kernel": -1, f"{head}.bias": -1}
        places = [before.index(name) if name in before else len(before) for name in now]
        found = dict(arrays)
        for path, array in arrays.items():
            axis = axes.get(path.rpartition("torso.")[2])
            if axis and array.shape[axis] == len(before):
                rows = np.moveaxis(array, axis, 0)
                rows = np.concatenate([rows, rows[LOOK + 1 :].mean(0, keepdims=True)])
                found[path] = np.moveaxis(rows[places], 0, axis)
        return found

    @nn.nowrap
    def make_model(self, spec: Any) -> Model:
        return ScoringModel(self.clone(num_actions=spec.action_space.size), spec.action_space)

    @nn.compact
    def encode(self, observation: Obs) -> Encoding:
        last = observation["last_actions"]
        state = [
            nn.Embed(self.num_actions, 16)(last).reshape(len(last), -1),
            observation["progress"],
        ]
        if "grids" in self.reads:
            state.append(_read_grids(observation["grids"]))
        return Encoding(None, jnp.hstack(state), observation=observation)

    @nn.compact
    def heads(self, encoding: Any, action_mask: Array) -> tuple[Array, Array]:
        """Each action's score, f32[B, A], and the state's value, f32[B]."""
        count, width, state = self.num_actions, self.width, [encoding.pooled]
        actions = self.param("actions", nn.initializers.normal(0.3), (1, count, width))
        if "fit" in self.reads:
            fit = encoding.observation["fit"]
            change = fit - fit[:, :1]  # Submitting changes nothing.
            # The best and the worst on offer say how near a solution is.
            allowed = jnp.where(action_mask[..., None], change, 0)
            state += [fit[:, 0], allowed.max(1), allowed.min(1)]
            actions += nn.Dense(width)(2 * fit - 1)

        summary = jnp.hstack(state)
        for _ in range(2):
            summary = nn.relu(nn.LayerNorm()(nn.Dense(2 * width)(summary)))
        actions = nn.relu(actions + nn.Dense(width)(summary)[:, None])
        actions = nn.relu(nn.Dense(width // 2)(actions))
        scores = nn.Dense(1, kernel_init=SMALL)(actions)[..., 0]
        scores += nn.Dense(count, kernel_init=SMALL)(summary)
        return scores, nn.Dense(1, kernel_init=SMALL)(summary)[:, 0]


def _read_grids(grids: Array) -> Array:
    """Means and maxima of a small CNN, which is told where colours are equal and not which."""
    grid, layer, output = jnp.moveaxis(grids, -1, 0)
    shown = (output >= 0).any((2, 3))[..., None, None]  # Test inputs are left out.
    live = (((grid >= 0) | (output >= 0)) & shown)[..., None]
    facts = [x >= low for x in (grid, layer, output) for low in (0, 1)]
    facts += [grid == output, layer == output, grid == layer]
    x = jnp.stack(facts, -1, dtype=jnp.float32) * live
    for _ in range(2):
        x = nn.relu(Conv3x3(12)(x.reshape(-1, *x.shape[2:]))).reshape(*x.shape[:4], -1) * live
    colours = jax.nn.one_hot(output, 10) * (grid != output)[..., None]
    x = jnp.concatenate([x, colours], -1)
    return jnp.hstack([x.sum((1, 2, 3)) / live.sum((1, 2, 3)).clip(1), x.max((1, 2, 3))])


class ScoringModel(Model):
    torso: ActionScorer

    def check(self, env: Environment) -> None:
        if not isinstance(env, TaskEnv):
            raise InputError("network=action_scorer needs env=arc_task.")
        if "fit" in self.torso.reads and not env.shows_fit:
            raise InputError("With env.fit=false there is no fit. Set network.reads=[grids].")

    def init(self, *args: Any) -> Any:  # type: ignore[override]
        fresh = super().init(*args)
        if not self.torso.pretrained:
            return fresh
        params = self.torso.shipped_like(fresh, self.space.names)
        # A stored run needs only their shapes, and `check_untrained` refuses a new one.
        return params or jax.tree.map(lambda x: jnp.full_like(x, jnp.nan), fresh)

    def encode(self, observation: Obs) -> Encoding:
        return self.torso.encode(observation)

    def heads(self, encoding: Encoding, action_mask: Array) -> tuple[Categorical, Array]:
        scores, value = self.torso.heads(encoding, action_mask)
        return flat_distribution(self.space, scores, action_mask), value
