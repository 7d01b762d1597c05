"""What each ingredient of experiment=heldout adds, on the development half of Mini-ARC.

Members learn apart from each other, so one training serves every row: a row only changes their
weights in the vote.
"""

import argparse
import tempfile
from collections.abc import Iterator

import numpy as np
from measuring import Row, origin, per_task_scores, write_rows

from arcbase.agents.solvers.vote import Vote
from arcbase.experiment.evaluation.contamination import TrainedOn
from arcbase.experiment.evaluation.heldout import AnswerKey, score_test_pairs
from arcbase.experiment.evaluation.scores import Scoreboard
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.run import run
from arcbase.experiment.launch.setup import prepare
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.snapshots import load_params

SETTINGS = "env.scenario.name=Mini-dev", "arch.num_seeds=3", "logger.wandb.mode=disabled"


def variants(agent: Vote, weights: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each row's name, and its weights f32[tasks, members, copies]."""
    names = ["rule lists"]
    names += [m.painter.__name__ + " with symmetries" * m.symmetries for m in agent.networks]
    places = np.arange(len(names))[:, None]
    yield "The whole vote", weights
    yield "Equal weights", np.ones_like(weights)
    yield "No left-out copies", weights * (np.arange(weights.shape[-1]) == 0)
    for place, name in enumerate(names):
        yield f"Without {name}", weights * (places != place)
    for place, name in enumerate(names):
        yield f"Only {name}", weights * (places == place)


def ablate(path: str) -> Iterator[Row]:
    folder = RunFolder.existing(path)
    setup = prepare(folder.config())
    assert isinstance(setup.parts.agent, Vote)
    key = AnswerKey(setup.scenarios.evaluation, TrainedOn.stored(folder))
    for seed, params in zip(
        setup.config.arch.seeds, load_params(setup.parts, folder)[1], strict=True
    ):
        for name, weights in variants(setup.parts.agent, params["weights"]):
            board, changed = Scoreboard(setup.evaluator.env), params | {"weights": weights}
            score_test_pairs(setup.evaluator, key, {seed: changed}, {seed: board}, None)
            yield {"variant": name, "seed": seed, **per_task_scores(board.test_scores)}


def with_search(vote: Row, search: Row) -> Iterator[Row]:
    """The most that search could add as a member: a task counts if either of the two has it."""
    for seed, tasks in vote["per_seed_and_task"].items():
        ours, theirs = per_task_scores(tasks), per_task_scores(search["per_seed_and_task"][seed])
        either = {name: [*map(max, ours[name], theirs[name])] for name in ours}
        yield {"variant": "Ceiling: the vote or search is right", "seed": int(seed), **either}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", metavar="FOLDER", help="keep the runs here, or resume them")
    with tempfile.TemporaryDirectory() as scratch, command():
        parent = parser.parse_args().keep or scratch
        vote, search = (
            run(load_config([f"experiment={name}", *SETTINGS, f"run_dir='{parent}/{name}'"]))
            for name in ("heldout", "heldout_search")
        )
        rows = [*ablate(f"{parent}/heldout"), *with_search(vote, search)]
        write_rows("ablation", [row | origin(vote) for row in rows])


if __name__ == "__main__":
    main()
