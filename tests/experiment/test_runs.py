"""Run folders: what they hold, and picking them up again."""

import shutil

import numpy as np
import pytest
from running import QUIET, assert_same_run, contents, metric_lines, saved_arrays, train
from tiny import STEPS, TASKS, same, settings, write_tasks

from arcbase.envs import InputError
from arcbase.experiment.api import report
from arcbase.experiment.errors import RunError
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import FORMAT_VERSION, RunFolder
from arcbase.experiment.training import trainer

UPDATE = 64  # steps


def short(folder, updates=4, evaluations=2):
    """PPO in the corridor, which compiles quickly."""
    agent = "agent.rollout_steps=8", "agent.learning_rate=1e-2", "agent.gamma=0.3"
    arch = "arch.total_num_envs=8", f"arch.num_evaluation={evaluations}"
    budget = f"arch.total_timesteps={updates * UPDATE}", "agent.final_learning_rate_fraction=0.1"
    return [
        "env=corridor",
        "network.dense=[16]",
        *agent,
        *arch,
        *budget,
        *QUIET,
        f"run_dir='{folder}'",
    ]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    train(*short(folder))
    return folder


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved [red] запуск")


def params_of(folder):
    return {k: x for k, x in saved_arrays(folder).items() if k.startswith("agent.params.")}


def test_the_folder_holds_the_config_the_metrics_and_a_summary(original):
    folder = RunFolder(original)
    summary, rows = folder.summary(), folder.metrics()
    assert [(row["step"], row["seed"]) for row in rows] == [(2 * UPDATE, 0), (4 * UPDATE, 0)]
    assert summary["format_version"] == FORMAT_VERSION
    assert summary["per_seed"]["0"].items() <= rows[-1].items() & summary.items()
    assert {"wall_seconds", "steps_per_second", "versions", "git_commit", "hardware"} <= {*summary}
    assert folder.config()["agent"]["gamma"] == 0.3


def test_a_curve_starts_with_the_policy_that_training_starts_from(original, tmp_path):
    train(*short(tmp_path / "run"), f"init_from='{original}'")
    curve = report(tmp_path / "run").frame("curves")
    assert [*curve["Steps"]] == [0, 2 * UPDATE, 4 * UPDATE]
    assert curve["Mean"][0] == pytest.approx(RunFolder(original).summary()["episode_return"])
    fresh = report(original).frame("curves")
    assert fresh["Mean"][0] < curve["Mean"][0]


def test_a_run_on_arc_reports_tasks_and_operations_and_refuses_changed_files(tmp_path, capsys):
    command = settings(tmp_path / "run", write_tasks(tmp_path / "tasks"))
    summary = train(*command)
    assert ([*summary["per_task"]], summary["answer_shown"]) == (["a", "b"], False)
    assert "accuracy" in capsys.readouterr().out
    row = metric_lines(tmp_path / "run")[0]
    assert sum(x for name, x in row.items() if "operations/" in name) == pytest.approx(1)

    write_tasks(tmp_path / "tasks", {"a": TASKS["a"] | {"train": [same([2, 1])] * 2}})
    with pytest.raises(InputError, match="the task files have changed"):
        train(*command, f"arch.total_timesteps={3 * STEPS}")


def test_the_same_seed_gives_the_same_run_and_another_does_not(original, tmp_path, capsys):
    train(*short(tmp_path / "same"))
    assert_same_run(tmp_path / "same", original)
    assert str(tmp_path / "same") in capsys.readouterr().out
    train(*short(tmp_path / "other"), "arch.seed=1")
    assert (
        metric_lines(tmp_path / "other")[0]["train/loss"] != metric_lines(original)[0]["train/loss"]
    )


def test_a_finished_run_is_left_as_it_is(copy):
    before = contents(copy)
    train(*short(copy))
    assert contents(copy) == before


def test_extending_keeps_what_has_passed_and_the_pace_of_evaluations(original, copy):
    assert train(*short(copy, 7))["step"] == 7 * UPDATE
    rows = metric_lines(copy)
    assert rows[:2] == metric_lines(original)
    assert [row["step"] // UPDATE for row in rows] == [2, 4, 6, 7]
    assert rows[2]["train/learning_rate"] == pytest.approx(0.1 * 1e-2)  # It does not rise again.


@pytest.mark.parametrize("damage", ["cut short", "one byte", "file missing", "list emptied"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage, original, copy, capsys):
    newest = copy / "checkpoints" / str(4 * UPDATE)
    path, content = max(contents(newest).items(), key=lambda item: len(item[1]))
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    if damage == "file missing":
        path.unlink()
    elif damage == "list emptied":
        (newest / "sha256.json").write_text("{}")
    else:
        path.write_bytes(flipped if damage == "one byte" else content[:middle])
    RunFolder(copy).mark(finished=False)
    train(*short(copy))
    assert f"{newest} is damaged" in capsys.readouterr().err
    assert_same_run(copy, original)


def test_with_every_checkpoint_damaged_nothing_is_overwritten(copy):
    for path in copy.glob("checkpoints/*/sha256.json"):
        path.unlink()
    before = contents(copy)
    with pytest.raises(InputError, match="no intact checkpoint"):
        train(*short(copy, 6))
    assert contents(copy) == before


def test_another_experiment_is_refused_by_the_keys_that_differ(copy):
    before = contents(copy)
    with pytest.raises(InputError) as caught:
        train(*short(copy, 3), "agent.gamma=0.9", "env.length=7")
    assert "agent.gamma: 0.3 there, 0.9 here" in str(caught.value)
    assert "env.length: 5 there, 7 here" in str(caught.value)
    assert "arch.total_timesteps" in str(caught.value)
    assert contents(copy) == before


def test_a_folder_with_other_peoples_files_is_not_written_over(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match="is no run"):
        train(*short(tmp_path))
    assert [*contents(tmp_path).values()] == [b"mine"]


def test_a_newer_format_is_refused(copy):
    RunFolder(copy).write_json("run.json", {"format_version": 99})
    with pytest.raises(InputError, match="Upgrade arcbase"):
        train(*short(copy))


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    def reckless(parts, mesh, state, first, *bounds, real=trainer.train):
        if first:  # from the second update
            parts = parts.replace(agent=parts.agent.replace(learning_rate=1e30))
        return real(parts, mesh, state, first, *bounds)

    monkeypatch.setattr(trainer, "train", reckless)
    with pytest.raises(RunError, match="stopped being finite at step") as caught:
        train(*short(tmp_path, 40, 40))
    assert f"at step {2 * UPDATE:,}. The checkpoint of step {UPDATE:,} is kept" in str(caught.value)
    assert Checkpoints(RunFolder(tmp_path)).steps() == [UPDATE]
    assert all(np.isfinite(array).all() for array in saved_arrays(tmp_path).values())


def test_the_latest_few_checkpoints_and_the_best_are_kept(tmp_path):
    folder, rows = RunFolder(tmp_path), []
    checkpoints = Checkpoints(folder)
    for step, accuracy in enumerate([0.1, 0.9, 0.3, 0.2, 0.4, 0.5], 1):
        checkpoints.save(step, {"x": np.full(3, step)}, keep=2)
        checkpoints.wait()
        rows.append({"step": step, "seed": 0, "accuracy": accuracy, "episode_return": -accuracy})
        folder.write_metrics(rows)
    assert (checkpoints.steps(), checkpoints.best()) == ([2, 5, 6], 2)
    assert checkpoints.load(2).arrays["x"].tolist() == [2, 2, 2]


def test_checkpoints_within_an_update_come_between_the_whole_ones(tmp_path):
    checkpoints = Checkpoints(RunFolder(tmp_path))
    for step, turns in (0, 9), (8, 0), (8, 2), (8, 10):
        checkpoints.save(step, {"x": np.full(1, turns)}, keep=3, turns=turns)
    checkpoints.wait()
    assert (checkpoints.places(), checkpoints.steps()) == ([(8, 0), (8, 2), (8, 10)], [8])
    assert checkpoints.load()[:2] == (8, 10)
    assert checkpoints.load(8)[:2] == checkpoints.load(up_to=8)[:2] == (8, 0)
    checkpoints.rewind(8, 2)
    assert checkpoints.places() == [(8, 0), (8, 2)]


def test_init_from_starts_from_the_other_runs_parameters(original, tmp_path):
    still = "agent.learning_rate=1e-12", "arch.seed=7"
    train(*short(tmp_path / "run", 1), f"init_from={original}", *still)
    for name, array in params_of(original).items():
        np.testing.assert_allclose(params_of(tmp_path / "run")[name], array, atol=1e-9)
    with pytest.raises(InputError, match="does not fit this config"):
        train(*short(tmp_path / "wider"), f"init_from={original}", "network.dense=[8]")
    assert not (tmp_path / "wider").exists()


@pytest.mark.slow
def test_seeds_side_by_side_match_seeds_on_their_own(original, tmp_path):
    summary = train(*short(tmp_path), "arch.num_seeds=2")
    rows = metric_lines(tmp_path)
    assert [row["seed"] for row in rows] == [0, 1, 0, 1]
    assert rows[0]["train/loss"] == pytest.approx(metric_lines(original)[0]["train/loss"], 1e-2)
    assert rows[0]["train/loss"] != rows[1]["train/loss"]
    returns = [scores["episode_return"] for scores in summary["per_seed"].values()]
    assert summary["episode_return"] == pytest.approx(np.mean(returns))
