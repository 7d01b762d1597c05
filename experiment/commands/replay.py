"""arcbase-replay RUN [overrides]: draw a saved policy's episodes."""

import re
from pathlib import Path

from arcbase.analysis.episodes import save_replay
from arcbase.envs import InputError
from arcbase.experiment.commands.arguments import saved_policy_parser
from arcbase.experiment.evaluation.replays import record_replays
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import load_policy
from arcbase.experiment.loggers import console


def main(argv: list[str] | None = None) -> None:
    parser = saved_policy_parser("Draw a saved policy's episodes, each as a PNG strip and a GIF.")
    parser.add_argument("--episodes", type=int, default=4, help="how many to draw (default 4)")
    parser.add_argument("--seed", type=int, help="which of the run's seeds (default: the first)")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: RUN/replays")
    args = parser.parse_intermixed_args(argv)
    with command():
        if args.episodes < 1:
            raise InputError("--episodes must be at least 1.")
        folder, setup, _, params = load_policy(args.run, args.overrides, args.checkpoint)
        seed = min(params) if args.seed is None else args.seed
        if seed not in params:
            raise InputError(f"The run has no seed {seed}; it has {list(params)}.")
        if not setup.evaluator.scenario:
            raise InputError("Only ARC episodes can be drawn.")
        out = args.out or folder.path / "replays"
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write in {out}: {error.strerror}.") from None

        # Every task's first pair, then every task's second, and so on.
        names = setup.evaluator.env.episode_names()
        order = sorted(range(len(names)), key=lambda i: i - names.index(names[i]))
        for index, replay in enumerate(
            record_replays(setup.evaluator, params[seed], seed, order[: args.episodes])
        ):
            words = re.sub(r"\W+", "_", replay.title)[-60:]
            for path in save_replay(replay, out, f"seed{seed}_{index + 1}_{words}"):
                console.say(str(path))
