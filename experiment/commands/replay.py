"""arcbase-replay RUN [overrides]: draw a saved policy's episodes."""

import re

from arcbase.analysis.episodes import save_replay
from arcbase.envs import InputError
from arcbase.envs.settings import key_of
from arcbase.experiment.commands.arguments import (
    local_path,
    make_folder,
    saved_policy_parser,
    writing,
)
from arcbase.experiment.errors import explained_memory, warn
from arcbase.experiment.evaluation.replays import record_replays
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import LESS_MEMORY, load_policy
from arcbase.experiment.loggers import console


def main(argv: list[str] | None = None) -> None:
    parser = saved_policy_parser("Draw a saved policy's episodes, each as a PNG strip and a GIF.")
    parser.add_argument("--episodes", type=int, help="how many to draw (default 4)")
    parser.add_argument("--seed", type=int, help="which of the run's seeds (default: the first)")
    parser.add_argument("--out", type=local_path, metavar="FOLDER", help="default: RUN/replays")
    args = parser.parse_intermixed_args(argv)
    with command(), explained_memory(LESS_MEMORY):
        if args.episodes is not None and args.episodes < 1:
            raise InputError("--episodes must be at least 1.")
        folder, setup, _, params = load_policy(args.run, args.overrides, args.checkpoint)
        seed = min(params) if args.seed is None else args.seed
        if seed not in params:
            raise InputError(f"The run has no seed {seed}; it has {list(params)}.")
        if not setup.evaluator.scenario:
            raise InputError("Only ARC episodes can be drawn.")
        out = args.out or folder.path / "replays"
        make_folder(out)
        sampling = setup.config.evaluation.policy == "sample"
        if sampling and "evaluation.episodes" in map(key_of, args.overrides):
            warn("evaluation.episodes has no effect: --episodes says how many to draw.")

        # Every task's first pair, then every task's second, and so on.
        names = setup.evaluator.env.episode_names()
        if (args.episodes or 0) > len(names):
            warn(f"--episodes draws each pair once at most, and there are {len(names)}.")
        order = sorted(range(len(names)), key=lambda i: i - names.index(names[i]))
        for index, replay in enumerate(
            record_replays(setup.evaluator, params[seed], seed, order[: args.episodes or 4])
        ):
            words = re.sub(r"\W+", "_", replay.title)[-60:]
            with writing(out):
                paths = save_replay(replay, out, f"seed{seed}_{index + 1}_{words}")
            console.say("\n".join(map(str, paths)))
