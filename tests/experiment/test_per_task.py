"""A policy per task learns at the task's own size."""

import signal

import jax
import numpy as np
import pytest
from running import QUIET, assert_same_run, saved_arrays, train
from tiny import pair, settings, write_tasks

from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import per_task, trainer
from arcbase.experiment.training.devices import make_mesh, placed
from arcbase.experiment.training.per_task import Size, TaskTrainer
from arcbase.solvers.painters.features import hand_made_features
from arcbase.solvers.painters.networks import ColourConvNet


def task(rule, sides):
    grids = [np.random.default_rng(i).integers(1, 6, (side, side)) for i, side in enumerate(sides)]
    *pairs, test = (pair(grid.tolist(), rule(grid).tolist()) for grid in grids)
    return {"train": pairs, "test": [test]}


def custom(folder, tasks):
    return "env.scenario.name=Custom", f"env.scenario.path={write_tasks(folder, tasks)}"


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("experiment=heldout_ppo", True),
        ("experiment=heldout_ppo arch.own_size=false", False),
        ("experiment=heldout_ppo network=painter_context", False),
    ],
)
def test_tasks_are_grouped_by_size_if_the_agent_ignores_the_canvas(command, own, tmp_path):
    sides = {"a": [2, 3], "b": [12, 3], "c": [4, 4, 4], "d": [11] * 7}
    tasks = custom(tmp_path, {name: task(np.fliplr, each) for name, each in sides.items()})
    setup = prepare(load_config([*command.split(), *tasks]))
    found = per_task.groups(setup.parts, setup.config.arch.own_size)
    by_size = {Size(5, 2): [0, 2], Size(15, 1): [1], Size(15, 6): [3]}
    assert found == (by_size if own else {Size(30, 6): [0, 1, 2, 3]})  # room for any answer


@pytest.mark.slow
def test_features_and_painters_ignore_the_canvas():
    @jax.jit
    def outputs(grids):
        features = hand_made_features(grids[..., None], test_canvas=7)
        logits = ColourConvNet().init_with_output(jax.random.key(0), features)[0]
        return features.sizes, [x[:, :4, :4] for x in (*features[1:4], logits)]

    grids = np.random.default_rng(0).integers(0, 3, (8, 4, 3))
    small, large = (
        outputs(np.pad(grids, ((0, 0), (0, n - 4), (0, n - 3)), constant_values=-1)) for n in (4, 7)
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(1.0 * a, 1.0 * b, atol=1e-5), small, large)


@pytest.mark.slow
def test_a_painters_answer_may_outgrow_every_visible_grid(tmp_path):
    double = task(lambda grid: grid.repeat(2, 0).repeat(2, 1), [2, 1, 2, 2, 2, 4])
    tasks = custom(tmp_path / "tasks", {"double": double})
    summary = train("agent=imitation", "env.test_canvas=9", *tasks, *QUIET, f"run_dir={tmp_path}/a")
    assert summary["test_accuracy"] == 1


def stop_after(count, method, monkeypatch):
    """Sends SIGTERM in that call of the `TaskTrainer`'s method. Gives the calls' arguments."""
    calls, real = [], getattr(TaskTrainer, method)

    def call(self, state, *rest):
        calls.append(rest)
        if len(calls) == count:
            signal.raise_signal(signal.SIGTERM)
        return real(self, state, *rest)

    monkeypatch.setattr(TaskTrainer, method, call)
    monkeypatch.setattr(per_task, "CHUNK_SECONDS", 0)
    return calls


def places(folder):
    return [place.name for place in Checkpoints(RunFolder(folder)).places()]


@pytest.mark.slow
def test_a_run_saves_and_stops_within_an_update_and_resumes_at_the_next_task(tmp_path, monkeypatch):
    def command(name):
        own = "arch.policy_per_task=true", "arch.num_seeds=2", "checkpoint.keep=9"
        return *settings(tmp_path / name, write_tasks(tmp_path / "tasks")), *own

    train(*command("whole"))
    calls = stop_after(7, "train", monkeypatch)
    with pytest.raises(SystemExit, match="143"):
        train(*command("cut"), "checkpoint.interval_seconds=1e-9")
    assert places(tmp_path / "cut") == ["0+1", "0+2", "0+3", "4", "4+1", "4+2", "4+3"]
    train(*command("cut"))
    assert [call[:2] for call in calls] == [(update, n) for update in (0, 1) for n in range(4)]
    assert_same_run(tmp_path / "cut", tmp_path / "whole")


@pytest.mark.slow
def test_reversing_the_tasks_gives_each_the_same_parameters(tmp_path):
    tasks = [task(np.fliplr, [2, 3, 3]), task(np.flipud, [3, 2, 3])]
    small = "agent=ppo", "network=mlp", "agent.rollout_steps=4", "agent.num_minibatches=1"
    small += "arch.policy_per_task=true", "arch.total_num_envs=2", "arch.total_timesteps=16"

    def params(name, own):
        given = custom(tmp_path / f"{name}_tasks", dict(zip("ab", own, strict=True)))
        train(*small, "arch.num_evaluation=1", *given, *QUIET, f"run_dir={tmp_path / name}")
        return [x[0] for key, x in saved_arrays(tmp_path / name).items() if "agent.params" in key]

    forward, backward = params("forward", tasks), params("backward", tasks[::-1])
    assert any((x[0] != x[1]).any() for x in forward)
    np.testing.assert_equal(forward, [x[::-1] for x in backward])


@pytest.mark.slow
def test_batches_are_sized_from_the_devices_memory(tmp_path, monkeypatch):
    own = "arch.policy_per_task=true", "arch.num_seeds=2"
    setup = prepare(load_config([*settings(tmp_path, write_tasks(tmp_path / "tasks")), *own]))
    mesh = make_mesh(1, 2)
    state = placed(mesh, trainer.start(setup.parts, np.zeros(2, np.uint32), None))
    tasks = TaskTrainer(setup.parts, mesh, state, setup.config.arch)

    def at_once(memory):
        monkeypatch.setattr(per_task, "memory_of", lambda device: memory)
        return tasks.at_once(Size(3, 3), state)

    assert at_once(None) == at_once(1) == 1
    assert 1 < (fewer := at_once(10**6)) < at_once(10**7) < 11 * fewer
