"""What `replay`, `inspect` and notebooks draw of a saved run: its episodes, or else its answers."""

from collections.abc import Iterator, Sequence

from arcbase.agents.interface import Params
from arcbase.envs import InputError
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.program_replays import ProgramReplay, answer_replay
from arcbase.experiment.evaluation.replays import Place, places_of
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.storage.answers import Log


def plays_pairs(setup: Setup) -> bool:
    if not setup.scored.tasks:
        raise InputError("Only ARC episodes can be drawn.")
    return bool(setup.evaluator and setup.evaluator.env.unwrapped.replayable)


def all_places(setup: Setup) -> list[Place]:
    """Where each demonstration is played, and with the answer hidden each test pair."""
    found = places_of(setup.evaluator, setup.scored.tasks)
    for task in setup.scored.tasks if setup.solver else ():
        player, first = setup.solver.player(task), len(task.demonstrations)
        found += [Place(player, pair, task, pair) for pair in range(first, first + len(task.tests))]
    return found


def answer_replays(
    setup: Setup, tasks: Sequence[Task], params: Params, seed: int, log: Log | None
) -> Iterator[ProgramReplay]:
    """Each task's first attempt, step by step if it has a program that can be run."""
    answers = setup.answers(tasks, params, seed, log=log)
    for task in tasks:
        for best in answers[task.name].attempts[:1]:
            if replay := setup.solver.replay(task, best):
                yield replay
            elif task.tests:
                yield answer_replay(task, best)
