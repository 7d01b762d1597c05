"""arcbase-dataset: import, join, describe and export data sets of episodes."""

import argparse
import zipfile
from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from arcbase.analysis.formats import markdown_table
from arcbase.envs import InputError
from arcbase.envs.datasets.episodes import Dataset, read_dataset
from arcbase.envs.datasets.matching import on_canvas
from arcbase.envs.datasets.people import edits
from arcbase.envs.datasets.people.files import default_place
from arcbase.envs.datasets.people.importer import FATES, Counts, import_recordings
from arcbase.envs.datasets.playback import with_observations
from arcbase.envs.tasks.files import valid_text
from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment.commands.arguments import local_path, output_path
from arcbase.experiment.launch.process import command
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.datasets import write_dataset
from arcbase.experiment.storage.outputs import DATASET, Kind, check_outputs, writing

_JOIN_MARK = b"arcbase-dataset join"
_MINARI = "arcbase.envs.datasets.minari_store"  # an extra, which builds on envs/gym


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    with command():
        out = getattr(args, "out", None)
        # A kind of its own, or `join *.npz` would take the first of its inputs for the output.
        kind = Kind("a joined data set", _is_joined) if args.run is _join else DATASET
        check_outputs([(out, kind)] if out else [])
        dataset = args.run(args)
        if out:
            write_dataset(out, dataset)
        if out and args.run is _join:
            with writing(out), zipfile.ZipFile(out, "a") as file:
                file.comment = _JOIN_MARK
        console.say(_described(dataset))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.partition(": ")[2])
    commands = parser.add_subparsers(required=True)

    def add(name: str, run: object, about: str, *arguments: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=about, description=about)
        own.set_defaults(run=run)
        for argument in arguments:
            kind = output_path if argument == "out" else str if argument == "id" else local_path
            own.add_argument(argument, type=kind, nargs="+" if argument == "files" else None)
        return own

    add("show", lambda args: read_dataset(args.file), "say what a data set holds", "file")
    people = add("people", _people, "import people's recorded play", "out")
    people.add_argument("--recordings", type=local_path, help="an archive or a clone")
    join = add("join", _join, "put the episodes of several files in one", "out", "files")
    join.add_argument("--scenario", help="keep its tasks only, on its canvas")
    join.add_argument("--solved", action="store_true", help="keep the solved episodes only")
    add("to-minari", _to_minari, "export, under an id such as arc/mine-v0", "file", "id")
    add("from-minari", _from_minari, "import from Minari's local store", "id", "out")
    return parser


def _people(args: argparse.Namespace) -> Dataset:
    dataset, counts = import_recordings(args.recordings or default_place())
    console.say(import_tables(counts))
    return dataset


def import_tables(counts: Counts) -> str:
    kept = [[fate, f"{counts.recordings.get(fate, 0):,}"] for fate in FATES]
    ways = edits.ONE_ACTION, edits.SEVERAL_ACTIONS, edits.REPAINTED
    by_kind = [
        [kind, *(f"{own.get(way, 0):,}" for way in ways)]
        for kind, own in sorted(counts.edits.items(), key=lambda two: -sum(two[1].values()))
    ]
    return "\n\n".join(
        [
            markdown_table(["Recordings", "Number"], kept),
            markdown_table(["Edit", *(way.capitalize() for way in ways)], by_kind),
            f"{counts.wrong_submits:,} wrong submits are left out, since the person went on.",
        ]
    )


def _join(args: argparse.Namespace) -> Dataset:
    parts = [*map(_solved if args.solved else read_dataset, args.files)]
    if args.scenario:
        tasks = load_scenario(Scenario(name=args.scenario))
        parts = [on_canvas(part, tasks, max(task.side for task in tasks)) for part in parts]
    found = {
        valid_text(str(file)): part
        for file, part in zip(args.files, parts, strict=True)
        if part.episodes
    }
    if not found:
        wanted = ["solved"] * args.solved + [f"on a task of {args.scenario}"] * bool(args.scenario)
        raise InputError(f"No episode is {' and '.join(wanted)}.")
    first = max(found, key=lambda file: bool(found[file].operations))  # An older file names none.
    operations = found[first].operations
    for file, part in found.items():
        if _layout(part) != _layout(found[first]) or part.operations not in (None, operations):
            raise InputError(
                f"{file} and {first} differ in their actions, observations or canvas. "
                "`pixi run dataset show` gives each one's."
            )
    return replace(found[first], episodes=[each for part in parts for each in part.episodes])


def _solved(file: Path) -> Dataset:
    dataset = read_dataset(file)
    if any(each.solved < 0 for each in dataset.episodes):
        raise InputError(valid_text(f"{file} does not say which of its episodes were solved."))
    return replace(dataset, episodes=[each for each in dataset.episodes if each.solved])


def _is_joined(path: Path) -> bool:
    with zipfile.ZipFile(path) as file:
        return file.comment == _JOIN_MARK


def _to_minari(args: argparse.Namespace) -> Dataset:
    dataset = read_dataset(args.file)
    import_module(_MINARI).export(dataset, with_observations(dataset), args.id)
    return dataset


def _from_minari(args: argparse.Namespace) -> Dataset:
    return import_module(_MINARI).imported(args.id)


def _layout(dataset: Dataset) -> tuple:
    """On ARC, channels and masks are not stored, so those of the first file will do for all."""
    arc = dataset.settings
    actions = arc and (arc.action.mode, arc.action.operations, arc.action.custom, arc.canvas)
    return actions, {k: x.shape[1:] for k, x in dataset.episodes[0].steps.items()}


def _described(dataset: Dataset) -> str:
    episodes, settings = dataset.episodes, dataset.settings
    names = [name for name, _ in Counter(each.task.name for each in episodes).most_common()]
    lines = [
        f"{len(episodes):,} episodes with {dataset.num_steps:,} steps. "
        f"{sum(each.terminated for each in episodes):,} terminated, "
        f"{sum(each.solved > 0 for each in episodes):,} are marked as solved, and "
        f"{sum(each.answer_shown for each in episodes):,} had the answer shown.",
        f"Tasks ({len(names):,}): {', '.join(names[:5])}{', ...' * (len(names) > 5)}",
    ]
    if dataset.operations:
        lines.append(f"Operations: {', '.join(dataset.operations)}")
    if settings is None:
        return "\n".join([*lines, f"Shapes of a step: {_layout(dataset)[1]}"])
    tests = sum(each.pair >= len(each.task.demonstrations) for each in episodes)
    channels = ", ".join(["grid", *(name for name, on in settings.observation_wrappers if on)])
    lines.append(
        f"{tests:,} episodes are on test pairs. Mode {settings.action.mode}, "
        f"{len(settings.action.operations)} operations, canvas {settings.canvas}; {channels}."
    )
    return "\n".join(lines)
