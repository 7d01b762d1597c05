"""What each ingredient of experiment=heldout adds, on the development half of Mini-ARC.

Members learn apart from each other, so one training serves every row: a row only changes their
weights in the vote.
"""

import argparse
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from measuring import write_rows

from arcbase.agents.vote import Vote
from arcbase.experiment.commands.shared import command
from arcbase.experiment.composition import load_config
from arcbase.experiment.evaluation import Scoreboard
from arcbase.experiment.heldout import score_test_pairs
from arcbase.experiment.provenance import provenance
from arcbase.experiment.run import run
from arcbase.experiment.run_folder import RunFolder
from arcbase.experiment.setup import prepare
from arcbase.experiment.snapshots import load_params

PRESET = "experiment=heldout env.scenario.name=Mini-dev arch.num_seeds=3 logger.wandb.mode=disabled"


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


def ablate(path: str) -> list[dict[str, Any]]:
    folder = RunFolder.existing(path)
    setup = prepare(folder.config())
    assert isinstance(setup.agent, Vote)
    rows = []
    for seed, params in zip(setup.config.arch.seeds, load_params(setup, folder)[1], strict=True):
        for name, weights in variants(setup.agent, params["weights"]):
            board, changed = Scoreboard(setup.eval_env), params | {"weights": weights}
            score_test_pairs(setup, {seed: changed}, {seed: board}, folder.training_pairs(), None)
            rows.append({"variant": name, "seed": seed, **board.test_means()})
            print(*rows[-1].values(), flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run-dir", help="keep the run here, or resume it")
    with tempfile.TemporaryDirectory() as scratch, command():
        path = parser.parse_args().run_dir or scratch
        run(load_config([*PRESET.split(), f"run_dir='{path}'"]))
        facts = {key: provenance()[key] for key in ("git_commit", "hardware")}
        write_rows("ablation", [row | facts for row in ablate(path)])


if __name__ == "__main__":
    main()
