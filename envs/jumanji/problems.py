"""The problems whose answers we know. Observations give places as one-hots, not as numbers."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.jumanji.adapter import JumanjiEnv, State
from arcbase.envs.jumanji.solvers import best_packing, shortest_tour


class TSP(JumanjiEnv):
    def parts(self, state: State) -> list[Array]:
        tour, cities = state.inner, np.arange(self.inner.num_cities)
        places = 4 * tour.coordinates - 2, tour.position == cities, tour.trajectory[0] == cities
        return [*places, tour.visited_mask]

    def optimum(self, inner: Any) -> Array:
        return shortest_tour(inner.coordinates)

    def metrics(self, state: State) -> dict[str, Array]:
        """An incomplete tour counts as longer than any in the unit square, and its ratio as 0."""
        stops, complete = (
            state.inner.coordinates[state.inner.trajectory],
            state.inner.visited_mask.all(),
        )
        length = jnp.linalg.norm(stops - jnp.roll(stops, 1, 0), axis=-1).sum()
        length = jnp.where(complete, length, len(stops) * math.sqrt(2))
        metrics = {"tour_length": length, "tour_complete": complete}
        if self.solved_exactly:
            ratio = complete * jnp.minimum(state.optimum / length, 1)
            metrics |= {"optimal_tour_length": state.optimum, "approximation_ratio": ratio}
        return metrics


class Knapsack(JumanjiEnv):
    def parts(self, state: State) -> list[Array]:
        bag = state.inner
        items = 4 * bag.weights - 2, 4 * bag.values - 2, state.observation.action_mask
        return [*items, bag.remaining_budget]

    def optimum(self, inner: Any) -> Array:
        return best_packing(inner.weights, inner.values, inner.remaining_budget)

    def metrics(self, state: State) -> dict[str, Array]:
        value = (state.inner.values * state.inner.packed_items).sum()
        metrics = {"packed_value": value}
        if self.solved_exactly:
            ratio = jnp.where(value < state.optimum, value / state.optimum, 1)
            metrics |= {"optimal_value": state.optimum, "approximation_ratio": ratio}
        return metrics


class Maze(JumanjiEnv):
    def parts(self, state: State) -> list[Array]:
        maze = state.inner
        rows, columns = np.indices(maze.walls.shape)
        marks = (
            (p.row == rows) & (p.col == columns)
            for p in (maze.agent_position, maze.target_position)
        )
        return [maze.walls, *marks]

    def metrics(self, state: State) -> dict[str, Array]:
        return {"solved": state.inner.agent_position == state.inner.target_position}


class ConstantMaze:
    """A generator of one layout, to be walked from its first free cell to its last."""

    def __init__(self, generator: Any) -> None:
        self.num_rows, self.num_cols = generator.num_rows, generator.num_cols
        maze = jax.jit(generator)(jax.random.PRNGKey(0))
        free = jnp.asarray(np.argwhere(~np.asarray(maze.walls)), jnp.int32)
        place = type(maze.agent_position)
        self._maze = maze.replace(agent_position=place(*free[0]), target_position=place(*free[-1]))

    def __call__(self, key: Array) -> Any:
        return self._maze.replace(key=key)
