"""The smallest ARC runs. They copy the input, so their scores can be worked out by hand."""

import json
import sys
from unittest.mock import patch

from running import QUIET, ROOT

from arcbase.experiment.commands import evaluate
from arcbase.experiment.commands import train as train_command

BUNDLED_MINI_ARC = ROOT / "envs/tasks/mini_arc/tasks.json"
STEPS = 4  # in an update
COPIER = [
    *("agent=random", "agent.rollout_steps=2", "env.action.operations=[submit]", "env.canvas=3"),
    *("env.observation_wrappers.answer_grid=false", "env.max_episode_steps=2"),
    *("arch.total_num_envs=2", "arch.num_evaluation=2", "evaluation.episodes=1", *QUIET),
]


def same(*rows):
    return {"input": rows, "output": rows}


def pair(given, wanted):
    return {"input": given, "output": wanted}


# Doing nothing gets 1 of a's 2 demonstrations and none of b's one; a's test pair, and 0 of b's 3.
TASKS = {
    "a": {"train": [same([1, 2]), pair([[1, 1, 2]], [[2]])], "test": [same([3, 4, 4])]},
    "b": {
        "train": [pair([[1, 2, 3], [1, 1, 0]], [[3, 2], [0, 1]])],
        "test": [pair([[colour]], [[colour, 0]]) for colour in (5, 6, 7)],
    },
}


def write_tasks(folder, tasks=TASKS):
    folder.mkdir(parents=True, exist_ok=True)
    for name, task in tasks.items():
        (folder / f"{name}.json").write_text(json.dumps(task))
    return folder


def settings(run, tasks, updates=2):
    scenario = "env.scenario.name=Custom", f"env.scenario.path={tasks}"
    return [*COPIER, *scenario, f"arch.total_timesteps={updates * STEPS}", f"run_dir={run}"]


def evaluated_on(tasks):
    return f"evaluation.scenario={{name:Custom,path:{tasks}}}"


def arcbase(*arguments):
    with patch.object(sys, "argv", ["arcbase", *map(str, arguments)]):
        train_command.main()


def scores_of(run, *arguments):
    file = run.parent / "scores.json"
    evaluate.main([str(run), *map(str, arguments), f"--json={file}"])
    return json.loads(file.read_text())
