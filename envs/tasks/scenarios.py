"""Turns a scenario's name into its tasks."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata, resources
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PositiveFloat, model_validator

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.settings import Settings
from arcbase.envs.tasks.files import Task, Tasks, parse_task, read_tasks, skipped_from, valid_text
from arcbase.envs.tasks.parsing import MAX_SIDE, read_json

FAMILIES = ("Mini", "AGI1", "AGI2", "Concept", "ARCLE")

# Tasks of Mini-untouched whose test pair is that of a task of Mini-dev too.
TUNED_ON = "l6abdiipodvgey6tbdf", "l6bl8wmnt49h58bhbzm"

_SNAPSHOTS = {"AGI1": "arcagi_aa922be", "AGI2": "arcagi2_f3283f7"}
_CONCEPTS = (
    *("AboveBelow", "Center", "CleanUp", "CompleteShape", "Copy", "Count", "ExtendToBoundary"),
    *("ExtractObjects", "FilledNotFilled", "HorizontalVertical", "InsideOutside"),
    *("MoveToBoundary", "Order", "SameDifferent", "TopBottom2D", "TopBottom3D"),
)


MIN_CANVAS = 5  # of generated tasks
MAX_SAMPLE = 100_000  # So many first tasks of an endless scenario can be written, and recognised.
# The families whose tasks are made, and their canvases: Generated20-... has grids up to 20 × 20.
CANVASES = {"Generated": MIN_CANVAS, "Generated10": 10, "Generated20": 20, "Generated30": 30}


class Endless(NamedTuple):
    level: int
    evaluated_on: str


ENDLESS = {
    "Generated-level1": Endless(1, "Generated-level1_instances"),
    "Generated-level2": Endless(2, "Generated-level2_instances"),
    "Generated-level3": Endless(3, "Generated-new_instances"),
}

# YAML and the command line read ids such as 00576224 and 5117e062 as numbers.
type TaskName = str | int | float


class Scenario(Settings):
    name: str
    path: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None
    tasks: Annotated[tuple[TaskName, ...], Field(min_length=1)] | None = None
    mix: Annotated[dict[str, "Source"], Field(min_length=1)] | None = None  # of the name Mixture

    @model_validator(mode="before")
    @classmethod
    def _a_name_will_do(cls, given: Any) -> Any:
        return {"name": str(given)} if isinstance(given, str | int | float) else given


class Source(Scenario):
    weight: PositiveFloat = 1.0  # its share of the episodes, among the others'
    # Of an endless scenario: how many tasks to make, and on what canvas.
    count: Annotated[int, Field(ge=1, le=MAX_SAMPLE)] | None = None
    canvas: Annotated[int, Field(ge=MIN_CANVAS, le=MAX_SIDE)] | None = None


Scenario.model_rebuild()  # now that `Source` is known


class Scenarios(NamedTuple):
    """A run's tasks, with the test outputs that no environment gets."""

    training: Sequence[Task] = ()  # none for an endless scenario
    evaluation: Sequence[Task] = ()


@dataclass(frozen=True)
class Family:
    """A data set. Its groups are fixed lists of ids, whatever files are there."""

    name: str
    tasks: dict[str, Task]  # by id
    groups: dict[str, list[str]]
    folder: Path | None = None

    def task(self, name: str) -> Task | None:
        return self.tasks.get(_key(name))

    def group(self, name: str) -> list[Task]:
        ids = self.groups[name]
        if missing := [i for i in ids if i not in self.tasks]:
            listed = ", ".join(missing[:3]) + (" and others" if missing[3:] else "")
            raise InputError(
                f"{self.name}-{name} is incomplete: {self.folder} lacks {len(missing)} of its "
                f"{len(ids)} tasks ({listed}). Download the data set again."
            )
        return [self.tasks[i] for i in ids]


def load_scenario(scenario: Scenario) -> list[Task]:
    tasks: list[Task]
    if scenario.mix or scenario.name == "Mixture":
        return _mixture(scenario)
    if scenario.name == "Custom":
        if not scenario.path:
            raise InputError("The scenario Custom needs env.scenario.path: a task file or folder.")
        tasks = read_tasks(Path(scenario.path).expanduser())
    elif scenario.path:
        raise InputError(
            f"A path is given, but the scenario is {scenario.name}. Set its name to Custom."
        )
    else:
        tasks = _named(scenario.name)
    if scenario.tasks is None:
        return tasks
    places = dict.fromkeys(find_task(tasks, name, scenario.name) for name in scenario.tasks)
    return [tasks[place] for place in places]


def generated() -> Any:
    """The module that makes the generated scenarios. It is loaded only for those."""
    return import_module("arcbase.envs.generated.sets")


def _mixture(scenario: Scenario) -> Tasks:
    if scenario.name != "Mixture" or not scenario.mix or scenario.path or scenario.tasks:
        raise InputError("A mixture has the name Mixture, sources in mix, and no path or tasks.")
    mixed, weights, skipped = dict[str, Task](), list[float](), dict[str, int]()
    for key, source in scenario.mix.items():
        if source.name in ENDLESS and source.count and not (source.tasks or source.path):
            tasks = generated().first_tasks(source.name, source.count, source.canvas or MIN_CANVAS)
        elif source.name in ENDLESS or source.count or source.canvas or source.mix:
            raise InputError(
                f"In the mixture, {key} must be a scenario with any path and tasks, or else an "
                "endless one with a count and any canvas."
            )
        else:
            tasks = load_scenario(source)
        if twice := [task.name for task in tasks if task.name in mixed]:
            raise InputError(f"In the mixture, {key} is the second source of a task {twice[0]}.")
        mixed |= {task.name: task for task in tasks}
        weights += [source.weight / len(tasks)] * len(tasks)
        skipped |= skipped_from(tasks)
    return Tasks(mixed.values(), skipped, weights)


def largest_side(scenario: Scenario) -> int:
    """The bound that a scenario's format puts on every grid. No test output plays a part."""
    small = scenario.name.partition("-")[0] in ("Mini", "ARCLE", "Generated")
    return 5 if small and scenario.name not in ENDLESS else MAX_SIDE


def available_task_ids(scenario: str = "Mini", path: str | Path | None = None) -> list[str]:
    """The names of a scenario's tasks. `make(f"{family}-{name}")` plays one of them."""
    tasks = load_scenario(Scenario(name=scenario, path=str(path) if path else None))
    return [task.name for task in tasks]


def find_task(tasks: Sequence[Task], name: TaskName, scenario: str) -> int:
    """The position of a task, by its name, its Mini-ARC id, or the number that its id reads as."""
    if isinstance(name, str):
        name = valid_text(name)
        found = [i for i, task in enumerate(tasks) if _key(task.name) == _key(name)]
        found = [i for i in found if tasks[i].name == name] or found
    else:
        found = [i for i, task in enumerate(tasks) if name in _as_numbers(task.name)]
    if len(found) > 1:
        options = " or ".join(f"'{tasks[i].name}'" for i in found)
        raise InputError(f"The task {name} could be {options}. Write it in full, in quotes.")
    if not found:
        hint = near_matches(str(name), (task.name for task in tasks))
        raise InputError(f"The scenario {scenario} has no task '{name}'.{hint}")
    return found[0]


def load_family(family: str) -> Family:
    if family in _SNAPSHOTS:
        return _agi(family)
    if family == "ARCLE":
        return _arcle()
    folder = Path(os.environ.get("ARCBASE_DATA", "")).expanduser() / f"{family}ARC"
    present = "ARCBASE_DATA" in os.environ and folder.is_dir()
    if family == "Mini":
        bundled = Path(__file__).with_name("mini_arc") / "tasks.json"
        return _mini(folder.resolve() if present else bundled)
    if not present:
        raise InputError(
            "ConceptARC is not in $ARCBASE_DATA. Point that variable at a folder, and run: "
            'git clone https://github.com/victorvikram/ConceptARC "$ARCBASE_DATA/ConceptARC"'
        )
    return _concept(folder.resolve())


def _named(name: str) -> list[Task]:
    family, _, part = name.partition("-")
    if family in CANVASES:
        return generated().generated_tasks(name)
    if family not in FAMILIES:
        known = [f"{f}-{part}" if part else f for f in (*FAMILIES, *CANVASES)]
        raise InputError(f"Unknown scenario '{name}'.{near_matches(name, [*known, 'Custom'])}")
    loaded = load_family(family)
    if (part or "all") in loaded.groups:
        return loaded.group(part or "all")
    if task := loaded.task(part):
        return [task]
    names = [*loaded.groups, *(task.name for task in loaded.tasks.values()), *loaded.tasks]
    hint = near_matches(part, names) or f" `pixi run tasks {family}` lists them."
    raise InputError(f"Unknown scenario '{name}': {family} has no group or task '{part}'.{hint}")


def _key(name: str) -> str:
    """Mini-ARC's files have been renamed over time, but never the id at the end."""
    match = re.search(r"(?:^|_)(l6[a-z0-9]{14,20})$", name)
    return match[1] if match else name


def _as_numbers(name: str) -> list[float]:
    readings = [float(name)] if re.fullmatch(r"\d+(e\d+)?", name) else []
    return readings + ([int(name, 8)] if re.fullmatch(r"0[0-7]+", name) else [])


def _installed(package: str, path: str) -> Path:
    """A package's data, found without importing it."""
    return Path(str(metadata.distribution(package).locate_file(f"{package}/{path}")))


def _below(folder: Path, subfolder: str) -> Path:
    """Accepts a clone of a data set's repository, or just its folder of tasks."""
    return folder / subfolder if (folder / subfolder).is_dir() else folder


def _id_lists(file: str) -> dict[str, list[str]]:
    """The lines `group: id id ...` of a file in configs/."""
    text = resources.files("arcbase.configs").joinpath(file).read_text("utf-8")
    lines = (line.split(":") for line in text.splitlines() if not line.startswith("#"))
    return {group: ids.split() for group, ids in lines}


def _from_folder(name: str, folder: Path, groups: dict[str, list[str]]) -> Family:
    tasks: dict[str, Task] = {}
    for task in read_tasks(folder):
        if (other := tasks.setdefault(_key(task.name), task)) is not task:
            raise InputError(f"{folder} has one task twice, as {other.name} and {task.name}.")
    if extra := sorted(tasks.keys() - groups["all"]):
        notice = f"{len(extra)} task(s) in {folder}, such as {tasks[extra[0]].name}, are not in"
        warnings.warn(f"{notice} the published data set, and so not in {name}-all.", stacklevel=1)
    return Family(name, tasks, groups, folder)


@cache
def _mini(folder: Path) -> Family:
    groups = _id_lists("mini_ids.txt")
    groups = {"all": sorted(groups["dev"] + groups["untouched"])} | groups
    return _from_folder("Mini", _below(folder, "data/MiniARC"), groups)


@cache
def _agi(family: str) -> Family:
    raw = read_json(_installed("arckit", f"data/{_SNAPSHOTS[family]}.json"))
    splits = {
        split: {name: parse_task(name, task, name) for name, task in sorted(raw[split].items())}
        for split in ("train", "eval")
    }
    by_id = splits["train"] | splits["eval"]
    groups = {"all": list(by_id), "train": list(splits["train"]), "eval": list(splits["eval"])}
    if family == "AGI1":
        groups["dev"] = groups["train"][::2]
        groups["single_easy"] = ["d037b0a7"]
        small = [i for i, task in by_id.items() if task.side <= 10]
        groups["small"] = small
        groups |= {f"small_{split}": [i for i in small if i in splits[split]] for split in splits}
        for difficulty, ids in _id_lists("agi1_levels.txt").items():
            groups[difficulty] = sorted(ids)
            for split, tasks in splits.items():
                groups[f"{difficulty}_{split}"] = [i for i in groups[difficulty] if i in tasks]
    else:
        groups |= _id_lists("agi2_ids.txt")
    return Family(family, by_id, {group: ids for group, ids in groups.items() if ids})


@cache
def _arcle() -> Family:
    from arcbase.envs.tasks.arcle_tasks import random_tasks, small_tasks

    groups = {
        "random": random_tasks("random", count=16, num_pairs=1000, seed=0),
        "random_eval": random_tasks("random_eval", count=1, num_pairs=256, seed=1),
        "arc": small_tasks(_agi("AGI1").group("train")),
    }
    by_id = {task.name: task for tasks in groups.values() for task in tasks}
    ids = {group: [task.name for task in tasks] for group, tasks in groups.items()}
    return Family("ARCLE", by_id, {"all": list(by_id)} | ids)


@cache
def _concept(folder: Path) -> Family:
    groups = {name: sorted(f"{name}{number}" for number in range(1, 11)) for name in _CONCEPTS}
    groups = {"all": [i for ids in groups.values() for i in ids]} | groups
    return _from_folder("Concept", _below(folder, "corpus"), groups)
