"""Each kind of agent on the public evaluation sets, with seed 0.

A long cell is several runs, each with a line that has its tasks' scores. So `--save` goes on from
what is committed, on any machine.
"""

from typing import NamedTuple

from measuring import Row

from arcbase.envs.arc.config import Scenario
from arcbase.envs.arc.scenarios import load_scenario
from arcbase.envs.arc.task_files import MAX_SIDE
from arcbase.envs.settings import key_of
from recipes import heldout
from recipes.runs import Runs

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
    "Ordinary PPO": Entry(heldout.ORDINARY_PPO, "Reward, on the set's demonstrations", False),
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
    "Copying the input": Entry(heldout.COPYING, "Nothing", False),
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


def kept(summary: Row) -> Row:
    return heldout.kept(summary) | {"peak_mb": summary["peak_mb"], "tasks": [*summary["per_task"]]}


TABLES = {
    "scoreboard": Runs(
        "Test pairs of ConceptARC, ARC-AGI-1 and ARC-AGI-2",
        {run: range(1) for e in ENTRIES.values() for name in SETS for run in parts_of(e, name)}
        | {UNTUNED: range(1)},
        kept,
        weighed=True,
        expand=with_tasks,
    )
}
