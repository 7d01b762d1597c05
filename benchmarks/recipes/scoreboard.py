"""Each kind of agent on the public evaluation sets, with seed 0.

A long cell is several runs, each with a line that has its tasks' scores. So `--save` goes on from
what is committed, on any machine.
"""

from typing import NamedTuple

from layout import percents, runs_of, seconds_a_task, table
from measuring import Row, read_rows

from arcbase.envs.settings import key_of
from arcbase.envs.tasks.files import MAX_SIDE
from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from recipes.heldout import COPYING, ORDINARY_PPO, UNTOUCHED_HALF, on_tests
from recipes.in_context import UNTOUCHED

SETS = {"Concept-all": 160, "AGI1-eval": 400, "AGI2-eval": 120}  # with their numbers of tasks
PART = 100
UNTUNED = "experiment=heldout env.scenario.name=AGI1-train every=1:2"
_SELECTIONS = {"sides", "part", "every"}


class Entry(NamedTuple):
    overrides: str
    learned_from: str
    hand_made: bool
    in_parts: bool = False
    selections: tuple[str, ...] = ("",)  # of each set's tasks, for `with_tasks`; () if too dear


ENTRIES = {
    "The vote": Entry("experiment=heldout", "The task's demonstrations", True, in_parts=True),
    "PPO as a bandit": Entry(
        "experiment=heldout_ppo",
        "Reward, on the task's demonstrations",
        True,
        selections=(),
    ),
    "Ordinary PPO": Entry(ORDINARY_PPO, "Reward, on the set's demonstrations", False),
    # This network's cost grows with the square of the canvas's cells.
    "In-context policy": Entry(
        "experiment=in_context",
        "Generated tasks up to 5 × 5",
        False,
        selections=("sides=1:15", "sides=16:21", "sides=22:30"),
    ),
    "With test-time training": Entry(
        "experiment=in_context_finetune",
        "Those, then the task's demonstrations",
        False,
        selections=(),
    ),
    "Search for actions": Entry(
        "experiment=heldout_search", "The task's demonstrations", False, in_parts=True
    ),
    "Copying the input": Entry(COPYING, "Nothing", False),
}


def parts_of(entry: Entry, scenario: str) -> list[str]:
    parts = [f"part={i}:{i + PART}" for i in range(0, SETS[scenario], PART)]
    chosen = parts if entry.in_parts else entry.selections
    return [f"{entry.overrides} env.scenario.name={scenario} {each}".strip() for each in chosen]


def with_tasks(overrides: list[str]) -> list[str]:
    """Spells out a selection of tasks.

    `sides=A:B` takes those of these sizes, on a canvas that just holds them. `part=A:B` is a slice
    of the tasks by size. `every=A:B` is every Bth task from the Ath.
    """
    given = {key_of(each): each.partition("=")[2] for each in overrides}
    spans = {key: [*map(int, given[key].split(":"))] for key in given.keys() & _SELECTIONS}
    if not spans:
        return overrides
    tasks = load_scenario(Scenario(name=given["env.scenario.name"]))
    first, step = spans.get("every", (0, 1))
    least, most = spans.get("sides", (1, MAX_SIDE))
    tasks = [task for task in tasks[first::step] if least <= task.side <= most]
    if "part" in spans:  # Tasks of one size share a compiled program.
        tasks = sorted(tasks, key=lambda task: task.side)[slice(*spans["part"])]
    names = ",".join(f"'{task.name}'" for task in tasks)
    others = [each for each in overrides if key_of(each) not in spans]
    canvas = [] if "sides" in spans else [f"env.canvas={MAX_SIDE}"]
    return [*others, f"env.scenario.tasks=[{names}]", *canvas]


TABLES = {
    "scoreboard": on_tests(
        "Test pairs of ConceptARC, ARC-AGI-1 and ARC-AGI-2",
        {run: range(1) for e in ENTRIES.values() for name in SETS for run in parts_of(e, name)}
        | {UNTUNED: range(1)},
        weighed=True,
        expand=with_tasks,
    )
}


def scoreboard(rows: list[Row]) -> str:
    """Mini-ARC's column comes from the tables that have several seeds."""
    lines, on_mini = [], read_rows("heldout") + read_rows("in_context")
    for name, entry in ENTRIES.items():
        own = [entry.overrides + each for each in ("", " env.scenario.name=Mini-all")]
        whole = _cell([row for row in on_mini if row["overrides"] in own], 0, UNTOUCHED_HALF)
        line = {"Agent": name, "Learned from": entry.learned_from}
        line["Hand-made features"] = "yes" if entry.hand_made else "no"
        line["Mini-untouched"] = whole or _cell(runs_of(f"{entry.overrides} {UNTOUCHED}", on_mini))
        lines.append(line | {x: _cell(_runs_on(x, entry, rows), n) for x, n in SETS.items()})
    return table(lines)


def vote_peak(rows: list[Row]) -> str:
    runs = [run for name in SETS for run in _runs_on(name, ENTRIES["The vote"], rows)]
    return f"{max((run['peak_mb'] for run in runs), default=0) / 1000:.1f}"


def vote_untuned(rows: list[Row]) -> str:
    return percents(runs) if (runs := runs_of(UNTUNED, rows)) else "Not run."


def _runs_on(scenario: str, entry: Entry, rows: list[Row]) -> list[Row]:
    return [row for part in parts_of(entry, scenario) for row in runs_of(part, rows)]


def _cell(runs: list[Row], num_tasks: int = 0, tasks: slice = slice(None)) -> str:
    """A whole set, or nothing."""
    if not runs or sum(len(run["test_accuracy"]) for run in runs) < num_tasks:
        return ""
    each = seconds_a_task(runs)
    return f"{percents(runs, tasks)} ({each:.{int(each < 10)}f} s)"
