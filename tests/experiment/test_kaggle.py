"""`kaggle` builds nothing that could not run, and its notebook guesses nothing."""

import json
import subprocess
from pathlib import Path

import nbformat
import pytest

from arcbase.experiment.commands import kaggle

PLANNER, PPO = "experiment=task_planner", "env.observation_wrappers.answer_grid=false"


class Building(Exception):
    pass


@pytest.fixture(autouse=True)
def no_pip(monkeypatch, tmp_path):
    def stop(*_, **__):
        raise Building

    monkeypatch.setattr(subprocess, "run", stop)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["agent=ppo"], "answer hidden"),
        (["env=arc_task", "init_from=a"], "no place"),
        ([PLANNER, "evaluation.samples=0"], "evaluation.samples=0"),
        ([PLANNER, "agent._target_=nowhere.Agent"], "cannot be imported"),
        ([PPO, "env.canvas=10"], "would stop"),
        ([PPO, "reward.function=my_rewards.reward"], "my_rewards, which the wheels would lack"),
        ([PPO, "env.wrappers=[{_target_:my_rewards.Wrapper}]"], "the wheels would lack"),
        ([PPO, "evaluation.sets={a:{name:Custom,path:/data/a}}"], "a path on this machine"),
        ([PPO, "evaluation.sets={a:{name:Custom,path:mine.json}}"], "does not exist"),
    ],
)
def test_what_could_not_run_there_is_refused(overrides, cause, tmp_path, monkeypatch, capsys):
    Path("my_rewards.py").write_text("def reward(outcome, weights): return 0.0")
    Path("mine.json").write_text(json.dumps([{"input": [[1]], "output": [[2]]}]))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SystemExit):
        kaggle.main(["upload", *overrides])
    assert cause in capsys.readouterr().err


def test_a_folder_that_holds_something_is_refused(capsys):
    Path("mine.txt").touch()
    with pytest.raises(SystemExit):
        kaggle.main(["."])
    assert "not empty" in capsys.readouterr().err


@pytest.mark.slow
def test_the_default_passes_the_checks():
    with pytest.raises(Building):
        kaggle.main(["upload"])


@pytest.mark.parametrize(
    ("further", "error"),
    [
        ("it's/sample_submission.json", Building),
        ("old/arc-agi_test_challenges.json", RuntimeError),
        ("old/arcbase-0.0.1.whl", RuntimeError),
    ],
)
def test_the_notebook_stops_on_ambiguous_input(further, error, tmp_path, monkeypatch):
    for name in ("it's/arc-agi_test_challenges.json", "wheels/arcbase-0.1.0.whl", further):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    monkeypatch.setenv("KAGGLE_INPUT", str(tmp_path))
    overrides, names = ["""logger.wandb.group='a"b'"""], {}
    nbformat.validate(notebook := nbformat.reads(json.dumps(kaggle.notebook(overrides)), 4))
    with pytest.raises(error):
        exec(notebook.cells[0].source, names)
    assert names["OVERRIDES"] == overrides
