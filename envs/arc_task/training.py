"""Endless tasks to train on: the scenario's own, random programs, and episodes in hindsight."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field, model_validator

from arcbase.envs.arc.grids import choose
from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.environment import MAX_PAIRS, State, TaskEnv, TaskTable
from arcbase.envs.arc_task.images import Image
from arcbase.envs.arc_task.operations import EDIT, LAYER, RESHAPE, SELECT
from arcbase.envs.arc_task.scene import Scene, first_scenes
from arcbase.envs.generated.inputs import STYLES, draw_input, style_at
from arcbase.envs.hashing import between, fold, permutation, seed_of, uniform, words
from arcbase.envs.interface import EnvModel, TimeStep
from arcbase.envs.settings import Settings
from arcbase.envs.tasks.files import MAX_SIDE
from arcbase.envs.tasks.jax_grids import oriented, size_of

type Share = Annotated[float, Field(ge=0, le=1)]

REAL, RANDOM, HINDSIGHT = range(3)
_MAX_DIFFICULTY = 3
_TRIES = 5  # for an operation of each kind that does something
# A random program repeats this: it may select, may change the layer twice, and changes the grid.
_KINDS, _CHANCES = np.array([SELECT, LAYER, LAYER, EDIT]), np.array([0.6, 0.7, 0.2, 1])
_RESHAPE_CHANCE = 0.3


class Training(Settings):
    """configs/env/arc_task.yaml explains each key."""

    more_scenarios: tuple[str, ...] = ()
    canvas: Annotated[int, Field(ge=5, le=MAX_SIDE)] | None = None
    demonstrations: Annotated[int, Field(ge=1, le=MAX_PAIRS)] = 3
    random_programs: Share = 0.5
    generated_inputs: Share = 0.2
    hindsight: Share = 0.1
    symmetries: bool = True
    colours: bool = True
    pay_for: Literal["held_out", "fit"] = "held_out"

    @model_validator(mode="after")
    def _has_one_to_hold_out(self) -> Self:
        if self.pay_for == "held_out" and self.demonstrations < 2:
            raise ValueError("pay_for=held_out needs demonstrations=2 or more")
        return self


class Origin(NamedTuple):
    kind: Array  # REAL, RANDOM or HINDSIGHT
    difficulty: Array  # f32: about how often this environment's random programs change the grid
    held_out: Array | None = None  # int8[n, n], the output of the pair that is shown as a test


@dataclass(frozen=True)
class TrainingEnv(TaskEnv):
    settings: Training
    costly_reset = True

    def reset(
        self, key: Array, params: TaskTable, episode_index: Array | None = None
    ) -> tuple[State, TimeStep]:
        """The first task is a real one."""
        origin = Origin(jnp.int32(REAL), jnp.float32(1))
        return self._start_task(*self._real_task(seed_of(key), params), params, origin)

    def next_episode(self, state: State, key: Array, params: TaskTable) -> tuple[State, TimeStep]:
        seeds, settings, solved = words(seed_of(key), 6), self.settings, self.fits(state)
        # The curriculum settles where three random programs in four are solved.
        change = (state.origin.kind == RANDOM) * jnp.where(solved, 0.05, -0.15)
        difficulty = jnp.clip(state.origin.difficulty + change, 1, _MAX_DIFFICULTY)

        inputs, _, number = real = self._real_task(seeds[0], params)
        task: tuple[Any, ...] = (*real, jnp.int32(REAL))
        if settings.random_programs:
            generated = uniform(seeds[1]) < settings.generated_inputs
            inputs = jnp.where(generated, self._generated_inputs(seeds[2]), inputs)
            wanted = uniform(seeds[3]) < settings.random_programs
            edits = wanted * jnp.int32(difficulty + uniform(seeds[3] << 16))
            outputs = self._run_random_program(seeds[4], inputs, number, edits)
            made: Any = inputs, outputs, number, RANDOM
            task = choose(self._differ(inputs, outputs, number), made, task)

        # Any episode solves the task whose outputs are where it ended.
        ended = state.scenes.grid
        again = ~solved & self._differ(state.inputs, ended, state.num_demonstrations)
        again &= uniform(seeds[5]) < settings.hindsight
        in_hindsight: Any = state.inputs, ended, state.num_demonstrations, HINDSIGHT
        inputs, outputs, number, kind = choose(again, in_hindsight, task)
        return self._start_task(inputs, outputs, number, params, Origin(kind, difficulty))

    def _differ(self, inputs: Image, outputs: Image, number: Array) -> Array:
        return (inputs != outputs).any((1, 2)).any(where=np.arange(self.slots) < number)

    def _start_task(
        self, inputs: Image, outputs: Image, number: Array, params: TaskTable, origin: Origin
    ) -> tuple[State, TimeStep]:
        """The first `number` pairs are shown. The next is the one to hold out."""
        if self.settings.pay_for == "held_out":
            slots = np.arange(self.slots)[:, None, None]
            origin = origin._replace(held_out=images.unpack(outputs[number]))
            inputs, outputs = inputs * (slots <= number), outputs * (slots < number)
        return self._start(inputs, outputs, number, params, origin)

    def _generalises(self, state: State, grids: Image) -> Array:
        """The held-out output is read here alone."""
        if state.origin.held_out is None:
            return super()._generalises(state, grids)
        return (images.unpack(grids[state.num_demonstrations]) == state.origin.held_out).all()

    def model(self, state: State, params: TaskTable) -> EnvModel:
        """It has no held-out output, so it pays for fitting."""
        return super().model(state.replace(origin=state.origin._replace(held_out=None)), params)

    def _real_task(self, seed: Array, table: TaskTable) -> tuple[Image, Image, Array]:
        """Some of its demonstrations, turned and recoloured alike, and how many are shown.

        They repeat to fill the slots, so a task's only demonstration is also its held-out one.
        """
        drawn = words(seed, 6)
        task = jnp.int32(drawn[0] % len(table.first))
        count, start = table.num_demonstrations[task], jnp.int32(drawn[1] >> 2)
        grids = table.grids[table.first[task] + (start + np.arange(self.slots)) % count]
        order = permutation(drawn[2], 9) if self.settings.colours else np.arange(9)
        colours = jnp.int8(jnp.hstack([0, 1 + order, -1]))
        turn = drawn[3:] % 2 * self.settings.symmetries

        def changed(grid: Array) -> Image:
            return images.pack(colours[oriented(grid, *size_of(grid), *turn)])

        inputs, outputs = jax.vmap(jax.vmap(changed), 1)(grids)
        number = jnp.minimum(count, self.slots) - (self.settings.pay_for == "held_out")
        return inputs, outputs, jnp.maximum(number, 1)

    def _generated_inputs(self, seed: Array) -> Image:
        style = style_at(between(fold(seed, 0), 0, len(STYLES) - 1))
        height, width = between(words(fold(seed, 1), 2), 4, min(self.canvas, 14))
        palette, count = jnp.int8(1 + permutation(fold(seed, 2), 9)), between(fold(seed, 3), 1, 4)

        def one(seed: Array) -> Image:
            return images.pack(draw_input(self.canvas, style, seed, height, width, palette, count))

        return jax.vmap(one)(words(fold(seed, 4), self.slots))

    def _run_random_program(self, seed: Array, inputs: Image, number: Array, edits: Array) -> Image:
        groups = [group for group, _ in self.operations.chosen]
        kinds = [(), (), *(group.kinds for group in groups)]
        of_kind = np.array([[kind in own for own in kinds] for kind in range(4)])
        # Halfway between every operation and every group being equally likely.
        weights = [1, 1, *(len(group.names) ** -0.5 for group in groups)]
        cumulative = jnp.asarray((of_kind * weights).cumsum(1))

        def attempt(loop: tuple[Scene, Array]) -> tuple[Scene, Array]:
            scenes, count = loop
            place = count // _TRIES
            skipped = uniform(fold(seed, -1 - place)) >= jnp.asarray(_CHANCES)[place % 4]
            kind = jnp.asarray(_KINDS)[place % 4]
            reshapes = uniform(fold(seed, -1 - place) << 16) < _RESHAPE_CHANCE
            row = cumulative[jnp.where((kind == EDIT) & reshapes, RESHAPE, kind)]
            action = (row > uniform(fold(seed, count)) * row[-1]).argmax() * ~skipped
            after, exists = self.operations.apply(scenes, action)
            changes = jnp.where(kind == EDIT, after.grid ^ scenes.grid, after.layer ^ scenes.layer)
            good = exists.all() & changes.any() & after.layer.any((1, 2)).all()
            count = jnp.where(good | skipped, (place + 1) * _TRIES, count + 1)
            return choose(good, after, scenes), count

        start = first_scenes(inputs, number), jnp.int32(0)
        return jax.lax.while_loop(lambda x: x[1] < edits * 4 * _TRIES, attempt, start)[0].grid

    def metrics(self, state: State) -> dict[str, Array]:
        real, fits = state.origin.kind == REAL, self.fits(state)
        correct = fits & self._generalises(state, state.scenes.grid)
        own = {"fits": fits, "correct": correct, "real": real, "real_correct": real & correct}
        return super().metrics(state) | own | {"difficulty": state.origin.difficulty}

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        scores = super().summarise(means)
        real, correct = scores.pop("real"), scores.pop("real_correct") or 0
        return scores | {"accuracy_on_real_tasks": correct / real if real else None}
