"""The tables of the shortest edits on Mini-ARC, with the answer shown, and of people's edits."""

import resource
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from layout import listed, named, slowest_minutes, table
from matplotlib.figure import Figure
from measuring import Row, peak_mb, read_rows

from arcbase.envs.arc.operations import Op
from arcbase.envs.datasets.episodes import Episode
from arcbase.envs.datasets.people.files import default_place
from arcbase.envs.datasets.people.importer import Counts, import_recordings
from arcbase.envs.datasets.playback import recorded
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment.commands.dataset import import_tables
from arcbase.experiment.commands.tasks import write_tasks
from arcbase.experiment.evaluation.scores import table_of
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.saved_policy import load_policy
from arcbase.experiment.storage.datasets import write_dataset
from arcbase.experiment.storage.run_folder import RunFolder
from recipes.runs import Runs, Script

ALPHAZERO, GREEDY, PPO = "AlphaZero", "Greedy search", "PPO with boxes"
AGENTS = {
    ALPHAZERO: "experiment=planning",
    "AlphaZero, untrained": "experiment=planning arch.total_timesteps=1 agent.learning_rate=1e-30",
    GREEDY: "agent=greedy env.scenario.name=Mini-all",
    PPO: "env.scenario.name=Mini-all env.action.mode=bbox",
}
# The first operation of each kind; "Fill a box" is any fill of several cells.
KINDS = {
    "Fill a cell": Op.FILL,
    "Flood": Op.FLOOD,
    "Move": Op.MOVE_UP,
    "Rotate or flip": Op.ROTATE_CLOCKWISE,
    "Clipboard": Op.COPY,
    "Clear, reset or resize": Op.CLEAR,
    "Fill a box": Op.SUBMIT,
}


def mini_arc() -> Sequence[Task]:
    return load_scenario(Scenario(name="Mini-all"))


def operations_by_task(episodes: Iterable[Episode], tasks: Sequence[Task]) -> list:
    """The mean number of edits of each kind, over a task's episodes that submit the right grid."""
    counts: dict[str, list[np.ndarray]] = {task.name: [] for task in tasks}
    for episode in episodes:
        if episode.task.name in counts and episode.terminated and episode.steps["rewards"][-1] > 0:
            edit = {name: values[:-1] for name, values in episode.field("action").items()}
            kind = np.digitize(edit["operation"], [*KINDS.values()]) - 1
            wide = (edit["row1"] != edit["row2"]) | (edit["column1"] != edit["column2"])
            kind[(kind == 0) & wide] = len(KINDS) - 1
            counts[episode.task.name].append(np.bincount(kind, minlength=len(KINDS)))
    return [np.mean(own, 0).round(2).tolist() if own else None for own in counts.values()]


def on_test_pairs(run: Path, summary: Row) -> Row:
    """Each test pair is played as a task's only demonstration, so that its answer is shown."""
    folder = Path(f"{run}_tests")
    write_tasks([Task(task.name, task.tests[:1], ()) for task in mini_arc()], folder)
    tests = "env.scenario.name=Custom", f"env.scenario.path='{folder}'"
    found = {"tests": _played(run, *tests)}
    if RunFolder(run).config()["agent"]["name"] == "alphazero":
        alone = "agent.evaluation_simulations=0"
        found["alone"] = _played(run, alone) | {"tests": _played(run, alone, *tests)}
        del found["alone"]["operations"], found["alone"]["tests"]["operations"]
    return found


def _played(run: Path, *overrides: str) -> Row:
    """The time is that of a second evaluation, which compiles nothing."""
    _, setup, _, by_seed = load_policy(str(run), list(overrides), "latest")
    ((seed, params),), env = by_seed.items(), setup.evaluator.env
    for _ in range(2):
        began = time.process_time()
        list(setup.evaluator.play(params, seed, record=False))
    seconds = time.process_time() - began
    batches = list(setup.evaluator.play(params, seed))
    episodes = [each for batch in batches for each in recorded(env.unwrapped, batch, "")]
    scores = table_of(env, batches).overall
    return {key: scores[key] for key in ("accuracy", "edits")} | {
        "ms_per_step": 1000 * seconds / sum(len(each.steps["rewards"]) for each in episodes),
        "operations": operations_by_task(episodes, mini_arc()),
    }


def rows() -> Iterator[Row]:
    """What becomes of people's recordings in $ARCBASE_DATA, and what importing them costs."""
    with command(), tempfile.TemporaryDirectory() as scratch:
        began, file = time.monotonic(), Path(scratch, "people.npz")
        dataset, counts = import_recordings(default_place())
        write_dataset(file, dataset)
        yield vars(counts) | {
            "seconds": time.monotonic() - began,
            "peak_mb": peak_mb(resource.getrusage(resource.RUSAGE_SELF)),
            "episodes": len(dataset.episodes),
            "steps": dataset.num_steps,
            "file_mb": file.stat().st_size / 1e6,
            "operations": operations_by_task(dataset.episodes, mini_arc()),
        }


TABLES = {
    "planning": Runs(
        "The shortest edits: AlphaZero, greedy search and PPO",
        dict.fromkeys(AGENTS.values(), range(3)) | {AGENTS[GREEDY]: range(1)},
        ("accuracy", "edits"),
        further=on_test_pairs,
    ),
    "people_import": Script("What becomes of people's recordings", 1, __name__),
}


def people_import(rows: list[Row]) -> str:
    (row,) = rows
    counts = Counts(row["recordings"], row["edits"], row["wrong_submits"])
    return (
        f"{import_tables(counts)} "
        f"The import takes {row['seconds']:.0f} s and {row['peak_mb']:.0f} MB. "
        f"Its {row['episodes']:,} episodes of {row['steps']:,} steps fill {row['file_mb']:.1f} MB."
    )


def planning(rows: list[Row]) -> str:
    def line(name: str, runs: list[Row], minutes: str) -> Row:
        cells, tests = {"Agent": name}, [run["tests"] for run in runs]
        for pairs, own in (("Demonstrations", runs), ("Test pairs", tests)):
            edits = ("-" if run["edits"] is None else f"{run['edits']:.2f}" for run in own)
            cells[f"{pairs}: % right"] = listed((100 * run["accuracy"] for run in own), ".1f")
            cells[f"{pairs}: edits"] = ", ".join(edits)
        speed = np.mean([run["ms_per_step"] for run in tests])
        return cells | {"ms a step": f"{speed:.2f}", "Minutes, slowest": minutes}

    lines = []
    for name, runs in named(AGENTS, rows).items():
        lines.append(line(name, runs, slowest_minutes(runs)))
        if name == ALPHAZERO:
            lines.append(line("Its network alone", [run["alone"] for run in runs], ""))
    return table(lines)


def operations(rows: list[Row]) -> str:
    count, players = _on_the_same_pairs(rows)
    return table(
        {f"On {count} pairs": name, "Edits": f"{edits.sum():.2f}"}
        | {kind: f"{100 * x / edits.sum():.0f}%" for kind, x in zip(KINDS, edits, strict=True)}
        for name, edits in players.items()
    )


def plot_operations(rows: list[Row]) -> Figure:
    count, players = _on_the_same_pairs(rows)
    figure = Figure((7, 2.8), layout="constrained")
    axes, edits = figure.subplots(), np.array([*players.values()])
    for kind, widths, ends in zip(KINDS, edits.T, edits.cumsum(1).T, strict=True):
        axes.barh([*players], widths, left=ends - widths, label=kind)
    axes.set(xlabel=f"edits, mean over {count} test pairs of Mini-ARC")
    axes.invert_yaxis()
    axes.legend(ncols=2, fontsize="small", loc="lower right")
    return figure


def _on_the_same_pairs(rows: list[Row]) -> tuple[int, dict[str, np.ndarray]]:
    """The mean edits of each kind, on the pairs that people and every seed got right."""
    players = {"People, answer hidden": [row["operations"] for row in read_rows("people_import")]}
    for name, runs in named({x: AGENTS[x] for x in (PPO, GREEDY, ALPHAZERO)}, rows).items():
        players[name] = [run["tests"]["operations"] for run in runs]
    every = [run for runs in players.values() for run in runs]
    pairs = [i for i, counts in enumerate(zip(*every, strict=True)) if None not in counts]
    edits = {name: [run[i] for run in runs for i in pairs] for name, runs in players.items()}
    return len(pairs), {name: np.mean(own, 0) for name, own in edits.items() if own}
