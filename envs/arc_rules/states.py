"""An episode under way, as people read it. Each state is one episode's `State`, as NumPy arrays."""

from typing import Any

from arcbase.envs.arc_rules import programs
from arcbase.envs.arc_rules.environment import RulesEnv, Situation
from arcbase.envs.arc_rules.features.rules import Condition, Program, Rule
from arcbase.envs.arc_rules.programs import Phase
from arcbase.envs.tasks.files import Pair


def action_names(env: RulesEnv, state: Any) -> list[str]:
    """In the words of programs. An action that the mask rules out has an empty name."""
    offers, phase = env.params.problems[state.problem].offers, Situation(*state.situation).phase
    sheet, inputs = offers[state.view].sheet, [pair.input for pair in env.pairs_of(state.problem)]

    def name(action: int, choice: int) -> str:
        if phase == Phase.VIEW:
            lines = programs.in_words(Program(0, offers[choice].sheet.view, ((),)))
            return "; ".join(lines) or "take the input"
        if action == 0:
            return "submit" if phase == Phase.SUBMIT else "stop"
        if phase == Phase.COLOURING:
            program = Program(0, sheet.view, ((Rule(sheet.colourings[choice], ()),),))
            return programs.in_words(program, inputs, env.families)[-1]
        condition = Condition(*sheet.conditions[choice // 2])._replace(holds=choice % 2 == 0)
        return f"where {programs.condition_words(condition)}"

    choices, allowed = state.candidates.choices.tolist(), state.candidates.allowed
    return [name(action, x) if allowed[action] else "" for action, x in enumerate(choices)]


def pairs_now(env: RulesEnv, state: Any) -> list[Pair]:
    """Each grid as the rules so far leave it, with its output if that is shown."""
    problem, pairs = env.params.problems[state.problem], env.pairs_of(state.problem)
    grids = [pair.input for pair in pairs]
    if state.steps:
        grids = programs.grids_of(problem.offers[state.view].sheet, state.colours)
    outputs = (None if i == problem.held_out else pair.output for i, pair in enumerate(pairs))
    return [*map(Pair, grids, outputs)]


def most_pairs(env: RulesEnv) -> int:
    return max(len(task.demonstrations + task.tests) for task in env.tasks)
