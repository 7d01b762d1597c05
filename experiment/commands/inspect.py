"""arcbase-inspect RUN [overrides]: one page on how a saved policy plays each pair."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arcbase.agents.q_learning import QLearner
from arcbase.analysis import inspection
from arcbase.analysis.inspection import ACTION_VALUES, PROBABILITIES, Scale, Step
from arcbase.envs.arc.operations import Op
from arcbase.envs.arc.text import action_words, operation_words
from arcbase.envs.spaces import BoxSpace, GridSpace, MaskSpace
from arcbase.experiment.commands.arguments import (
    output_path,
    refuse_scoring_keys,
    saved_policy_parser,
)
from arcbase.experiment.errors import explained_memory
from arcbase.experiment.evaluation.outputs import along, has_outputs
from arcbase.experiment.evaluation.replays import Place, play_pairs
from arcbase.experiment.launch.drawn import all_places, answer_replays, plays_pairs
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import LESS_MEMORY, load_policy, one_seed
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.answers import answer_log
from arcbase.experiment.storage.outputs import INSPECTION, check_outputs, writing

_LIKELIEST = 5
_REASONS = {
    "greedy": "The action taken is not the likeliest, since a greedy policy chooses in stages: the "
    "likeliest kind of action, summed over its cells, and then the best of that kind.",
    "sample": "The action taken is not the likeliest, since it was sampled.",
}


def main(argv: list[str] | None = None) -> None:
    parser = saved_policy_parser("Write one page that steps through a saved policy's episodes.")
    parser.add_argument("--seed", type=int, help="which of the run's seeds (default: the first)")
    parser.add_argument("--out", type=output_path, metavar="FILE", help="default: RUN/inspect.html")
    args = parser.parse_intermixed_args(argv)
    with command(), explained_memory(LESS_MEMORY):
        refuse_scoring_keys(args.overrides)
        folder, setup, step, by_seed = load_policy(args.run, args.overrides, args.checkpoint)
        seed, by_pair = one_seed(by_seed, args.seed), plays_pairs(setup)
        out, policy = args.out or folder.path / "inspect.html", setup.config.evaluation.policy
        check_outputs([(out, INSPECTION)])

        answer = "shown" if setup.data["answer_shown"] else "hidden"
        about = f"Seed {seed}, after {step:,} steps, with evaluation.policy={policy}. "
        about += f"The answer was {answer}. "
        scale = ACTION_VALUES if isinstance(setup.agent, QLearner) else PROBABILITIES
        if by_pair:
            entries = [*_entries(setup, by_seed[seed], seed, scale)]
            about += "Values are on the agent's scale."
        else:
            log = None if args.overrides else answer_log(folder.path, writes=False)
            replays = answer_replays(setup, setup.scored.tasks, by_seed[seed], seed, log)
            entries = [*map(inspection.program_entry, replays)]
            about += "The operations are hand-made. Dots mark the layer." * setup.env.whole_tasks
        with writing(out):
            given = folder.path.name, about, scale, _REASONS[policy], entries
            out.write_text(inspection.inspection_page(*given), "utf-8", "backslashreplace")
        console.say(str(out))


def _entries(setup: Setup, params: Any, seed: int, scale: Scale) -> Iterator[dict[str, Any]]:
    places = all_places(setup)
    for place, (actions, replay) in zip(places, play_pairs(params, seed, places), strict=True):
        own = place.evaluator.params_for(params, place.task.name)
        yield inspection.entry(replay, _steps(own, place, actions), scale)


def _steps(params: Any, place: Place, actions: Any) -> Iterator[Step]:
    evaluator = place.evaluator
    space: Any = evaluator.env.unwrapped.action_space(evaluator.env_params)
    if not (
        has_outputs(evaluator.agent) and isinstance(evaluator.agent.spec.action_space, GridSpace)
    ):
        yield from (Step(action_words(space, action)) for action in actions)
        return
    on_cells = ~np.isin(space.operations, (Op.SUBMIT, Op.COPY_INPUT))
    values, count = isinstance(evaluator.agent, QLearner), len(on_cells)
    joint = {BoxSpace: ", from", MaskSpace: ", with"}.get(type(space), ",")

    def named(cell: int, index: int) -> str:
        at = "{} row {}, column {}".format(joint, *divmod(cell, space.canvas))
        return operation_words(space.names[index]) + at * bool(on_cells[index])

    found = along(evaluator, params, place.episode_index, actions)
    for action, (table, value) in zip(actions, found, strict=True):
        allowed = np.flatnonzero(table > (-1e8 if values else 5e-4))
        taken = _entry_of(space, action, table)
        best = sorted({*allowed[np.argsort(-table.flat[allowed])[:_LIKELIEST]], taken})
        best.sort(key=lambda i: (-table.flat[i], i != taken))
        likeliest = [
            (named(*divmod(i, count)), float(table.flat[i]), bool(i == taken)) for i in best
        ]
        heat = table.max(-1, where=on_cells, initial=-1e8) if values else table @ on_cells
        yield Step(
            action_words(space, action), float(value), (*likeliest,), heat.reshape(space.canvas, -1)
        )


def _entry_of(space: Any, action: Any, table: np.ndarray) -> int:
    """Its place in the table. That of a mask is the best of its cells."""
    index = space.operations.index(action["operation"])
    if isinstance(space, MaskSpace):
        cell = np.where(action["selection"].ravel(), table[:, index], -1).argmax()
    else:
        cell = int(action[space.coordinates[0]]) * space.canvas + int(action[space.coordinates[1]])
    return int(cell * table.shape[1] + index)
