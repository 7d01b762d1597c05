"""Our default PPO and network, on our environment and on JaxARC's."""

from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from measuring import Row

from arcbase.envs.interface import Environment, make_timestep
from arcbase.envs.wrappers import AutoReset, EpisodeMetrics, Wrapper
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.training import trainer
from arcbase.experiment.training.devices import make_mesh, placed
from arcbase.experiment.training.update import Parts
from speed.jaxarc_peer import make_jaxarc, renamed, wrapped
from speed.rollouts import take_turns

SETTINGS = "env.action.use_mask=false", "env.augmentation.context=false"  # JaxARC has neither.
UPDATES = {"Mini-all": 8, "AGI1-train": 4}


class State(NamedTuple):
    inner: Any
    observation: Any
    steps: Any


@dataclass(frozen=True, eq=False)
class Peer(Wrapper):
    """JaxARC's steps and observations, in the spaces of our `env`."""

    peer: Any

    @property
    def unwrapped(self) -> Environment:
        return self

    def reset(self, key: Any, params: Any, episode_index: Any = None) -> Any:
        key = jax.random.key_data(key)  # JaxARC's checks of its state fail on a typed key.
        inner, first = wrapped(self.peer, "point", True).reset(key, self.peer.params)
        state = State(inner, first.observation.astype(jnp.int8), jnp.int32(0))
        return state, make_timestep(self, state, params)

    def next_episode(self, state: Any, key: Any, params: Any) -> Any:
        return self.reset(key, params)

    def step(self, state: Any, action: Any, params: Any) -> Any:
        env = wrapped(self.peer, "point", True)
        inner, step = env.step(state.inner, renamed(action), self.peer.params)
        state = State(inner, step.observation.astype(jnp.int8), state.steps + 1)
        return state, make_timestep(self, state, params, step.reward, step.discount == 0)

    def observe(self, state: Any, params: Any) -> Any:
        return state.observation, self.action_space(params).open_mask()


def updating(parts: Parts, updates: int) -> Any:
    mesh = make_mesh(1, parts.agent.spec.num_envs)
    state = placed(mesh, trainer.start(parts, np.zeros(1, np.uint32), None))

    def call() -> None:
        nonlocal state
        state, done, _ = jax.block_until_ready(trainer.train(parts, mesh, state, 0, updates, 200))
        assert done == updates

    return call


def measure(scenario: str) -> Row:
    setup = prepare(load_config([f"env.scenario.name={scenario}", *SETTINGS]))
    ours, env, updates = setup.parts, setup.parts.env.unwrapped, UPDATES[scenario]
    peer = Peer(env, make_jaxarc(env.tasks, env.layout.n))
    sides = {"arcbase": ours, "JaxARC": ours.replace(env=AutoReset(EpisodeMetrics(peer)))}
    rates = take_turns({name: updating(parts, updates) for name, parts in sides.items()})
    steps = updates * setup.budget.steps_per_update
    speeds = {name: steps * median(each) for name, each in rates.items()}
    return {"canvas": env.layout.n, "steps_per_second": speeds}


def rows() -> list[Row]:
    return [*map(measure, UPDATES)]
