"""arcbase-report RUNS...: tables and figures, with the seeds pooled."""

import argparse

from arcbase.analysis.figures import COLUMN
from arcbase.envs import InputError
from arcbase.experiment.api.reporting import report
from arcbase.experiment.commands.arguments import local_path, output_path
from arcbase.experiment.launch.process import command


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Compare runs, grouped by the keys that differ.")
    add = parser.add_argument
    add("runs", nargs="+", type=local_path, help="run folders, or folders that hold some")
    add(
        "--metric",
        action="append",
        default=[],
        help="by default test_accuracy, task_accuracy or episode_return; may be repeated",
    )
    add(
        "--label",
        action="append",
        default=[],
        nargs=2,
        metavar=("KEY=VALUE", "NAME"),
        help="name the runs that have these settings; the labels' order is the report's",
    )
    add("--baseline", help="the label or KEY=VALUE to subtract (default: the first group)")
    add("--where", metavar="KEY=VALUE", help="keep the runs with these settings only")
    add("--rows", metavar="KEY", help="of the paper's table: a setting, or label")
    add("--columns", metavar="KEY", help="of the paper's table: a setting, or benchmark (default)")
    add("--best-on", metavar="SET", help="keep each row's best setting on this evaluation set")
    add("--out", type=output_path, metavar="FOLDER", help="write the tables and the figures")
    add("--x", help="the curves' axis: steps (default), seconds, or a setting")
    add("--width", type=float, help=f"of the figures, in inches (default {COLUMN})")
    args = parser.parse_intermixed_args(argv)
    with command():
        drawing = {key: x for key in ("x", "width") if (x := getattr(args, key)) is not None}
        if drawing and not args.out:
            raise InputError("--x and --width are for the figures, which only --out writes.")
        if len(labels := dict(args.label)) < len(args.label):
            raise InputError("Two of the labels are for the same settings.")
        choices = {key: getattr(args, key) for key in ("where", "rows", "columns", "best_on")}
        found = report(args.runs, args.metric, labels, args.baseline, **choices)
        if args.out:
            found.save(args.out, **drawing)
        print(found, end="")
