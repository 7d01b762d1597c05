"""arcbase-tasks [SCENARIO]: list scenarios, or list one's tasks and draw one of them."""

import argparse
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from arcbase.analysis.palette import COLOURS
from arcbase.envs import InputError
from arcbase.envs.arc.config import Scenario
from arcbase.envs.arc.scenarios import FAMILIES, find_task, load_family, load_scenario
from arcbase.envs.arc.task_files import Task, valid_text
from arcbase.experiment.launch.process import command
from arcbase.experiment.loggers.console import say


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="List the scenarios, or one scenario's tasks.")
    parser.add_argument("scenario", nargs="?", help="a scenario's name, or a task file or folder")
    parser.add_argument("task", nargs="?", help="the task to draw (default: the first)")
    args = parser.parse_args(argv)
    with command():
        if args.scenario is None:
            return _list_scenarios()
        name = args.scenario
        is_named = name.partition("-")[0] in FAMILIES and not Path(name).is_file()
        is_path = "/" in name or name.endswith(".json") or (not is_named and Path(name).exists())
        tasks = load_scenario(
            Scenario(name="Custom", path=name) if is_path else Scenario(name=name)
        )
        drawn = tasks[find_task(tasks, args.task, name) if args.task else 0]
        table = Table(Column("task", overflow="fold"), "demos", "tests", "canvas", box=None)
        for task in tasks:
            sizes = len(task.demonstrations), len(task.tests), task.side
            table.add_row(task.name, *map(str, sizes))
        say(table)
        _draw(drawn)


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
