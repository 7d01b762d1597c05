"""Searches for the shortest programs that turn a task's inputs into its outputs. It is not RL.

A program is a view (views.py), which gives a grid of the output's size, and rules (rules.py) that
repaint that grid from hand-made features. Programs are compared by their description length.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple, cast

import numpy as np
from pydantic import Field, field_validator

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.conditions import ROLES
from arcbase.envs.arc_rules.features.crops import WHOLE
from arcbase.envs.arc_rules.features.rules import FAMILIES, Program, describe, painted
from arcbase.envs.arc_rules.features.views import Pairs, likely_backgrounds, likely_views
from arcbase.envs.settings import Settings
from arcbase.envs.tasks.files import Task, grid_key
from arcbase.envs.tasks.numpy_grids import Grid
from arcbase.solvers.programs.evidence import Evidence
from arcbase.solvers.programs.induction import Draft, beam_search, variants

MAX_PROGRAMS = 48
MAX_PAIRS = 32  # that are learned from at one time, which bounds the memory
_ROUNDS, _MISSED_PER_ROUND = 4, 8
_MOST_BITS = 250
_SHORT = 45  # bits of a program that is unlikely to be bettered by a second stage
_DRAFTS, _SAMPLES = 4, 8
_CANDIDATES = 4


class Outcome(NamedTuple):
    program: Program
    grids: list[Grid]  # what it makes of each test input
    fits: bool  # whether it gives every demonstration's output


class Findings(NamedTuple):
    candidates: list[list[tuple[Grid, float]]]  # for each test input, the best grids and bits
    outcomes: list[Outcome]  # of the shortest program for each way of answering them all


class ProgramSearch(Settings):
    beam_width: Annotated[int, Field(ge=1, le=1000)]
    views: Annotated[int, Field(ge=1, le=100)]  # tried for each choice of background
    stages: Annotated[int, Field(ge=1, le=10)]
    lookups: bool = True
    without: tuple[Literal[tuple(FAMILIES)], ...] = ()  # type: ignore[valid-type]
    unused: tuple[str, ...] = ()  # No feature or crop with one of these in its name is tried.

    @field_validator("unused")
    @classmethod
    def _spares_what_every_search_reads(cls, unused: tuple[str, ...]) -> tuple[str, ...]:
        for words in unused:
            if any(words in name for name in (*ROLES, WHOLE)):
                raise ValueError(f"'{words}' rules out a feature that every search reads")
        return unused

    def offered(self, name: str) -> bool:
        return not any(words in name for words in self.unused)

    def findings(self, task: Task, seed: int, room: int) -> Findings:
        """Searches, and runs what it finds on the test inputs."""
        pairs: Any = task.demonstrations
        return findings_of(self(pairs, seed), task, room)

    def __call__(self, pairs: Pairs, seed: int) -> list[Program]:
        """The best programs, best first. There are none if no view gives the outputs' sizes.

        Of many pairs, those that the best program gets wrong take the place of others.
        """
        chosen, others = [*pairs[:MAX_PAIRS]], iter(pairs[MAX_PAIRS:])
        programs = self._fitted(chosen, seed)
        for _ in range(_ROUNDS - 1):
            missed = [*itertools.islice(_mistakes(programs, others), _MISSED_PER_ROUND)]
            if missed:
                chosen = [*missed, *chosen][:MAX_PAIRS]
                programs = self._fitted(chosen, seed)
        return programs

    def _fitted(self, pairs: Pairs, seed: int) -> list[Program]:
        rng = np.random.default_rng(seed)
        programs: list[Program] = []
        tried = [
            likely_views(pairs, background, self.offered)[: self.views]
            for background in likely_backgrounds([grid for grid, _ in pairs])
        ]
        for alike in filter(None, itertools.chain(*itertools.zip_longest(*tried))):
            view, least = next(iter(alike)), min(alike.values())
            best = min((program.bits for program in programs), default=_MOST_BITS)
            viewed: Any = [view(grid) for grid, _ in pairs]
            start = Program(least, view, ())
            for program in self._extended(start, pairs, viewed, best + 10, rng):
                programs += [
                    program._replace(view=other, bits=program.bits + bits - least)
                    for other, bits in alike.items()
                ]
        return sorted(dict.fromkeys(programs), key=lambda program: program.bits)[:MAX_PROGRAMS]

    def _extended(
        self,
        start: Program,
        pairs: Pairs,
        viewed: Sequence[tuple[Grid, Features]],
        bound: float,
        rng: np.random.Generator,
    ) -> Iterator[Program]:
        """With one more stage, or several. `viewed` is what `start` makes of each input."""
        if start.bits > bound:
            return
        families = [name for name in FAMILIES if name not in self.without]
        each, bits = zip(
            *(
                describe(now, start.view.background_of(grid), given, families)
                for (grid, _), (now, given) in zip(pairs, viewed, strict=True)
            ),
            strict=True,
        )
        offered = {name: cost for name, cost in bits[0].items() if self.offered(name)}
        evidence = Evidence(each, offered, [output for _, output in pairs], self.lookups)
        drafts = beam_search(evidence, self.beam_width, bound - start.bits)

        def program(draft: Draft, bits: float) -> Program:
            stages = (*start.stages, draft.named(evidence))
            return Program(round(start.bits + bits, 2), start.view, stages)

        best = drafts[0].bits
        for draft in drafts[:_DRAFTS]:
            for variant in (draft, *itertools.islice(variants(evidence, draft, rng), _SAMPLES)):
                best = min(best, variant.bits)
                yield program(variant, variant.bits)

        bound = min(bound, start.bits + best + 10)
        if len(start.stages) + 1 < self.stages and bound > _SHORT + 10:
            openings = [d for d in drafts if 0 < len(d.rules) <= 2 and d.errors]
            for draft in sorted(openings, key=lambda d: d.bits + d.length)[:1]:
                after = [
                    (painted(draft.named(evidence), own), given | {"earlier colour": now})
                    for own, (now, given) in zip(each, viewed, strict=True)
                ]
                yield from self._extended(
                    program(draft, draft.length + 4), pairs, after, bound, rng
                )


def findings_of(programs: Sequence[Program], task: Task, room: int) -> Findings:
    """An answer with a side over `room` counts as none."""

    def run(program: Program, grid: Grid) -> Grid | None:
        return None if (made := program(grid)) is None or max(made.shape) > room else made

    # Input by input, since the programs share the features of the grid that they last saw.
    made: Any = [[run(program, pair.input) for program in programs] for pair in task.tests]
    outcomes, pairs = dict[tuple, Outcome](), cast(Pairs, task.demonstrations)
    for place, program in enumerate(programs):
        grids = [own[place] for own in made]
        if all(x is not None for x in grids) and (key := (*map(grid_key, grids),)) not in outcomes:
            outcomes[key] = Outcome(program, grids, not any(_mistakes([program], iter(pairs))))
    return Findings([_ranked(programs, own)[:_CANDIDATES] for own in made], [*outcomes.values()])


def _ranked(programs: Sequence[Program], made: Sequence[Grid | None]) -> list[tuple[Grid, float]]:
    """The different grids that the programs made of one input, best first, each with its bits."""
    found: dict[tuple, Grid] = {}
    votes: dict[tuple, float] = defaultdict(float)
    for program, result in zip(programs, made, strict=True):
        if result is not None:
            key = grid_key(result)
            found[key], votes[key] = result, votes[key] + 2 ** (-program.bits / 2)
    return [
        (found[key], -2 * np.log2(votes[key])) for key in sorted(votes, key=votes.__getitem__)[::-1]
    ]


def _mistakes(
    programs: Sequence[Program], pairs: Iterator[tuple[Grid, Grid]]
) -> Iterator[tuple[Grid, Grid]]:
    for grid, output in pairs if programs else ():
        if (made := programs[0](grid)) is None or not np.array_equal(made, output):
            yield grid, output
