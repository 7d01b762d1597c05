"""Two task samplers: by level, and prioritised level replay."""

from typing import Annotated, Any, ClassVar

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import Field, PositiveFloat, PositiveInt

from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment, EnvParams
from arcbase.envs.samplers import TaskSampler

type Fraction = Annotated[float, Field(ge=0, le=1)]


class LevelsState(struct.PyTreeNode):
    level: Array  # i32, the highest that is open
    episodes: Array  # i32, of that level, since it was last judged
    correct: Array  # i32, of those


class Levels(TaskSampler):
    """Opens the next level once the present one is mastered. The lower levels stay in the mix."""

    threshold: Fraction
    window: PositiveInt

    def check(self, env: Environment) -> None:
        if getattr(env, "level", 1) == 1:
            raise InputError(
                "sampler=levels needs a scenario with levels: Generated-level2 or Generated-level3."
            )

    def init(self) -> LevelsState:
        return LevelsState(jnp.int32(1), jnp.int32(0), jnp.int32(0))

    def steer(self, state: LevelsState, env: Any, env_params: EnvParams) -> EnvParams:
        return env_params.replace(top_level=state.level)

    def update(
        self, state: LevelsState, task: Array, last: Array, metrics: dict[str, Array]
    ) -> LevelsState:
        counted = last & (metrics["level"] == state.level)
        episodes = state.episodes + counted.sum()
        correct = state.correct + (counted & metrics["correct"]).sum()
        judged = episodes >= self.window
        mastered = judged & (correct >= self.threshold * episodes)
        return LevelsState(state.level + mastered, episodes * ~judged, correct * ~judged)


class ReplayState(struct.PyTreeNode):
    tasks: Array  # i32[K], from the highest score down; -1 for a free place
    scores: Array  # f32[K]
    played_at: Array  # i32[K], the count of episodes when it was last played
    episodes: Array  # i32
    error_sum: Array  # f32[B], over each environment's present episode
    steps: Array  # i32[B]


class PrioritisedReplay(TaskSampler):
    """Prioritised level replay (Jiang et al. 2021, arXiv 2010.03934); its "level" is our task.

    A task's score is the mean absolute advantage of its latest episode, or, if the agent gives no
    advantages, 1 - the final similarity. Unlike the paper's, the distribution changes between
    rollouts only, and a full buffer drops its lowest score, not its least likely task.
    """

    temperature: PositiveFloat
    staleness_weight: Fraction
    replay_probability: Fraction
    buffer_size: PositiveInt = struct.field(pytree_node=False)
    uses_advantages: ClassVar[bool] = True

    def init(self) -> ReplayState:
        size = min(self.buffer_size, self.num_tasks or self.buffer_size)
        buffer = jnp.full(size, -1, jnp.int32), jnp.zeros(size), jnp.zeros(size, jnp.int32)
        running = jnp.zeros(self.num_envs), jnp.zeros(self.num_envs, jnp.int32)
        return ReplayState(*buffer, jnp.int32(0), *running)

    def replay_distribution(self, state: ReplayState) -> Array:
        """(1 - ρ) P_S + ρ P_C, with P_S ∝ (1 / rank)^(1 / β) and P_C ∝ episodes since played."""
        held = state.tasks >= 0
        by_score = _normalised(held * (1 / jnp.arange(1, len(held) + 1)) ** (1 / self.temperature))
        by_age = _normalised(held * (state.episodes - state.played_at).astype(jnp.float32))
        return _normalised((1 - self.staleness_weight) * by_score + self.staleness_weight * by_age)

    def steer(self, state: ReplayState, env: Any, env_params: EnvParams) -> EnvParams:
        replay, held = self.replay_distribution(state), state.tasks >= 0
        if self.num_tasks is None or (hasattr(env, "replaying") and self.num_tasks > len(held)):
            return env.replaying(env_params, state.tasks, replay, self.replay_probability)
        # With a place for every task, the chance of a replay is the share that has been seen.
        chance = held.mean() if self.num_tasks == len(held) else self.replay_probability
        places = jnp.where(held, state.tasks, self.num_tasks)
        unseen = _normalised(jnp.ones(self.num_tasks).at[places].set(0, mode="drop"))
        weights = ((1 - chance) * unseen).at[places].add(chance * replay, mode="drop")
        return env.weighted(env_params, weights)

    def update(
        self, state: ReplayState, task: Array, last: Array, metrics: dict[str, Array]
    ) -> ReplayState:
        def add(sums: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[Any, Array]:
            error, steps = sums[0] + jnp.abs(step[0]), sums[1] + 1
            return (error * ~step[1], steps * ~step[1]), error / steps

        running, score = (state.error_sum, state.steps), 1 - metrics["final_similarity"]
        if "advantage" in metrics:
            running, score = jax.lax.scan(add, running, (metrics["advantage"], last))

        tasks = jnp.concatenate([state.tasks, jnp.where(last, task, -1).ravel()])
        scores = jnp.concatenate([state.scores, score.ravel()])
        played_at = jnp.concatenate([state.played_at, state.episodes + jnp.cumsum(last)])
        # A stable sort leaves each task's latest entry last among its own.
        order = jnp.argsort(tasks, stable=True)
        tasks, scores, played_at = tasks[order], scores[order], played_at[order]
        latest = (tasks >= 0) & (tasks != jnp.append(tasks[1:], -1))
        best = jax.lax.top_k(jnp.where(latest, scores, -jnp.inf), len(state.tasks))[1]
        buffer = jnp.where(latest, tasks, -1)[best], scores[best], played_at[best]
        return ReplayState(*buffer, state.episodes + last.sum(), *running)


def _normalised(weights: Array) -> Array:
    """Zeros stay zeros."""
    return weights / jnp.maximum(weights.sum(), 1e-30)
