"""arcbase-report RUNS...: tables and learning curves, with the seeds pooled."""

import argparse
from pathlib import Path

from arcbase.analysis import comparison, formats
from arcbase.analysis.curves import save_comparison
from arcbase.envs import InputError
from arcbase.experiment.commands.arguments import local_path
from arcbase.experiment.launch.process import command
from arcbase.experiment.storage.collecting import collect

_NOTHING = "There is no finished run to report."


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Compare runs, grouped by the keys that differ.")
    parser.add_argument(
        "runs", nargs="+", type=local_path, help="run folders, or folders that hold some"
    )
    parser.add_argument(
        "--metric", help="by default test_accuracy, task_accuracy or episode_return"
    )
    parser.add_argument(
        "--out",
        type=local_path,
        metavar="FOLDER",
        help="write Markdown, LaTeX, HTML, CSV and curves",
    )
    args = parser.parse_intermixed_args(argv)
    with command():
        found, notes = collect(args.runs, args.metric)
        keys, others = comparison.differing_keys(found)
        notes += comparison.remarks(found, keys)
        if not (groups := [group for group in found if group.tasks]):
            raise InputError("\n".join([_NOTHING, *map(formats.one_line, notes)]))
        notes += [f"These keys differ too: {', '.join(others)}."] if others else []
        tables = {
            "scores": comparison.scores_table(groups, keys),
            "differences": comparison.differences_table(groups, keys),
        }
        tables = {name: table for name, table in tables.items() if table.lines}
        print(formats.as_markdown([*tables.values()], notes), end="")
        if args.out:
            tables["tasks"] = comparison.tasks_table(groups, keys)
            try:
                _write(args.out, tables, notes)
                save_comparison(groups, keys, args.out / "curves.png")
            except OSError as error:
                raise InputError(f"Cannot write in {args.out}: {error.strerror}.") from None


def _write(folder: Path, tables: dict[str, formats.Table], notes: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "differences.csv").unlink(missing_ok=True)  # An earlier report may have had one.
    writers = {"md": formats.as_markdown, "tex": formats.as_latex, "html": formats.as_html}
    for suffix, write in writers.items():
        (folder / f"report.{suffix}").write_text(write([*tables.values()], notes), "utf-8")
    for name, table in tables.items():
        text = formats.as_csv(table)
        (folder / f"{name}.csv").write_text(text, "utf-8", "backslashreplace", newline="")
