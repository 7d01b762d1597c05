"""A setting either has an effect, or the command says that it has none."""

import re

import pytest
from running import train
from tiny import TASKS, evaluated_on, scores_of, settings, write_tasks

from arcbase.envs import InputError
from arcbase.experiment.commands import evaluate
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    base = tmp_path_factory.mktemp("idle")
    other = evaluated_on(write_tasks(base / "other", {"other": TASKS["b"]}))
    train(*settings(base / "run", write_tasks(base / "tasks")), other)
    return base / "run"


@pytest.mark.slow
def test_evaluate_plays_the_scenario_that_it_is_told_to(run, tmp_path, capsys):
    moved = write_tasks(tmp_path, {"moved": TASKS["b"]})
    assert [*scores_of(run)["per_task"]] == ["other"]
    assert [*scores_of(run, "evaluation.scenario=null")["per_task"]] == ["a", "b"]
    for key in ("env.scenario.path", "evaluation.scenario.path"):
        assert [*scores_of(run, f"{key}={moved}")["per_task"]] == ["moved"]
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("override", ["env.augmentation.colours=true", "env.start_grid=empty"])
def test_a_saved_policy_refuses_settings_for_training(override, run, capsys):
    with pytest.raises(SystemExit, match="2"):
        evaluate.main([str(run), override])
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{override.partition('=')[0]} is for training only" in line


@pytest.mark.slow
def test_evaluate_warns_of_harmless_settings_with_no_effect(run, capsys):
    idle = "env.scenario.name=Mini-easy", "evaluation.episodes=3"
    causes = "+evaluation.scenario.tasks=[other]", "evaluation.policy=greedy"
    assert [*scores_of(run, *idle, *causes)["per_task"]] == ["other"]
    printed = capsys.readouterr().err
    assert all(f"{each.partition('=')[0]} has no effect" in printed for each in idle)


@pytest.mark.parametrize("operations", ["flip_left_right,move_up,submit", "paste,submit"])
def test_training_refuses_operations_of_which_none_can_act(operations, tmp_path):
    with pytest.raises(InputError, match="can never act"):
        train("agent=random", f"env.action.operations=[{operations}]", f"run_dir={tmp_path}/run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_command_warns_before_it_trains(run, tmp_path, sweep, capsys):
    idle = "network.width=8", "objective=accuracy", "hydra/launcher=joblib", "hydra.run.dir=a"
    operations = "env.action.operations=[fill_1,move_up]"
    assert sweep(*settings(tmp_path / "run", run.parent / "tasks"), *idle) == 0
    printed = capsys.readouterr().err
    assert all(f"{each.partition('=')[0]} has no effect" in printed for each in idle)
    with pytest.warns(UserWarning, match="move_up can never act"):
        prepare(load_config(["agent=random", operations])).env.check_new_run()


@pytest.mark.parametrize(
    ("others", "idle"),
    [
        (
            "env.action.mode=bbox env.context_pairs=2 evaluation.episodes=2 reward.success_bonus=1",
            "",
        ),
        (
            "env.action.operations=[fill] env.observation_wrappers.contextual=false",
            "reward.success_bonus=1 arch.tasks_at_once=2 arch.own_size=false env.context_pairs=2 "
            "distributed.process_id=1 env.generator.num_tasks=2 "
            "env.observation_wrappers.clipboard=true",
        ),
        (
            "env=corridor env.context.hide_context=true",
            "env.context.noise=1 env.context.normalise=0",
        ),
        ("env.max_episode_steps=9", "env.min_step_limit=5 env.test_canvas=9"),
        ("logger.wandb.mode=disabled", "logger.wandb.upload_checkpoint=true"),
        ("arch.policy_per_task=true", "env.task_weights={l6ag6o0l3vuqske3qj7:2}"),
    ],
)
def test_which_settings_of_training_are_idle(others, idle, capsys):
    overrides = ["agent=random", *others.split(), *idle.split()]
    prepare(load_config(overrides)).warn_of_idle_keys(overrides)
    warned = re.findall(r"Warning: (\S+)", capsys.readouterr().err)
    assert {*warned} == {each.partition("=")[0] for each in idle.split()}
