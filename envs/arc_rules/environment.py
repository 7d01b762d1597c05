"""An episode picks a view, and then a colouring and conditions for each rule.

    view → colouring → condition → condition → colouring → ... → submit

A rule is painted as soon as it spoils no cell, or when the policy stops it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.lax import population_count

from arcbase.envs.arc_rules import candidates, programs
from arcbase.envs.arc_rules.candidates import Candidates, Cells, count, differ, side, union
from arcbase.envs.arc_rules.dropout import Dropout
from arcbase.envs.arc_rules.features.rules import Condition, Program, Rule
from arcbase.envs.arc_rules.programs import Phase
from arcbase.envs.arc_rules.replays import replay_of
from arcbase.envs.arc_rules.sheets import MAX_VIEWS, NONE
from arcbase.envs.arc_rules.table import Counts, RuleParams, RuleTable
from arcbase.envs.cores import on_own_core
from arcbase.envs.interface import TimeStep
from arcbase.envs.rows import one_by_one
from arcbase.envs.spaces import ArraySpace, DictSpace, Discrete
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import MAX_SIDE, Pair, Task
from arcbase.envs.tasks.program_replays import ProgramReplay
from arcbase.envs.whole_tasks import Outcome, RewardFunction, WholeTaskEnv

MAX_CONDITIONS = 4  # of a rule


class Situation(NamedTuple):
    """The counts that all of a step's candidates share."""

    phase: Any
    steps_left: Any
    num_rules: Any
    num_conditions: Any  # of the rule so far
    num_shown: Any
    num_tests: Any
    cells: Any  # of the shown demonstrations
    test_cells: Any
    wrong: Any
    pairs_wrong: Any
    mended: Any  # These are of the rule so far; between rules, they are the most that one could do.
    spoiled: Any
    changed: Any
    test_changed: Any


class Pay(NamedTuple):
    """An exact answer earns 1, on submitting. This is the rest, as `reward.function` gets it."""

    progress_reward: float  # on the held-out demonstration, from 0 to 1
    shown_progress_reward: float
    step_reward: float


class State(struct.PyTreeNode):
    """It has room for W words, K candidates and T steps."""

    problem: Array
    dropout: Dropout
    view: Array
    colouring: Array  # of the rule so far
    where: Array  # u32[W], where its conditions hold
    colours: Array  # u32[W, 4]
    steps: Array
    situation: Array  # u16[Situation]
    candidates: Candidates
    program: Array  # i32[T, 2]: the phase and the choice of each step, but of none that stops
    history: Array  # u16[T, Counts + Situation]
    first_wrong: Array  # i32[2], in the view: of the cells that are paid for, and of the shown ones
    wrong: Array  # i32[2]


@dataclass(frozen=True)
class RulesEnv(WholeTaskEnv):
    """Unless it `pays_for_held_out`, the shown demonstrations take the held-out one's place."""

    num_candidates: int
    max_episode_steps: int
    pay: Pay
    reward_function: RewardFunction
    pays_for_held_out: bool
    dropout: tuple[float, float]  # its highest rate, and the chance of hiding every lookup table
    tasks: tuple[Task, ...] = field(compare=False)
    names: tuple[str, ...] = field(compare=False)  # of each problem's task
    params: RuleParams = field(compare=False)  # only to put attempts into words
    families: tuple[str, ...] = field(compare=False)  # of features

    costly_step = True

    def reset(
        self, key: Array, params: RuleParams, episode_index: Array | None = None
    ) -> tuple[State, TimeStep]:
        """An episode has dropout unless a problem's index is given. See `sampled_episode`."""
        table, (key, dropout_key) = params.table, jax.random.split(key)
        if episode_index is None:
            episode_index = ~jax.random.randint(key, (), 0, len(table.sheet))
        problem, drops = jnp.maximum(episode_index, ~episode_index), episode_index < 0
        dropout = Dropout.drawn(dropout_key, *(drops * x for x in self.dropout))
        zero, size, limit = jnp.int32(0), self.num_candidates, self.max_episode_steps
        views = jnp.pad(table.views[problem].T, ((0, 0), (0, size - MAX_VIEWS)))
        views *= dropout.views(Counts(*views).alike > 0)
        num_shown = table.num_demonstrations[problem] - (table.held_out[problem] != NONE)
        blank = Situation(*[0] * len(Situation._fields))
        state = State(
            problem=jnp.int32(problem),
            dropout=dropout,
            view=zero,
            colouring=zero,
            where=jnp.zeros(len(table.places), jnp.uint32),
            colours=jnp.zeros((len(table.places), 4), jnp.uint32),
            steps=zero,
            situation=jnp.uint16(blank._replace(steps_left=limit, num_shown=num_shown)),
            candidates=Candidates(jnp.arange(size), views),
            program=jnp.full((limit, 2), NONE, jnp.int32),
            history=jnp.zeros((limit, len(Counts._fields + Situation._fields)), jnp.uint16),
            first_wrong=jnp.ones(2, jnp.int32),
            wrong=jnp.ones(2, jnp.int32),
        )
        return state, self._timestep(state, params, 0.0, False)

    def step(self, state: State, action: Array, params: RuleParams) -> tuple[State, TimeStep]:
        """An action that the mask rules out counts as action 0."""
        action = jnp.where(state.candidates.allowed[action], action, 0)
        submits = Situation(*state.situation).phase == Phase.SUBMIT
        after = one_by_one(self._advance)(state, action, params.table)
        before, now, pay = progress(state), progress(after), self.pay
        gain, (correct, fits) = now - before, after.wrong == 0
        reward = pay.progress_reward * gain[0] + pay.shown_progress_reward * gain[1]
        reward = jnp.where(submits, correct, reward + pay.step_reward)
        steps = state.steps + 1
        outcome = Outcome(reward, action, steps, before[1], now[1], fits, correct, submits)
        reward = self.reward_function(outcome, pay)
        return after, self._timestep(after, params, reward, submits)

    def _advance(self, state: State, action: Array, table: RuleTable) -> State:
        """Submitting changes nothing, so the last observation is that of the finished program."""
        submits = state.situation[0] == Phase.SUBMIT
        return _switch(
            jnp.int32(submits), [lambda: self._choose(state, action, table), lambda: state]
        )

    def _choose(self, state: State, action: Array, table: RuleTable) -> State:
        before, counts = Situation(*jnp.int32(state.situation)), state.candidates.counts[:, action]
        choice, chosen = state.candidates.choices[action], Counts(*jnp.int32(counts))
        picks_view, picks_colouring, picks_condition = (before.phase == x for x in range(3))
        view = jnp.where(picks_view, choice, state.view)
        colouring = jnp.where(picks_colouring, choice, state.colouring)

        sheet, words = table.sheet[state.problem, view], table.places
        rows = table.first_word[sheet] + jnp.minimum(words, table.num_words[sheet] - 1)
        live = jnp.where(words < table.num_words[sheet], table.words.live[rows], 0)
        holds = side(table.words.holds[rows, picks_condition * choice // 2], choice % 2)
        where = jnp.where(picks_condition, state.where & holds, live)

        # To pick a view is to paint its first colouring everywhere.
        stops, gives_up = chosen.stops == 1, (chosen.stops == 1) & picks_colouring
        num_conditions = before.num_conditions + picks_condition
        is_late = before.steps_left <= 2
        ends_rule = stops | (chosen.spoiled == 0) | (num_conditions == MAX_CONDITIONS) | is_late
        paints = picks_view | (ends_rule & ~gives_up)
        paint, painted = table.words.colours[rows, :, colouring], (where * paints)[:, None]
        colours = paint & painted | state.colours & ~painted

        pair, target = jnp.int32(table.words.pair[rows]), table.words.target[rows]
        held_out = live * (pair == table.held_out[state.problem])
        shown = live * (pair < table.num_demonstrations[state.problem]) & ~held_out
        bit = jnp.uint32(1) << jnp.uint32(pair)
        cells = Cells(bit, shown, live & ~shown, target & shown[:, None], colours, paint, where)  # type: ignore[arg-type]
        wrong = shown & differ(colours, cells.target)

        # The held-out output is read here alone.
        paid = held_out if self.pays_for_held_out else shown
        errors = jnp.stack([count(paid & differ(colours, target)), count(wrong)])

        phase = jnp.where(paints, Phase.COLOURING, Phase.CONDITION)
        phase = jnp.where(gives_up | is_late | (errors[1] == 0), Phase.SUBMIT, phase)
        num_cells, test_cells = count(shown), count(cells.tests)
        most = jnp.stack([errors[1], num_cells - errors[1], num_cells, test_cells])
        so_far = jnp.stack([chosen.mended, chosen.spoiled, chosen.changed, chosen.test_changed])
        situation = Situation(
            phase,
            before.steps_left - 1,
            before.num_rules + (paints & ~picks_view),
            num_conditions * ~paints,
            before.num_shown,
            population_count(union(cells.tests, bit)),
            num_cells,
            test_cells,
            errors[1],
            population_count(union(wrong, bit)),
            *jnp.where(phase == Phase.CONDITION, so_far, most),
        )
        offered, size = table.offered[state.problem, view], self.num_candidates
        following = (
            lambda: candidates.colourings(table, sheet, offered, cells, state.dropout, size),
            lambda: candidates.conditions(table, sheet, cells, state.dropout, size),
            lambda: _only_submitting(size),
        )
        step = jnp.where(stops, NONE, jnp.stack([before.phase, choice]))
        return state.replace(
            view=view,
            colouring=colouring,
            where=where,
            colours=colours,
            steps=state.steps + 1,
            situation=jnp.stack([*map(jnp.uint16, situation)]),
            candidates=_switch(phase - Phase.COLOURING, following),
            program=state.program.at[state.steps].set(step),
            history=state.history.at[state.steps].set(jnp.append(counts, state.situation)),
            first_wrong=jnp.where(picks_view, errors, state.first_wrong),
            wrong=errors,
        )

    def _timestep(self, state: State, params: RuleParams, reward: Any, ends: Any) -> TimeStep:
        observation, mask = self.observe(state, params)
        correct, fits = state.wrong == 0
        metrics = {"correct": correct, "fits": fits, "progress": progress(state)[0]}
        outcome = {"problem": state.problem, "program": state.program, "colours": state.colours}
        extras = {"episode_metrics": metrics, "outcome": outcome | {"metrics": metrics}}
        reward, discount = jnp.float32(reward), 1 - jnp.float32(ends)
        return TimeStep(observation, reward, discount, jnp.bool_(False), mask, extras)

    def observe(self, state: State, params: RuleParams) -> tuple[dict[str, Array], Array]:
        observation = {
            "candidates": state.candidates.counts,
            "history": state.history,
            "situation": state.situation,
        }
        return observation, state.candidates.allowed

    def observation_space(self, params: RuleParams) -> DictSpace:
        own, shared = len(Counts._fields), len(Situation._fields)
        shapes = {
            "candidates": (own, self.num_candidates),
            "history": (self.max_episode_steps, own + shared),
            "situation": (shared,),
        }
        spaces = (ArraySpace(shape, jnp.uint16, 0, 2**16 - 1) for shape in shapes.values())
        return DictSpace(tuple(zip(shapes, spaces, strict=True)))

    def action_space(self, params: RuleParams) -> Discrete:
        return Discrete(self.num_candidates)

    def episode_names(self) -> tuple[str, ...]:
        return self.names

    def sampled_episode(self, index: int) -> int:
        return ~index

    def pairs_of(self, problem: int) -> tuple[Pair, ...]:
        """The demonstrations of its task, and then the test inputs."""
        task = next(task for task in self.tasks if task.name == self.names[problem])
        return task.demonstrations + task.tests

    def action_names(self, state: Any) -> list[str]:
        """An action that the mask rules out has an empty name."""
        offers = self.params.problems[state.problem].offers
        sheet, phase = offers[state.view].sheet, Situation(*state.situation).phase
        inputs = [pair.input for pair in self.pairs_of(state.problem)]

        def name(action: int, choice: int) -> str:
            if phase == Phase.VIEW:
                lines = programs.in_words(Program(0, offers[choice].sheet.view, ((),)))
                return "; ".join(lines) or "take the input"
            if action == 0:
                return "submit" if phase == Phase.SUBMIT else "stop"
            if phase == Phase.COLOURING:
                program = Program(0, sheet.view, ((Rule(sheet.colourings[choice], ()),),))
                return programs.in_words(program, inputs, self.families)[-1]
            condition = Condition(*sheet.conditions[choice // 2])._replace(holds=choice % 2 == 0)
            return f"where {programs.condition_words(condition)}"

        choices, allowed = state.candidates.choices.tolist(), state.candidates.allowed
        return [name(action, x) if allowed[action] else "" for action, x in enumerate(choices)]

    def pairs_now(self, state: Any) -> list[Pair]:
        problem, pairs = self.params.problems[state.problem], self.pairs_of(state.problem)
        grids = [pair.input for pair in pairs]
        if state.steps:
            grids = programs.grids_of(problem.offers[state.view].sheet, state.colours)
        outputs = (None if i == problem.held_out else pair.output for i, pair in enumerate(pairs))
        return [*map(Pair, grids, outputs)]

    def most_pairs(self) -> int:
        return max(len(task.demonstrations + task.tests) for task in self.tasks)

    def attempt(self, outcome: Any) -> Attempt:
        problem = self.params.problems[outcome["problem"]]
        sheet = problem.offers[outcome["program"][0, 1]].sheet
        grids = programs.grids_of(sheet, outcome["colours"])[problem.num_demonstrations :]
        inputs = [pair.input for pair in self.pairs_of(outcome["problem"])]
        program = programs.program_of(problem, outcome["program"])
        words = programs.in_words(program, inputs, self.families)
        own, steps = float(outcome["metrics"]["progress"]), (outcome["program"][:, 0] >= 0).sum()
        fits = bool(outcome["metrics"]["fits"])
        return Attempt(grids, words, fits, metrics={"progress": own}, cost=(-own, int(steps)))

    def replay(self, task: Task, program: Sequence[str]) -> ProgramReplay:
        return on_own_core(replay_of, task, program, self.families)

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        return {"accuracy" if name == "correct" else name: x for name, x in means.items()}

    def describe(self) -> dict[str, Any]:
        own = {"answer_shown": False, "hand_made_features": True}
        return own | super().describe() | {"canvas": MAX_SIDE}


def progress(state: State) -> Array:
    """From 0 at the view to 1 at the outputs. The last few wrong cells count most."""
    return 1 - jnp.log1p(state.wrong) / jnp.log1p(jnp.maximum(state.first_wrong, 1))


def _switch[T](index: Array, branches: Sequence[Callable[[], T]]) -> T:
    """Under a GPU's `vmap`, `lax.switch` would copy the whole table for each environment."""
    if jax.default_backend() == "cpu":
        return jax.lax.switch(index, branches)
    return jax.tree.map(lambda *each: jax.lax.select_n(index, *each), *(x() for x in branches))


def _only_submitting(size: int) -> Candidates:
    counts = np.zeros((len(Counts._fields), size), np.uint16)
    counts[[*map(Counts._fields.index, ("alike", "agreeing", "stops"))], 0] = 1
    return Candidates(jnp.zeros(size, jnp.int32), jnp.asarray(counts))
