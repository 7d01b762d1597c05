"""A vote among programs, and painters that each learn one task from its demonstrations. Not RL."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from arcbase.agents.interface import Fraction
from arcbase.agents.solver import Solver
from arcbase.envs.arc_rules.features.rules import Program
from arcbase.envs.arc_rules.features.views import View
from arcbase.envs.arc_rules.programs import in_words
from arcbase.envs.cores import on_own_core
from arcbase.envs.errors import InputError
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Task, grid_key
from arcbase.envs.tasks.numpy_grids import Grid
from arcbase.solvers.members import NetworkMember, PolicyMember, RulesMember
from arcbase.solvers.panel import Panel, trained_panel
from arcbase.solvers.programs.search import Findings, ProgramSearch
from arcbase.solvers.search import check_plain_tasks


@dataclass(frozen=True, kw_only=True)
class Vote(Solver):
    rules: RulesMember
    networks: Annotated[tuple[NetworkMember, ...], Field(max_length=32)]
    left_out: Annotated[int, Field(ge=0, le=32)]  # extra copies of each member
    mistake_factor: Fraction
    painter_weight: NonNegativeFloat = 1.0  # 0 leaves the vote to the programs and the policy

    programs: ProgramSearch | None = None
    even_bits: NonNegativeFloat = 0.0  # A program of this length weighs as much as all painters.
    max_painted_side: Literal[6, 10, 15, 21, 30] = 30  # Larger tasks are left to the programs.

    policy_steps: Annotated[int, Field(ge=0, le=1000)] = 0  # per update
    policy_learning_rate: NonNegativeFloat = 0.0
    policy_weight: NonNegativeFloat = 0.0  # shared by its votes through the eight symmetries

    @property
    def uses_network(self) -> bool:
        return self.policy_steps > 0

    @property
    def members(self) -> tuple[RulesMember | NetworkMember, ...]:
        return self.rules, *self.networks

    @property
    def policy(self) -> PolicyMember:
        return PolicyMember(self.network, self.policy_steps, self.policy_learning_rate)

    def describe(self) -> dict[str, Any]:
        return {"hand_made_features": True}

    def check(self) -> None:
        check_plain_tasks(self.env, "agent=vote")
        if bool(self.programs) != bool(self.even_bits):
            raise InputError("agent.programs and an agent.even_bits over 0 need each other.")
        if self.max_painted_side < 30 and not self.programs:
            raise InputError("agent.max_painted_side leaves tasks to agent.programs: set those.")
        if not self.painter_weight and not self.policy_steps:
            raise InputError("agent.painter_weight=0 is for experiment=heldout_with_policy.")
        if any(own := (self.policy_steps, self.policy_learning_rate, self.policy_weight)):
            if not all(own):
                raise InputError(
                    "agent.policy_steps, policy_learning_rate and policy_weight must all be over 0."
                )
            self.policy.check()

    def __call__(self, task: Task, seed: int) -> list[Attempt]:
        return self.attempts(task, self.search(task, seed), self.train(task, seed))

    def room(self, task: Task) -> int:
        """The largest side of an answer."""
        return max(task.side, self.env.answer_side or 1)

    def search(self, task: Task, seed: int) -> Findings:
        if self.programs is None:
            return Findings([[] for _ in task.tests], [])
        return on_own_core(self.programs.findings, task, seed, self.room(task))

    def train(self, task: Task, seed: int) -> Panel | None:
        if task.side > self.max_painted_side:
            return None
        # Copies that agree, make no mistake and have the weight 1 give their grid a share of 1.
        copies = [(member, copy) for member in self.members for copy in range(1 + self.left_out)]
        entries: list[Any] = [(*each, self.painter_weight / len(copies)) for each in copies]
        entries.append((self.policy, 0, self.policy_weight / len(copies)))
        entries = [entry for entry in entries if entry[-1] > 0]
        sizes = self.room(task), self.max_painted_side
        return trained_panel(entries, task, seed, self.num_updates, self.mistake_factor, *sizes)

    def attempts(self, task: Task, found: Findings, panel: Panel | None) -> list[Attempt]:
        """One `fits` if a program or the panel gives its grids and every demonstration's output."""
        painted = [panel.candidates(pair.input) if panel else [] for pair in task.tests]
        ranked = [
            self.ranked(made, own, pair.input)
            for made, own, pair in zip(found.candidates, painted, task.tests, strict=True)
        ]

        @cache
        def panel_fits() -> bool:
            return panel is not None and all(
                np.array_equal(panel.candidates(grid)[0][0], output)  # type: ignore[arg-type]
                for grid, output in task.demonstrations
            )

        def attempt(rank: int) -> Attempt:
            grids = [own[min(rank, len(own) - 1)] for own in ranked]
            alike = (each for each in found.outcomes if _same(each.grids, grids))
            program, _, fits = next(alike, (None, None, False))
            if panel and not fits and _same([own[0][0] for own in painted], grids):
                fits = panel_fits()
            return Attempt(grids, program and _in_words(program), fits)

        return [attempt(0), attempt(1)]

    def ranked(
        self, made: Sequence[tuple[Grid, float]], painted: Sequence[tuple[Grid, float]], given: Grid
    ) -> list[Grid]:
        """One input's candidates, from programs with their bits and painters with their shares.

        Equal grids add their weights. The input itself comes last.
        """
        weighted: list[tuple[Grid, float]] = []
        if made:
            grids, bits = [grid for grid, _ in made], np.array([bits for _, bits in made])
            trust = 2 ** ((self.even_bits - bits.min()) / 16).clip(-20, 20)
            chances = np.exp((bits.min() - bits) / 4)
            weighted += zip(grids, trust * chances / chances.sum(), strict=True)
        weighted += [(grid, share**0.5) for grid, share in [*painted, (given, 0.0)]]

        def score(grid: Grid) -> float:
            return sum(weight for other, weight in weighted if np.array_equal(grid, other))

        different = {grid_key(grid): grid for grid, _ in weighted}
        return sorted(different.values(), key=score, reverse=True)


def _in_words(program: Program) -> list[str]:
    lines = in_words(program)
    for rules in program.stages[1:]:
        lines += ["then read the grid as it now is", *in_words(Program(0, View(0), (rules,)))]
    return lines


def _same(grids: Sequence[Grid], others: Sequence[Grid]) -> bool:
    return all(map(np.array_equal, grids, others))
