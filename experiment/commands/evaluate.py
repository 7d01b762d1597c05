"""arcbase-evaluate RUN [overrides]: score a saved policy."""

import json
from pathlib import Path

from arcbase.envs import InputError
from arcbase.experiment.commands.arguments import saved_policy_parser
from arcbase.experiment.evaluation.heldout import score_test_pairs
from arcbase.experiment.evaluation.scores import Scoreboard, combine_seeds
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import load_policy
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.episode_files import episode_arrays, write_episodes
from arcbase.experiment.storage.run_folder import FORMAT_VERSION, RunFolder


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
        folder, setup, step, params = load_policy(args.run, args.overrides, args.checkpoint)
        names = setup.evaluator.env.episode_names()
        boards, episodes = {seed: Scoreboard(setup.evaluator.env) for seed in params}, []
        for seed, board in boards.items():
            for batch in setup.evaluator.play(params[seed], seed):
                board.add(batch)
                if args.npz:
                    episodes += [
                        episode_arrays(batch, i, names, seed) for i in range(len(batch.reward))
                    ]

        facts = {"format_version": FORMAT_VERSION, "step": step, **setup.describe()}
        out = args.answers and RunFolder(args.answers)
        tests = score_test_pairs(setup.evaluator, params, boards, folder.training_pairs(), out)
        scores = facts | tests | combine_seeds(boards)
        console.show_tasks(scores["per_task"])
        console.show_summary(scores)
        if args.json:
            args.json.write_text(json.dumps(scores, indent=2) + "\n")
        if args.npz:
            write_episodes(args.npz, episodes, facts)
