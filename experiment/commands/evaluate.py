"""arcbase-evaluate RUN [overrides]: score a saved policy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Column, Table

from arcbase.envs import InputError
from arcbase.experiment.evaluation.episodes import Episodes, Scoreboard, combine_seeds, play
from arcbase.experiment.evaluation.heldout import score_test_pairs
from arcbase.experiment.evaluation.saved_policy import load_policy, saved_policy_parser
from arcbase.experiment.launch.process import command
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.run_folder import FORMAT_VERSION

_TASK_COLUMNS = ("test_accuracy", "accuracy", "episode_return", "episode_length")


def main(argv: list[str] | None = None) -> None:
    parser = saved_policy_parser("Score a saved policy, per task and overall.")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the scores")
    parser.add_argument("--npz", type=Path, metavar="FILE", help="write every step, for offline RL")
    parser.add_argument(
        "--answers", type=Path, metavar="FOLDER", help="write submission.json and gallery.html"
    )
    args = parser.parse_intermixed_args(argv)
    with command():
        for path in filter(None, (args.json, args.npz)):
            if path.is_dir() or not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: give a file in a folder that exists.")
        if args.answers and not args.answers.is_dir():
            raise InputError(f"--answers needs a folder that exists, and {args.answers} is none.")
        folder, setup, step, params = load_policy(args)
        names = np.array(setup.eval_env.episode_names())
        boards, episodes = {seed: Scoreboard(setup.eval_env) for seed in params}, []
        for seed, board in boards.items():
            for batch in play(setup, params[seed], seed):
                board.add(batch)
                if args.npz:
                    episodes += [_steps(batch, i, names, seed) for i in range(len(batch.case))]

        facts = {"format_version": FORMAT_VERSION, "step": step, **setup.describe()}
        tests = score_test_pairs(setup, params, boards, folder.training_pairs(), args.answers)
        scores = facts | tests | combine_seeds(boards)
        _show_tasks(scores["per_task"])
        console.show_summary(scores)
        if args.json:
            args.json.write_text(json.dumps(scores, indent=2) + "\n")
        if args.npz:
            arrays = {key: np.concatenate([each[key] for each in episodes]) for key in episodes[0]}
            contents: dict[str, Any] = arrays | {k: v for k, v in facts.items() if np.isscalar(v)}
            with args.npz.open("wb") as file:
                np.savez_compressed(file, **contents)


def _steps(batch: Episodes, index: int, names: np.ndarray, seed: int) -> dict[str, Any]:
    """One episode, as arrays to join end to end with those of the others."""
    length = int(batch.metrics["episode_length"][index])
    last, truncated = np.arange(length) == length - 1, batch.metrics["was_truncated"][index]

    def named(name: str, values: Any, start: int = 0) -> dict[str, np.ndarray]:
        parts = (
            {f"_{k}": v for k, v in values.items()} if isinstance(values, dict) else {"": values}
        )
        return {name + k: v[index, start : start + length].copy() for k, v in parts.items()}

    return {
        **named("observations", batch.observation),
        **named("next_observations", batch.observation, 1),
        **named("action", batch.action),
        **named("rewards", batch.reward),
        "terminated": last & ~truncated,
        "truncated": last & truncated,
        "episode_length": [length],
        "episode_task": [str(names[batch.case[index]])],
        "episode_seed": [seed],
    }


def _show_tasks(per_task: dict[str, dict[str, Any]]) -> None:
    columns = [name for name in _TASK_COLUMNS if name in next(iter(per_task.values()))]
    table = Table(Column("task", overflow="fold"), *(Column(c, justify="right") for c in columns))
    for task, scores in per_task.items():
        table.add_row(task, *(console.number(scores[name]) for name in columns))
    console.say(table)
