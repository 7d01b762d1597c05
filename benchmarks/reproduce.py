"""Runs a published table again, and says whether it agrees with the committed one.

Without --save nothing in results/ changes. Started again, it runs only what it still lacks.
"""

import argparse
import dataclasses
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import tables
from measuring import RESULTS, Row, read_rows
from publish.layout import grouped, table
from publish.score_tables import scores_of
from recipes import classic, comparisons, heldout, learning
from recipes.runs import OUT, Runs, Script

from arcbase.analysis import intervals


def _script(name: str) -> list[str]:
    return [sys.executable, "-m", name]


TABLES: dict[str, Runs | Script] = {
    **comparisons.TABLES,
    **heldout.TABLES,
    "ablation": Script("What each member adds to the vote", 15, _script("recipes.ablation")),
    **learning.TABLES,
    **classic.TABLES,
    "env_speed": Script(
        "Throughput beside JaxARC and ARCLE", 20, ["pixi", "run", "-e", "peers", "bench", "--save"]
    ),
    "time_to_solve": Script(
        "Seconds to learn, and the yardstick", 30, _script("speed.time_to_solve")
    ),
    "training_profile": Script("Where an update's time goes", 1, _script("speed.training_profile")),
    "scaling": Script("Ten times the environments, tasks or steps", 3, _script("speed.scaling")),
    "overheads": Script("The cost of logging and saving", 8, _script("speed.overheads")),
}


def listing() -> str:
    lines = []
    for name, recipe in TABLES.items():
        if isinstance(recipe, Script):
            lines.append([name, recipe.about, "", f"{recipe.minutes} on two cores"])
        else:
            minutes = sum(row.get("seconds", 0) for row in read_rows(name)) / 60
            how = "one run at a time" if recipe.timed else "shared among the cores"
            lines.append([name, recipe.about, str(len(recipe.jobs)), f"{minutes:.0f}, {how}"])
    return table(["Table", "Shows", "Runs", "Minutes"], lines)


def verdicts(new: list[Row], committed: list[Row]) -> Iterator[tuple[str, str, str, bool]]:
    """Two rows agree if their intervals overlap, or the ranges of their seeds do.

    The ranges count because one policy plays all of a seed's tasks, so that they rise and fall
    together, and the stratified interval is then narrower than the spread of the seeds.
    """
    key = "variant" if "variant" in new[0] else "overrides"
    before = dict(grouped(committed, key))
    for name, runs in grouped(new, key):
        if name not in before:
            yield name[0], "none", str(intervals.mean(scores_of(runs))), False
            continue
        sides = [scores_of(before[name]), scores_of(runs)]
        means = [*map(intervals.mean, sides)]
        reach = [
            [*scores.mean(1), *(end for end in mean if end is not None)]
            for scores, mean in zip(sides, means, strict=True)
        ]
        agree = max(map(min, reach)) <= min(map(max, reach)) + 1e-6
        yield name[0], str(means[0]), str(means[1]), agree


def reproduce(name: str, folder: Path, quick: bool, save: bool) -> bool:
    recipe, results = TABLES[name], RESULTS if save else folder
    committed = read_rows(name)
    results.mkdir(parents=True, exist_ok=True)
    if isinstance(recipe, Runs):
        recipe = _shortened(recipe) if quick else recipe
        recipe.fill(name, results, folder)
    elif not read_rows(name, results):
        os.environ["ARCBASE_RESULTS"] = str(results)
        recipe.measure()
    rows = read_rows(name, results)
    text = "\n\n".join(tables.LAYOUTS[layout](rows) for layout in tables.layouts_of(name))
    print(f"\n{text}\n")
    if save:
        tables.rewrite()
        return True
    (folder / f"{name}.md").write_text(text + "\n", "utf-8")
    if quick:
        print("A quick version only shows that the table can be made: its figures mean nothing.")
        return True
    if name == "memory" or (isinstance(recipe, Script) and name != "ablation"):
        print("These figures depend on the machine. Set their ratios beside results/speed.md.")
        return True
    lines = list(verdicts(rows, committed))
    said = [[*line[:3], "yes" if line[3] else "NO"] for line in lines]
    print(table(["Row", "Committed", "Now", "Agrees"], said))
    agreeing = sum(line[3] for line in lines)
    print(f"\n{agreeing} of {len(lines)} rows agree with results/{name}.jsonl.")
    return agreeing == len(lines)


def _shortened(recipe: Runs) -> Runs:
    """The first row, with two seeds and one update."""
    overrides = f"{next(iter(recipe.seeds))} arch.total_timesteps=1".strip()
    return dataclasses.replace(recipe, seeds={overrides: range(2)})


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES, metavar="TABLE", help="none: list them")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--quick", action="store_true", help="one short row, as a check")
    how.add_argument("--save", action="store_true", help="add what results/ lacks to it")
    parser.add_argument("--out", type=Path, default=OUT, help="for the runs")
    args = parser.parse_args(argv)
    if args.table is None:
        return print(listing())
    if args.quick and isinstance(TABLES[args.table], Script):
        parser.error(f"{args.table} is measured whole, and has no quick version.")
    folder = (args.out / "quick" if args.quick else args.out).resolve()
    if folder.is_relative_to(RESULTS.resolve()):
        parser.error("--out must lie outside results/.")
    if not reproduce(args.table, folder, args.quick, args.save):
        sys.exit(1)


if __name__ == "__main__":
    main()
