"""The ARC environment: one episode edits one pair's grid until it submits or runs out of steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcbase.envs.arc import custom, grids, operations
from arcbase.envs.arc.action_masks import action_mask
from arcbase.envs.arc.augmentation import Transform, draw_transform, transformed
from arcbase.envs.arc.boards import Box, Layout
from arcbase.envs.arc.config import Actions, Augmentation, Channels
from arcbase.envs.arc.grids import Grid, Planes
from arcbase.envs.arc.operations import OPERATION_NAMES, REARRANGEMENTS, Op, Selection
from arcbase.envs.arc.pair_table import PairTable
from arcbase.envs.arc.rewards import CELL_WORTH, Outcome, RewardWeights, similarity_reward
from arcbase.envs.errors import InputError
from arcbase.envs.hashing import fold, seed_of
from arcbase.envs.interface import EnvModel, TimeStep, make_timestep
from arcbase.envs.spaces import ArraySpace, BoxSpace, GridAction, GridSpace, MaskSpace, PointSpace
from arcbase.envs.tasks.attempts import Attempt, TaskEnvironment
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS

TASK_BASE = 128  # A task's index is shown as two digits that fit an int8.

SPACES: dict[str, Any] = {"point": PointSpace, "bbox": BoxSpace, "mask": MaskSpace}


class ArcParams(struct.PyTreeNode):
    pairs: PairTable
    reward: RewardWeights


class Example(NamedTuple):
    observation: Array
    target: Array  # int8[H, W]


class ArcState(struct.PyTreeNode):
    """Packed, and private. `export_state` gives the same fields with plain grids."""

    grid: Grid
    input: Grid
    target: Grid
    clipboard: Planes
    pair: Array  # i32, a row of the pair table, or a generated task's number
    transform: Transform
    steps: Array  # i32
    similarity: Array  # f32
    best_similarity: Array  # f32, over the grids after each step
    steps_to_solve: Array  # i32, 0 until the grid has been right
    context_grids: Array | None = None  # int8[H, W, 2 × slots], of a task in no pair table


@dataclass(frozen=True)
class ArcEnv(TaskEnvironment):
    layout: Layout
    actions: Actions
    channels: Channels
    max_episode_steps: int
    start_grid: str
    augmentation: Augmentation
    reward_function: Callable[[Outcome, RewardWeights], Array]
    # For names only. Left out of the hash, so that other tasks reuse the compiled program.
    tasks: tuple[Task, ...] = field(compare=False, repr=False)
    context_pairs: int = 5
    replayable = True

    def reset(
        self, key: Array, params: ArcParams, episode_index: Array | None = None
    ) -> tuple[ArcState, TimeStep]:
        pair = (
            params.pairs.draw(key)
            if episode_index is None
            else jnp.asarray(episode_index, jnp.int32)
        )
        transform_key, start_key = jax.random.split(jax.random.fold_in(key, 2))
        transform = draw_transform(transform_key, self.augmentation)
        if self.augmentation.context and self.channels.contextual:
            transform = transform.replace(
                context_rows=params.pairs.draw_context_rows(fold(seed_of(key), 0), pair)
            )
        state = self._first_state(start_key, pair, transform, *self._pair(params, pair, transform))
        return state, self._first_timestep(state, params)

    def step(
        self, state: ArcState, action: GridAction, params: ArcParams
    ) -> tuple[ArcState, TimeStep]:
        layout, operation = self.layout, jnp.asarray(action["operation"], jnp.int32)
        possible = set(self.actions.operations)
        if self.actions.mode == "point":
            possible -= set(REARRANGEMENTS)  # One cell stays as it is, so spare the work.
        selection = self._selection(state.grid, action)
        grid, clipboard = operations.apply(
            layout, possible, operation, selection, state.grid, state.clipboard, state.input
        )
        for own, path in enumerate(self.actions.custom or (), len(OPERATION_NAMES)):
            after = custom.operate(layout, path, state.grid, selection.cells)
            grid = grids.choose(operation == own, after, grid)
        similarity, correct = grids.similarity(layout, grid, state.target)
        submitted = (operation == int(Op.SUBMIT)) & (Op.SUBMIT in possible)
        reward, cell_reward = self._rewards(
            operation, submitted, state.grid, grid, state.target, state.similarity, params
        )

        steps = state.steps + 1
        first_solved = correct & (state.steps_to_solve == 0)
        state = state.replace(
            grid=grid,
            clipboard=clipboard,
            steps=steps,
            similarity=similarity,
            best_similarity=jnp.maximum(state.best_similarity, similarity),
            steps_to_solve=jnp.where(first_solved, steps, state.steps_to_solve),
        )
        return state, self._timestep(state, params, reward, submitted, cell_reward)

    def observe(self, state: ArcState, params: ArcParams) -> tuple[Array, Array]:
        layout = self.layout
        shown = [state.grid]
        shown += [state.target] if self.channels.answer_grid else []
        shown += [state.input] if self.channels.input_grid else []
        planes = [grids.unpack(layout, grid)[..., None] for grid in shown]
        if self.channels.contextual:
            planes.append(self._context_grids(state, params))
        if self.channels.clipboard:
            planes.append(grids.colours(layout, state.clipboard)[..., None])
        for path in self.channels.custom or ():
            plain = (grids.unpack(layout, grid) for grid in (state.grid, state.input))
            planes.append(custom.call(path, *plain)[..., None])
        if self.channels.task_index:
            digits = jnp.stack(jnp.divmod(self._task(state, params), TASK_BASE))
            planes.append(jnp.broadcast_to(digits.astype(jnp.int8), (layout.n, layout.n, 2)))
        return jnp.concatenate(planes, -1), self._action_mask(state, params)

    def channel_names(self) -> list[str]:
        on = self.channels
        names = ["grid", *["target"] * on.answer_grid, *["input"] * on.input_grid]
        for number in range(1, 1 + self.context_pairs * on.contextual):
            names += [f"demonstration {number} input", f"demonstration {number} output"]
        names += ["clipboard"] * on.clipboard + [*map(custom.short_name, on.custom or ())]
        return names + ["task index, first digit", "task index, last digit"] * on.task_index

    def observation_space(self, params: ArcParams) -> ArraySpace:
        shape = self.layout.n, self.layout.n, len(self.channel_names())
        limit = TASK_BASE if self.channels.task_index else NUM_COLOURS
        return ArraySpace(shape, jnp.int8, -1, limit - 1, tuple(self.channel_names()))

    def action_space(self, params: ArcParams) -> GridSpace:
        allowed = self.actions.operations
        names = tuple(self.actions.names[operation] for operation in allowed)
        return SPACES[self.actions.mode](self.layout.n, allowed, names)

    def episode_names(self) -> tuple[str, ...]:
        return tuple(task.name for task in self.tasks for _ in task.demonstrations)

    def test_episodes(self) -> range:
        first = len(self.episode_names())
        return range(first, first + sum(len(task.tests) for task in self.tasks))

    def outcome_of(self, state: ArcState, timestep: TimeStep) -> Array:
        return grids.unpack(self.layout, state.grid)

    def attempt(self, outcome: np.ndarray) -> Attempt:
        return Attempt([live(outcome)])

    def step_counts(self, action: GridAction, before: Array, after: Array) -> dict[str, Array]:
        meant = ~jnp.isin(action["operation"], np.array([Op.SUBMIT, Op.COPY]))
        return {"no_ops": meant & (after == before).all()}

    def trained_on(self, params: ArcParams) -> Sequence[Task]:
        if (thresholds := params.pairs.thresholds) is None:
            return self.tasks
        return [*compress(self.tasks, np.diff(thresholds, prepend=0) > 0)]

    def only_task(self, params: ArcParams, task: Array) -> ArcParams:
        """Parameters with which `reset` draws from that task alone, for a policy per task."""
        return params.replace(pairs=params.pairs.only_task(task))

    def weighted(self, params: ArcParams, weights: Array) -> ArcParams:
        return params.replace(pairs=params.pairs.weighted(weights))

    def model(self, state: ArcState, params: ArcParams) -> EnvModel:
        """With the answer hidden it holds no target, nor any trace of one, and pays no reward."""
        if self.channels.answer_grid:
            return super().model(state, params)
        secret = "target", "similarity", "best_similarity", "steps_to_solve"
        blank = {name: jax.tree.map(jnp.zeros_like, getattr(state, name)) for name in secret}
        return super().model(state.replace(**blank), params)

    def position(self, state: ArcState) -> Any:
        return state.grid, state.clipboard

    def first_state(self, input_grid: Array, target: Array) -> ArcState:
        """Of a pair that is in no table, so without context. Grids are int8[H, W]."""
        packed = (grids.pack(self.layout, grid) for grid in (input_grid, target))
        return self._first_state(jax.random.key(0), jnp.int32(0), Transform(None, None), *packed)

    def rewards_towards(
        self, target: Array, operation: Array, before: Array, after: Array, params: ArcParams
    ) -> tuple[Array, Array]:
        """The reward and `cell_reward` that a step would have had with another target."""
        old, new, goal = (grids.pack(self.layout, grid) for grid in (before, after, target))
        similarity, _ = grids.similarity(self.layout, old, goal)
        submitted = operation == int(Op.SUBMIT)
        return self._rewards(operation, submitted, old, new, goal, similarity, params)

    def example(self, key: Array, params: ArcParams, episode_index: Array | None = None) -> Example:
        """A demonstration as `reset` would draw it, for agents that are told the outputs."""
        state, timestep = self.reset(key, params, episode_index)
        return Example(timestep.observation, grids.unpack(self.layout, state.target))

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        solved = means["solved"]
        return {
            "accuracy": means["correct"],
            "success_rate": solved,
            "avg_steps_to_solve": means["steps_to_solve"] / solved if solved else None,
            "best_similarity_mean": means["best_similarity"],
            "final_similarity_mean": means["final_similarity"],
        }

    def describe(self) -> dict[str, Any]:
        facts = {"answer_shown": self.channels.answer_grid, "canvas": self.layout.n}
        return facts | super().describe()

    def export_state(self, state: ArcState) -> dict[str, Any]:
        plain = {name: grids.unpack(self.layout, getattr(state, name)) for name in _GRIDS}
        return vars(state) | plain | {"clipboard": grids.colours(self.layout, state.clipboard)}

    def import_state(self, exported: dict[str, Any]) -> ArcState:
        packed: dict[str, Any] = {name: grids.pack(self.layout, exported[name]) for name in _GRIDS}
        packed["clipboard"] = grids.pack(self.layout, exported["clipboard"]).planes
        return ArcState(**(exported | packed))

    def _rewards(
        self,
        operation: Array,
        submitted: Array,
        before: Grid,
        after: Grid,
        target: Grid,
        previous_similarity: Array,
        params: ArcParams,
    ) -> tuple[Array, Array]:
        """Both are 0 where the target is empty: at a test input, and in a model without answers."""
        layout, zero = self.layout, jnp.float32(0)
        similarity, correct = grids.similarity(layout, after, target)
        old, new, goal = (grids.unpack(layout, grid) for grid in (before, after, target))
        outcome = Outcome(
            operation, old, new, goal, previous_similarity, similarity, submitted, correct
        )
        reward = cell_reward = jnp.asarray(
            self.reward_function(outcome, params.reward), jnp.float32
        )
        if self.reward_function is similarity_reward:
            old, new = (-grids.distance(layout, g, target) * CELL_WORTH for g in (before, after))
            by_cells = outcome._replace(previous_similarity=old, similarity=new)
            cell_reward = similarity_reward(by_cells, params.reward)
        return grids.choose(target.height > 0, (reward, cell_reward), (zero, zero))

    def _first_state(
        self, key: Array, pair: Array, transform: Transform, input_grid: Grid, target: Grid
    ) -> ArcState:
        grid = self._start(key, input_grid)
        similarity, _ = grids.similarity(self.layout, grid, target)
        clipboard = jax.tree.map(jnp.zeros_like, grid.planes)
        zero = jnp.int32(0)
        return ArcState(
            grid,
            input_grid,
            target,
            clipboard,
            pair,
            transform,
            zero,
            similarity,
            jnp.float32(0),
            zero,
        )

    def _first_timestep(self, state: ArcState, params: ArcParams) -> TimeStep:
        return self._timestep(state, params, jnp.float32(0), jnp.bool_(False), jnp.float32(0))

    def _task(self, state: ArcState, params: ArcParams) -> Array:
        return params.pairs.task[state.pair]

    def _context_grids(self, state: ArcState, params: ArcParams) -> Array:
        """int8[H, W, 2 × slots]: each pair's input and then its output."""
        drawn = state.transform.context_rows
        pairs = params.pairs.context_rows[state.pair] if drawn is None else drawn
        sides = jax.vmap(lambda pair: self._pair(params, pair, state.transform))(pairs)
        both = jax.tree.map(lambda *two: jnp.stack(two, 1).reshape(-1, *two[0].shape[1:]), *sides)
        return jax.vmap(lambda grid: grids.unpack(self.layout, grid), out_axes=-1)(both)

    def _pair(self, params: ArcParams, pair: Array, transform: Transform) -> tuple[Grid, ...]:
        return tuple(
            transformed(self.layout, transform, grid) for grid in params.pairs.grids_of(pair)
        )

    def _start(self, key: Array, input_grid: Grid) -> Grid:
        if self.start_grid == "input":
            return input_grid
        num_colours = NUM_COLOURS if self.start_grid == "random" else 1
        cells = jax.random.randint(key, (self.layout.n, self.layout.n), 0, num_colours)
        live = grids.live_area(self.layout, input_grid)
        planes = tuple(plane & live for plane in grids.pack(self.layout, cells).planes)
        return input_grid.replace(planes=planes)

    def _selection(self, grid: Grid, action: GridAction) -> Selection:
        if self.actions.mode == "mask":
            cells, n = jnp.asarray(action["selection"], bool), self.layout.n
            if cells.shape != (n, n):
                raise InputError(f"The selection has shape {cells.shape}; the canvas is {n} × {n}.")
            return operations.select_cells(self.layout, grid, self.layout.pack(cells))
        names = PointSpace.coordinates * 2 if self.actions.mode == "point" else BoxSpace.coordinates
        row1, column1, row2, column2 = (jnp.asarray(action[name], jnp.int32) for name in names)
        top, left = jnp.minimum(row1, row2), jnp.minimum(column1, column2)
        bottom, right = jnp.maximum(row1, row2) + 1, jnp.maximum(column1, column2) + 1
        return operations.select_box(self.layout, grid, Box(top, left, bottom, right))

    def _action_mask(self, state: ArcState, params: ArcParams) -> Array:
        space = self.action_space(params)
        if not self.actions.use_mask:
            return space.open_mask()
        has_clipboard = jnp.any(grids.union(state.clipboard) != 0)
        edited = ~grids.similarity(self.layout, state.grid, state.input)[1]
        return action_mask(space, grids.unpack(self.layout, state.grid), has_clipboard, edited)

    def _timestep(
        self,
        state: ArcState,
        params: ArcParams,
        reward: Array,
        submitted: Array,
        cell_reward: Array,
    ) -> TimeStep:
        metrics = {
            "best_similarity": state.best_similarity,
            "final_similarity": state.similarity,
            "solved": state.steps_to_solve > 0,
            "steps_to_solve": state.steps_to_solve,
            "correct": state.similarity == 1,
        }
        timestep = make_timestep(self, state, params, reward, submitted, **metrics)
        extras = {"task": self._task(state, params), "cell_reward": cell_reward}
        return timestep.replace(extras=timestep.extras | extras)


_GRIDS = ("grid", "input", "target")
