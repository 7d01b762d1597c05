"""Draws a task: a program, its arguments, and inputs on which it shows.

Eight inputs are drawn at once, and the task stands if five different ones suit the program.
Otherwise it is drawn again, a bounded number of times. On a CPU a batch of tasks is made one after
the other, so that each pays only for its own primitives: under `vmap`, `lax.switch` runs them all.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.errors import InputError
from arcbase.envs.generated import selections
from arcbase.envs.generated.inputs import PALETTE_SIZE, STYLES, draw_input, style_at
from arcbase.envs.generated.primitive import Arguments, Primitive, checked
from arcbase.envs.generated.primitives import HELD_OUT, LEVEL_1, LEVEL_2
from arcbase.envs.generated.programs import Program, training_programs
from arcbase.envs.hashing import between, fold, mix, permutation, uniform, words
from arcbase.envs.rows import one_by_one
from arcbase.envs.tasks.jax_grids import inverse, oriented, size_of
from arcbase.envs.tasks.scenarios import MIN_CANVAS

NUM_PAIRS = 5
RESERVED_SHARE = 16  # One task in so many is for evaluation only.

_CANDIDATES = 8
_ATTEMPTS, _ATTEMPTS_PER_PROGRAM = 48, 6
_MAX_STEPS = 2


class GeneratedTask(NamedTuple):
    inputs: Array  # int8[5, H, W], all different
    outputs: Array  # int8[5, H, W], each different from its input
    program: Array  # i32, a place in `Generator.programs`; -1 for the last resort


class _Step(NamedTuple):
    primitive: Array  # i32, a place in `Generator.primitives`
    selection: Array  # i32
    symmetry: Array  # bool[3]
    ink: Array
    numbers: Array
    uses_ink: Array


@dataclass(frozen=True)
class Generator:
    groups: tuple[tuple[Program, ...], ...]  # such as the levels; a task is drawn from one
    canvas: int = MIN_CANVAS

    @cached_property
    def programs(self) -> tuple[Program, ...]:
        return tuple(program for group in self.groups for program in group)

    @cached_property
    def primitives(self) -> tuple[Primitive, ...]:
        return tuple(dict.fromkeys(step for program in self.programs for step in program))

    def name_of(self, program: int) -> str:
        steps = self.programs[program] if program >= 0 else LEVEL_1[:1]
        return "_then_".join(step.name for step in steps)

    def digest(self) -> str:
        """Of the programs' names."""
        names = " ".join(map(self.name_of, range(len(self.programs))))
        return hashlib.sha256(names.encode()).hexdigest()[:16]

    def task(self, seed: Array, group: Array, training: bool = True) -> GeneratedTask:
        """A function of its arguments alone. In training it is never one that `is_reserved`."""
        draw = one_by_one(partial(_task, self, training))
        return draw(jnp.asarray(seed).astype(jnp.uint32), jnp.asarray(group, jnp.int32))


def make_generator(
    level: int, added: Sequence[Callable[..., Any]] = (), canvas: int = MIN_CANVAS
) -> Generator:
    """For training, with a group for each level up to this one."""
    if added and level == 1:
        raise InputError("env.generator.primitives join level 2; use Generated-level2 or -level3.")
    own = [checked(function, canvas) for function in added]
    names = [each.name for each in (*LEVEL_1, *LEVEL_2, *HELD_OUT, *own)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"env.generator.primitives: there is already one named {repeated[0]}.")
    return Generator(tuple(training_programs(n, own) for n in range(1, level + 1)), canvas)


def is_reserved(inputs: Array) -> Array:
    """Whether a task is for evaluation only. It depends on the inputs, in any order and canvas."""
    return _fingerprints(inputs).sum(-1) % RESERVED_SHARE == 0


@partial(jax.jit, static_argnums=(0, 1))  # so that it is traced once, however often it is batched
def _task(generator: Generator, training: bool, seed: Array, group: Array) -> GeneratedTask:
    counts = np.array([len(programs) for programs in generator.groups])
    first, count = jnp.asarray(np.stack([np.cumsum(counts) - counts, counts], 1))[group]
    seed = mix(seed)

    def attempt(loop: tuple[Array, Array, GeneratedTask]) -> tuple[Array, Array, GeneratedTask]:
        # A program gets a few attempts, or those that are easily suited would crowd out the rest.
        word = fold(fold(seed, 0), loop[0] // _ATTEMPTS_PER_PROGRAM)
        program = first + (word % count.astype(jnp.uint32)).astype(jnp.int32)
        task, good = _attempt(generator, program, fold(fold(seed, 1), loop[0]))
        return loop[0] + 1, good & ~(training & is_reserved(task.inputs)), task

    spare = _last_resort(generator.canvas)
    _, good, task = jax.lax.while_loop(
        lambda loop: ~loop[1] & (loop[0] < _ATTEMPTS),
        attempt,
        (jnp.int32(0), jnp.bool_(False), spare),
    )
    return jax.tree.map(partial(jnp.where, good), task, spare)


def _attempt(generator: Generator, program: Array, seed: Array) -> tuple[GeneratedTask, Array]:
    """A task, and whether it stands."""
    traits = {name: jnp.asarray(column)[program] for name, column in _traits(generator).items()}
    seeds = words(seed, 4)
    colours = (permutation(seeds[0], 9) + 1).astype(jnp.int8)
    steps = _draw_steps(traits, seeds[1], colours)
    inputs, suits = _draw_inputs(generator.canvas, traits, steps.selection, seeds[2], colours)

    def run(index: Array, loop: tuple[Array, Array]) -> tuple[Array, Array]:
        step = jax.tree.map(lambda x: x[index], steps)
        grids, shows = jax.vmap(partial(_apply, generator, step, colours))(loop[0])
        return grids, loop[1] & shows

    outputs, suits = jax.lax.fori_loop(0, traits["length"], run, (inputs, suits))
    before, after = _fingerprints(jnp.stack([inputs, outputs]))
    repeated = ((before[:, None] == before) & np.tri(_CANDIDATES, k=-1, dtype=bool)).any(1)
    suits &= (before != after) & ~repeated
    # The k-th pair is the candidate that has k suitable ones before it.
    found = (suits & np.tri(_CANDIDATES, dtype=bool)).sum(1)
    kept = (found <= np.arange(NUM_PAIRS)[:, None]).sum(1).clip(max=_CANDIDATES - 1)
    good = (found[-1] >= NUM_PAIRS) & (after[kept] != after[kept[0]]).any()
    return GeneratedTask(inputs[kept], outputs[kept], program), good


def _traits(generator: Generator) -> dict[str, np.ndarray]:
    """What the draws need to know of each program. Its first step chooses the style of input."""
    places = {each: place for place, each in enumerate(generator.primitives)}
    names, most = list(STYLES), max(len(each.styles) for each in generator.primitives)

    def of(program: Program) -> dict[str, Any]:
        steps, styles = (program * _MAX_STEPS)[:_MAX_STEPS], program[0].styles
        return {
            "length": len(program),
            "primitives": [places[step] for step in steps],
            # A selection at each of two steps is more than a few demonstrations can show.
            "selects": [
                step.selects ** len(program) * (i < len(program)) for i, step in enumerate(steps)
            ],
            "any_direction": [step.any_direction for step in steps],
            "styles": [names.index(name) for name in (styles * most)[:most]],
            "num_styles": len(styles),
            "has_colour": any(step.palette == "colour" for step in steps),
            "fixed_palette": any(step.palette == "fixed" for step in steps),
            "min_colours": max(step.min_colours for step in steps),
            "small_inputs": program[0].small_inputs,
            "basic": program[0] in LEVEL_1,
        }

    rows = [of(program) for program in generator.programs]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _draw_steps(traits: dict[str, Array], seed: Array, colours: Array) -> _Step:
    """All are [2, ...]. The last two colours are in no input, and are the usual inks."""
    drawn = words(seed, 5, _MAX_STEPS)
    # Selecting by one colour is the commonest kind in ARC, so it gets the draws that fall short.
    kind = between(drawn[0], -2, len(selections.SELECTIONS) - 1).clip(selections.COLOUR)
    symmetry = drawn[2][:, None] >> np.arange(3, dtype=np.uint32) & 1 == 1
    return _Step(
        traits["primitives"],
        jnp.where(uniform(drawn[1]) < traits["selects"], kind, selections.ALL),
        symmetry & traits["any_direction"][:, None],
        jnp.where(drawn[3] % 8 == 0, colours[1], colours[-_MAX_STEPS:]),
        (words(fold(seed, 99), _MAX_STEPS, 3) >> 1).astype(jnp.int32),
        drawn[4] % 2 == 0,
    )


def _draw_inputs(
    canvas: int, traits: dict[str, Array], kinds: Array, seed: Array, colours: Array
) -> tuple[Array, Array]:
    """The candidates, and whether each has the colour that the program may need."""
    task, own = words(fold(seed, 0), 7), words(fold(seed, 1), 5, _CANDIDATES)

    by_colour = ((kinds == selections.COLOUR) | (kinds == selections.OTHER_COLOURS)).any()
    by_count = ((kinds == selections.COMMONEST) | (kinds == selections.RAREST)).any()
    has_colour = traits["has_colour"] | traits["fixed_palette"] | by_colour
    fixed = traits["fixed_palette"] | (task[0] % 2 == 0)
    fewest = jnp.maximum(traits["min_colours"], 1 + (by_colour | by_count))
    count = jnp.maximum(between(task[1], 2, 2 * PALETTE_SIZE) // 2, fewest)
    # Seven is prime, so any stride through the first seven colours gives different ones.
    start = jnp.where(fixed | has_colour, 0, between(own[0], 0, 6))
    stride = jnp.where(fixed, 1, between(own[1], 1, 6))
    palettes = colours[(start[:, None] + stride[:, None] * np.arange(PALETTE_SIZE)) % 7]

    same_size, small = task[2] % 2 == 0, traits["small_inputs"]
    low = jnp.where(small, 2, jnp.where(traits["basic"], MIN_CANVAS, 3))
    high = jnp.where(small, canvas // 2, canvas)
    if canvas == MIN_CANVAS:  # as in Mini-ARC
        low = jnp.where(between(task[3], 0, 99) < 85, high, low)
    heights, widths = between(jnp.where(same_size, task[4:6, None], own[2:4]), low, high)
    widths = jnp.where(traits["basic"], heights, widths)  # so that the environment can turn them

    style = style_at(traits["styles"][between(task[6], 0, traits["num_styles"] - 1)])
    given = jax.lax.optimization_barrier((own[4], heights, widths, palettes))
    inputs = jax.vmap(partial(draw_input, canvas, style, count=count))(*given)
    return inputs, jnp.where(has_colour, inputs == colours[0], inputs > 0).any((1, 2))


def _apply(generator: Generator, step: _Step, colours: Array, grid: Array) -> tuple[Array, Array]:
    """The grid after a step, and whether it shows the step: changed, and not left blank."""
    turns = any(each.any_direction for each in generator.primitives)
    turned = oriented(grid, *size_of(grid), *step.symmetry) if turns else grid
    height, width = size_of(turned)
    cells, shows = turned > 0, jnp.bool_(True)
    if any(each.selects for each in generator.primitives):
        cells = selections.select(step.selection, turned, height, width, colours[0])
        shows = cells.any() & ((step.selection == selections.ALL) | (cells != (turned > 0)).any())
    given = cells, height, width, colours[0], colours[1], step.ink, step.numbers, step.uses_ink
    result = jax.lax.switch(step.primitive, generator.primitives, turned, Arguments(*given))
    shows &= (result != turned).any() & (result > 0).any()
    if turns:
        result = oriented(result, *size_of(result), *inverse(step.symmetry))
    return result, shows


def _fingerprints(grids: Array) -> Array:
    """uint32[...] of int8[..., H, W]. The padding counts for nothing."""
    rows, columns = np.indices(grids.shape[-2:], np.uint32)
    marks = mix((rows * 32 + columns + 1) * 16 + grids.astype(jnp.uint32))
    return jnp.where(grids >= 0, marks, 0).sum((-2, -1), dtype=jnp.uint32)


def _last_resort(canvas: int) -> GeneratedTask:
    """A dot that moves up, for when no attempt stands. It is not reserved."""
    grids = np.full((2, NUM_PAIRS, canvas, canvas), -1, np.int8)
    grids[..., :MIN_CANVAS, :MIN_CANVAS] = 0
    pairs = np.arange(NUM_PAIRS)
    grids[0, pairs, 2, pairs] = grids[1, pairs, 1, pairs] = 1
    return GeneratedTask(jnp.asarray(grids[0]), jnp.asarray(grids[1]), jnp.int32(-1))
