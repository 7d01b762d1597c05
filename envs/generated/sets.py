"""The scenarios Generated-...: fixed sets for evaluation, and samples of the endless ones."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.generated import programs
from arcbase.envs.generated.generator import Generator, is_reserved, make_generator
from arcbase.envs.jit import jit
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Pair, Task
from arcbase.envs.tasks.scenarios import CANVASES, ENDLESS

SET_SIZE = 500
_BATCH = 1000
# The groups of programs that each set takes in turn: levels 1 to 3, and two that training lacks.
FIXED = {
    "Generated-level1_instances": programs.LEVEL_CYCLES[1],
    "Generated-level2_instances": programs.LEVEL_CYCLES[2],
    "Generated-new_instances": programs.LEVEL_CYCLES[3],
    "Generated-new_compositions": (4,),
    "Generated-new_families": (5,),
}


def generated_tasks(scenario: str) -> list[Task]:
    """A fixed set, or the one task of it that the scenario names."""
    if scenario in ENDLESS:
        raise InputError(
            f"{scenario} is endless, so it has no list of tasks and is for training only. "
            f"Its fixed set is {ENDLESS[scenario].evaluated_on}."
        )
    if scenario == "Generated-hidden_colour":  # Nothing shows which colour the cell wants.
        black = np.zeros((1, 1), np.int8)
        return [Task(f"colour_{c}", (Pair(black, black + c),), ()) for c in range(1, 5)]
    family, _, part = scenario.partition("-")
    for name in FIXED:
        own = name.partition("-")[2]
        if part == own:
            return [*_fixed_set(name, CANVASES[family])]
        if part.startswith(f"{own}_"):
            if found := [task for task in _fixed_set(name, CANVASES[family]) if task.name == part]:
                return found
            listing = f"`pixi run tasks {family}-{own}` lists them."
            raise InputError(f"Unknown scenario '{scenario}'. {listing}")
    raise InputError(f"Unknown scenario '{scenario}'.{near_matches(scenario, [*ENDLESS, *FIXED])}")


def first_tasks(
    scenario: str, count: int, canvas: int, primitives: Sequence[Callable[..., Any]] = ()
) -> list[Task]:
    """Those of an endless scenario that `env.generator.num_tasks=count` trains on."""
    return tasks_of(make_generator(ENDLESS[scenario].level, primitives, canvas), scenario, count)


def tasks_of(generator: Generator, scenario: str, count: int) -> list[Task]:
    numbers = np.arange(count)
    groups = np.resize(programs.LEVEL_CYCLES[len(generator.groups)], count) - 1
    made, _ = jax.device_get(_generate(generator, True, numbers, groups))
    return [_as_task(scenario, generator, made, number, number) for number in range(count)]


@cache
def _fixed_set(scenario: str, canvas: int) -> tuple[Task, ...]:
    """The first tasks to be reserved, of a stream of seeds that is the set's own."""
    generator, cycle = make_generator(1, canvas=canvas), np.array(FIXED[scenario])
    if cycle.max() > 1:  # One compiled program serves all of these.
        held_out = programs.new_compositions(), programs.new_families()
        generator = Generator((*make_generator(3).groups, *held_out), canvas)
    tasks: list[Task] = []
    numbers = np.arange(_BATCH, dtype=np.uint32) + 2**31 + [*FIXED].index(scenario) * 2**24
    groups = np.resize(cycle, _BATCH) - 1
    while len(tasks) < SET_SIZE:
        made, reserved = jax.device_get(_generate(generator, False, numbers, groups))
        for row in np.flatnonzero(reserved)[: SET_SIZE - len(tasks)]:
            tasks.append(_as_task(scenario, generator, made, row, len(tasks)))
        numbers = numbers + _BATCH
    return tuple(tasks)


@jit(static="generator training", level=0)
def _generate(generator: Generator, training: bool, seeds: Any, groups: Any) -> Any:
    made = jax.vmap(partial(generator.task, training=training))(seeds, groups)
    return made, is_reserved(made.inputs)


def _as_task(scenario: str, generator: Generator, made: Any, row: int, number: int) -> Task:
    *shown, test = map(Pair, map(live, made.inputs[row]), map(live, made.outputs[row]))
    family = generator.name_of(made.program[row])
    return Task(f"{scenario.partition('-')[2]}_{number:03}_{family}", tuple(shown), (test,))
