"""arcbase-evaluate RUN [overrides]: score a saved policy."""

import argparse
import json
from collections.abc import Collection
from contextlib import nullcontext

from arcbase.envs import InputError
from arcbase.experiment.commands.arguments import output_path, saved_policy_parser
from arcbase.experiment.errors import explained_memory, warn
from arcbase.experiment.evaluation.contamination import TrainedOn
from arcbase.experiment.evaluation.playback import recorded
from arcbase.experiment.evaluation.scores import Results
from arcbase.experiment.evaluation.summary import final_scores
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import LESS_MEMORY, load_policy
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.datasets import Dataset, Episode, settings_of, write_dataset
from arcbase.experiment.storage.episode_files import episode_arrays, write_episodes
from arcbase.experiment.storage.outputs import (
    ANSWERS,
    DATASET,
    EPISODES,
    SCORES,
    check_outputs,
    replacing,
    writing,
)
from arcbase.experiment.storage.run_folder import FORMAT_VERSION, RunFolder


def main(argv: list[str] | None = None) -> None:
    parser = saved_policy_parser("Score a saved policy, per task and overall.")
    parser.add_argument("--json", type=output_path, metavar="FILE", help="write the scores")
    parser.add_argument(
        "--dataset", type=output_path, metavar="FILE", help="write the episodes, for offline RL"
    )
    parser.add_argument(
        "--npz", type=output_path, metavar="FILE", help="write every observation, as plain arrays"
    )
    parser.add_argument(
        "--answers",
        type=output_path,
        metavar="FOLDER",
        help="write submission.json and gallery.html",
    )
    args = parser.parse_intermixed_args(argv)
    with command(), explained_memory(LESS_MEMORY):
        folder, setup, step, params = load_policy(
            args.run, args.overrides, args.checkpoint, with_sets=True
        )
        trained_on = TrainedOn.stored(folder)
        answers = _answer_files(setup, params) if args.answers else []
        _check(args, setup, answers)
        names = setup.evaluator.env.episode_names()
        by_seed, episodes = {seed: Results(setup.evaluator.env) for seed in params}, []
        bare = setup.evaluator.env.unwrapped
        kept: list[Episode] = []
        for seed, results in by_seed.items():
            for batch in setup.evaluator.play(params[seed], seed, bool(args.dataset or args.npz)):
                results.add(batch)
                if args.dataset:
                    kept.extend(recorded(bare, batch, f"seed {seed}"))
                if args.npz:
                    episodes += [
                        episode_arrays(batch, i, names, seed) for i in range(len(batch.reward))
                    ]

        facts = {"format_version": FORMAT_VERSION, "step": step, **setup.describe()}
        tasks = setup.scenarios.evaluation
        out = RunFolder(args.answers) if answers else None
        with replacing(out.path, ANSWERS, answers) if out else nullcontext():
            given = setup.evaluator, tasks, trained_on, params, by_seed
            scores = facts | final_scores(*given, out, folder.path.name)
        if setup.sets:
            scores["sets"] = {n: own.scores(trained_on, params) for n, own in setup.sets.items()}
        console.show_tasks(scores["per_task"])
        console.show_summary(scores)
        if args.json:
            with writing(args.json):
                args.json.write_text(json.dumps(scores, indent=2) + "\n")
        if args.dataset:
            with writing(args.dataset):
                write_dataset(args.dataset, Dataset(kept, settings_of(bare)))
        if args.npz:
            with writing(args.npz):
                write_episodes(args.npz, episodes, facts)


def _answer_files(setup: Setup, seeds: Collection[int]) -> list[str]:
    has_tests = any(task.tests for task in setup.scenarios.evaluation)
    if not has_tests or setup.describe()["answer_shown"]:
        warn("--answers has no effect: it needs ARC test inputs, with the answer hidden.")
        return []
    suffixes = [f"_seed{seed}" * (seed != min(seeds)) for seed in seeds]
    return [name for each in suffixes for name in (f"submission{each}.json", f"gallery{each}.html")]


def _check(args: argparse.Namespace, setup: Setup, answers: list[str]) -> None:
    if args.dataset and setup.evaluator.scenario and setup.config.env["wrappers"]:
        raise InputError("A data set of ARC is replayed without env.wrappers. Use --npz.")
    folder = RunFolder(args.answers).path if answers else None
    files = (args.json, SCORES), (args.dataset, DATASET), (args.npz, EPISODES)
    outputs = [(path, kind) for path, kind in files if path]
    check_outputs(outputs + [(folder / name, ANSWERS) for name in answers if folder], folder)
    for option, path in (("--json", args.json), ("--answers", folder)):
        if path:
            setup.check_apart_from_tasks(path.resolve(), option)
