"""The loop over tasks: any solver, on every core, stopped at any time."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from running import QUIET, finish, follow, launch, train
from tiny import pair, scores_of, write_tasks

from arcbase.envs import InputError
from arcbase.envs.tasks.attempts import Attempt
from arcbase.experiment import api
from arcbase.experiment.answering.policy import from_samples
from arcbase.experiment.commands import inspect, replay, score
from arcbase.experiment.storage.run_folder import RunFolder

TASKS = {
    f"t{colour}": {
        "train": [pair([[colour, 0]], [[0, colour]])],
        "test": [pair([[colour, 0, 0]], [[0, 0, colour]])],
    }
    for colour in range(1, 7)
}
SOLVER = """
import os, signal
import numpy as np

def solve(task, seed, calls):
    assert task.tests[0].output is None
    with open(calls, "a") as file:
        print(task.name, os.getpid(), file=file)
    if task.name == os.environ.get("FATAL_TASK"):
        os.kill(os.getpid(), signal.SIGKILL)
    mirrored = task.tests[0].input[:, ::-1].copy()
    task.tests[0].input[:] = 9
    return [[np.random.default_rng(seed).integers(10, size=(3, 3))], [mirrored]]
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    (tmp_path / "noisy.py").write_text(SOLVER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def settings(name, tasks=TASKS, workers=1):
        own = "agent=solver", "agent._target_=noisy.solve", f"+agent.calls={tmp_path}/{name}.txt"
        own += (
            "env.scenario.name=Custom",
            f"env.scenario.path={write_tasks(tmp_path / name, tasks)}",
        )
        return *own, f"arch.num_workers={workers}", f"run_dir={tmp_path}/{name}_run", *QUIET

    return settings


def submission(name):
    with open(f"{name}_run/submission.json") as file:
        return json.load(file)


def calls(name):
    with open(f"{name}.txt") as file:
        return [line.split() for line in file]


def test_an_answer_depends_on_the_task_and_the_seed_alone(command):
    summary = train(*command("whole"))
    assert (summary["test_accuracy"], summary["test_accuracy_2"]) == (0, 1)
    assert (summary["accuracy"], summary["tasks_seen"]) == (None, None)
    renamed = {
        "a": TASKS["t6"],
        "b": TASKS["t2"],
        "c": {**TASKS["t1"], "test": [pair([[1]], [[1]])]},
    }
    train(*command("other", renamed))
    assert [submission("other")[x] for x in "ab"] == [submission("whole")[x] for x in ("t6", "t2")]
    assert submission("whole")["t1"][0]["attempt_1"] != submission("whole")["t2"][0]["attempt_1"]
    train(*command("seed"), "arch.seed=1")
    assert submission("seed") != submission("whole")


@pytest.mark.slow
def test_a_killed_run_answers_only_what_is_missing_and_several_workers_agree(command):
    killed = launch(*command("cut"), env=os.environ | {"FATAL_TASK": "t4"})
    assert finish(killed)[0] == -signal.SIGKILL
    with open("cut_run/answers.jsonl", "a") as file:
        file.write('{"solver":"1 upd')
    with pytest.raises(InputError, match="different experiment"):
        train(*command("cut"), "arch.seed=1")
    train(*command("cut"))
    assert [name for name, _ in calls("cut")] == ["t1", "t2", "t3", "t4", "t4", "t5", "t6"]
    assert finish(launch(*command("parallel", workers=2)))[0] == 0
    assert submission("parallel") == submission("cut")


def test_a_solvers_run_is_evaluated_scored_drawn_and_reported(command, tmp_path):
    turned = "evaluation.sets={turned:{name:Custom,path:own,transform:rotate}}"
    summary = train(*command("own"), turned)
    assert summary["sets"]["turned"]["test_accuracy_2"] == 0
    run = tmp_path / "own_run"
    assert scores_of(run).items() <= summary.items()
    count = len(calls("own"))
    replay.main([str(run), "--task=t2"])
    inspect.main([str(run)])
    assert len(calls("own")) == count and len([*run.glob("replays/*t2.png")]) == 1
    score.main([str(run), "--on", "again=own"])
    assert RunFolder(run).summary()["sets"]["again"]["test_accuracy_2"] == 1
    assert api.report(run, "test_accuracy_2").frame("scores")["Mean"][0] == 1
    assert api.load_run(run).solve(TASKS["t3"])[0][1].tolist() == [[0, 0, 3]]
    assert not [key for row in RunFolder(run).metrics() for key in row if "test_" in key]


def returning(task, seed, answer):
    return answer


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("null", "not a list of attempts"),
        ("[[[[1]],[[1]]]]", "list of 1 grid"),
        ("[[[[10]]]]", "not a colour"),
        ("[[[1,2]]]", "expected a list of colours"),
    ],
)
def test_an_answer_of_another_form_is_refused(answer, cause, command):
    own = "agent._target_=test_answering.returning", "~agent.calls", f"+agent.answer={answer}"
    with pytest.raises(InputError, match=f"answer to t1.*{cause}"):
        train(*command("own"), *own)


def test_a_key_that_the_function_lacks_is_refused(command):
    with pytest.raises(InputError, match="unexpected keyword argument 'depth'"):
        train(*command("own"), "+agent.depth=2")


@pytest.mark.filterwarnings("ignore:.*It is skipped")
def test_the_submission_has_a_task_that_was_skipped_or_got_no_attempt(command, tmp_path):
    wide = {"train": [pair([[1] * 31], [[1]])], "test": [pair([[1]], [[0]])] * 2}
    own = "agent._target_=test_answering.returning", "~agent.calls", "+agent.answer=[]"
    assert train(*command("own", {"t1": TASKS["t1"], "wide": wide}), *own)["test_accuracy_2"] == 0
    assert submission("own") == {
        "t1": [{"attempt_1": [[1, 0, 0]], "attempt_2": [[1, 0, 0]]}],
        "wide": [{"attempt_1": [[0]], "attempt_2": [[0]]}] * 2,
    }
    for _ in range(2):  # The second time it must know the file for its own.
        scores_of(tmp_path / "own_run", "--answers=again")


def test_samples_rank_by_their_cost_and_then_by_their_count():
    drawn = [(1, 1), (2, 0), (3, 0), (3, 0), (1, 1), (1, 1)]
    found = from_samples([[Attempt([np.int8([[c]])], cost=(cost,)) for c, cost in drawn]], 6)

    def colours(attempts):
        return [attempt.grids[0].item() for attempt in attempts]

    assert colours(found.attempts) == [3, 2, 1]
    assert {k: colours(x) for k, x in found.by_samples.items()} == {
        1: [1],
        2: [2, 1],
        4: [3, 2, 1],
        6: [3, 2, 1],
    }


def test_the_manuals_solver_is_short_and_answers(tmp_path):
    follow("docs/new-solver.md", tmp_path)
    assert RunFolder(tmp_path / "turns").summary()["test_accuracy"] == pytest.approx(
        6 / 75, abs=0.05
    )
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.glob("**/turns.*[yl]")) < 20


@pytest.mark.slow
def test_the_default_command_trains_and_is_reported_without_any_optional_folder(tmp_path):
    """And it imports few of our lines. .importlinter says the same of every other command."""
    optional = "solvers agents/in_context agents/offline agents/planning envs/arc_task"
    optional += " envs/arc_rules envs/generated envs/classic envs/jumanji envs/gym"
    names = [f"arcbase.{folder.replace('/', '.')}" for folder in optional.split()]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({names}))  # None makes an import fail.
from arcbase.experiment.commands import train
sys.argv[1:] = "arch.total_timesteps=1024", "run_dir=run"
train.main()
ours = (x for name, x in [*sys.modules.items()] if name.startswith("arcbase.") and x)
print("lines", sum(len(open(x.__file__).readlines()) for x in ours))
from arcbase.experiment.commands import report
report.main(["run", "--out=report"])
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "run/replay.gif").exists() and (tmp_path / "report/table.tex").exists()
    assert int(done.stdout.partition("lines ")[2].split()[0]) <= 11_000
