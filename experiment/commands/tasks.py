"""arcbase-tasks [SCENARIO]: list scenarios, or list, draw or write out one's tasks."""

import argparse
import json
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from arcbase.envs import InputError
from arcbase.envs.tasks.drawing import COLOURS
from arcbase.envs.tasks.files import MAX_SIDE, Task, valid_text
from arcbase.envs.tasks.scenarios import (
    CANVASES,
    ENDLESS,
    FAMILIES,
    MAX_SAMPLE,
    MIN_CANVAS,
    Scenario,
    find_task,
    generated,
    load_family,
    load_scenario,
)
from arcbase.experiment.commands.arguments import output_path
from arcbase.experiment.launch.process import command
from arcbase.experiment.loggers.console import say
from arcbase.experiment.storage.outputs import Kind, check_outputs, make_folder, writing


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="List the scenarios, or one scenario's tasks.")
    parser.add_argument("scenario", nargs="?", help="a scenario's name, or a task file or folder")
    parser.add_argument("task", nargs="?", help="the task to draw (default: the first)")
    parser.add_argument(
        "--out", type=output_path, metavar="FOLDER", help="write each task as an ARC file instead"
    )
    parser.add_argument("--count", type=int, help="of an endless scenario's tasks (default 20)")
    parser.add_argument("--canvas", type=int, help="for an endless scenario (default 5)")
    args = parser.parse_intermixed_args(argv)
    with command():
        if args.scenario not in ENDLESS and (args.count, args.canvas) != (None, None):
            raise InputError(f"--count and --canvas are for {', '.join(ENDLESS)}.")
        if args.scenario is None:
            if args.out:
                raise InputError("--out needs a scenario, such as Generated-new_instances.")
            return _list_scenarios()
        name = args.scenario
        tasks = _sample(name, args.count, args.canvas) if name in ENDLESS else _load(name)
        drawn = tasks[find_task(tasks, args.task, valid_text(name)) if args.task else 0]
        if args.out:
            return write_tasks([drawn] if args.task else tasks, args.out)
        table = Table(Column("task", overflow="fold"), "demos", "tests", "canvas", box=None)
        for task in tasks:
            sizes = len(task.demonstrations), len(task.tests), task.side
            table.add_row(task.name, *map(str, sizes))
        say(table)
        _draw(drawn)


def _load(name: str) -> list[Task]:
    is_named = name.partition("-")[0] in (*FAMILIES, *CANVASES) and not Path(name).is_file()
    is_path = "/" in name or name.endswith(".json") or (not is_named and Path(name).exists())
    return load_scenario(Scenario(name="Custom", path=name) if is_path else Scenario(name=name))


def _sample(name: str, count: int | None, canvas: int | None) -> list[Task]:
    if count is not None and not 1 <= count <= MAX_SAMPLE:
        raise InputError(f"--count must be from 1 to {MAX_SAMPLE:,}.")
    if canvas is not None and not MIN_CANVAS <= canvas <= MAX_SIDE:
        raise InputError(f"--canvas must be from {MIN_CANVAS} to {MAX_SIDE}.")
    return generated().first_tasks(name, count or 20, canvas or MIN_CANVAS)


def write_tasks(tasks: list[Task], folder: Path) -> None:
    # A task file has no room for a mark, so it is known as ours only by being the same.
    files = [
        (folder / f"{task.name.replace('/', '_')}.json", json.dumps(task.as_json()) + "\n")
        for task in tasks
    ]
    texts = dict(files)
    kind = Kind("this task", lambda file: file.read_text() == texts[file])
    check_outputs([(file, kind) for file, _ in files], folder)
    make_folder(folder)
    with writing(folder):
        for file, content in files:
            file.write_text(content)
    say(valid_text(f"Wrote {len(tasks)} task(s) to {folder}"))


def _list_scenarios() -> None:
    table, notes = Table("scenario", Column("tasks", justify="right"), box=None), []
    for family in FAMILIES:
        try:
            loaded = load_family(family)
            for group, ids in loaded.groups.items():
                present = len(loaded.tasks.keys() & ids)
                count = str(present) if present == len(ids) else f"{present} of {len(ids)}"
                table.add_row(f"{family}-{group}", count)
            loaded.group("all")  # Its refusal names what is missing.
        except InputError as error:
            notes.append(valid_text(str(error)))
    for name in (*ENDLESS, *generated().FIXED):
        table.add_row(name, "endless" if name in ENDLESS else str(generated().SET_SIZE))
    say(table)
    say("\n".join(["One task is FAMILY-<task>; your own files are Custom.", *notes]))


def _draw(task: Task) -> None:
    say(f"\n{task.name}")
    for number, pair in enumerate(task.demonstrations, 1):
        say(f"demonstration {number}")
        _side_by_side(pair.input, pair.output)
    for number, pair in enumerate(task.tests, 1):
        say(f"test input {number}")
        _side_by_side(pair.input)


def _side_by_side(*grids: np.ndarray | None) -> None:
    """In colour on a terminal, and as digits anywhere else."""
    console = Console()
    shown = [grid for grid in grids if grid is not None]
    for row in range(max(map(len, shown))):
        line = Text()
        for grid in shown:
            line.append(("  ->  " if row == 0 else " " * 6) if line else "")
            for colour in grid[row] if row < len(grid) else [None] * grid.shape[1]:
                if colour is None:
                    line.append("  ")
                elif console.color_system and not console.no_color:
                    line.append("  ", f"on {COLOURS[colour]}")
                else:
                    line.append(f" {colour}")
        console.print(line, soft_wrap=True)
