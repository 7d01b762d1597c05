"""A policy per task learns at the task's own size."""

import signal

import jax
import numpy as np
import pytest
from running import QUIET, assert_same_run, train
from tiny import pair, settings, write_tasks

from arcbase.envs import InputError
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import per_task, snapshots, trainer
from arcbase.experiment.training.devices import make_mesh, placed
from arcbase.experiment.training.per_task import Size, TaskTrainer
from arcbase.experiment.training.update import first_carry, update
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
        ("experiment=heldout", True),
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
    by_size = {Size(4, 2): [0, 2], Size(12, 1): [1], Size(11, 6): [3]}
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


SMALL_VOTE = (
    *("experiment=heldout", "agent.networks=[]", "agent.left_out=0", "agent.rules.tries=2"),
    *("arch.total_timesteps=2", "env.test_canvas=8", *QUIET),
)


@pytest.fixture(scope="module")
def vote(tmp_path_factory):
    """The command, and its folder. No grid but a test output has more than 4 rows."""
    folder = tmp_path_factory.mktemp("vote")
    double = task(lambda grid: grid.repeat(2, 0).repeat(2, 1), [2, 1, 2, 2, 4])
    many = task(np.fliplr, [3] * 41)
    many["test"] = task(np.fliplr, [4] * 34)["train"]
    command = *SMALL_VOTE, *custom(folder / "tasks", {"double": double, "many": many})
    train(*command, f"run_dir={folder}/run")
    return command, folder / "run"


@pytest.mark.slow
def test_the_vote_takes_40_demonstrations_and_33_tests_and_its_answers_outgrow_the_canvas(vote):
    scores = RunFolder(vote[1]).summary()["per_task"]
    assert [(own["accuracy"], own["test_accuracy"]) for own in scores.values()] == [(1, 1)] * 2


@pytest.mark.slow
def test_the_votes_painters_alone_get_room_for_an_answer_beyond_their_side(vote):
    setup = prepare(RunFolder(vote[1]).config())
    (params,) = snapshots.load_params(setup.parts, RunFolder(vote[1]))[1]
    own, agent = jax.tree.map(lambda x: x[0], params), setup.evaluator.for_tests.agent
    sides = [agent.for_inputs(own, [np.ones((n, 2), np.int8)])[0].painted_side for n in (3, 4)]
    assert sides == [6, 8]  # The answers have 6 rows, and 8.


@pytest.mark.slow
def test_the_vote_calls_no_python_from_compiled_code_so_it_needs_no_cpu_device():
    setup, key = prepare(load_config(["experiment=heldout"])), jax.random.key(0)
    parts, agent = setup.parts, setup.evaluator.for_tests.agent
    params = jax.jit(agent.init_params)(key)
    carry = jax.eval_shape(first_carry, parts, key, params)
    assert "callback" not in str(jax.make_jaxpr(update)(parts, key, carry, 0.0))
    agent, known = agent.for_inputs(params, [np.ones((5, 5), np.int8)])
    answering = jax.make_jaxpr(agent.initial_state, static_argnums=2)
    assert "callback" not in str(answering(known, agent.spec.observation_space.zeros(1), False))


@pytest.mark.slow
def test_the_search_for_programs_stops_and_resumes_at_the_next_task(vote, tmp_path, monkeypatch):
    (command, whole), calls = vote, stop_after(1, "search", monkeypatch)
    with pytest.raises(SystemExit, match="143"):
        train(*command, f"run_dir={tmp_path}")
    assert places(tmp_path) == ["0+1"]
    with pytest.raises(InputError, match="no checkpoint yet"):
        snapshots.load_params(prepare(load_config(command)).parts, RunFolder(tmp_path))
    with pytest.raises(InputError, match="holds a different experiment"):
        train(*command, "agent.even_bits=9", f"run_dir={tmp_path}")
    train(*command, f"run_dir={tmp_path}")
    assert calls == [(0,), (1,)]
    assert_same_run(tmp_path, whole)
    assert (tmp_path / "submission.json").read_text() == (whole / "submission.json").read_text()


@pytest.mark.parametrize(
    "key", ["even_bits=8", "max_painted_side=6", "policy_weight=1", "painter_weight=0"]
)
def test_a_setting_for_a_part_that_the_vote_lacks_is_refused(key):
    with pytest.raises(InputError, match=key.partition("=")[0]):
        prepare(load_config(["agent=vote", f"+agent.{key}"]))


@pytest.mark.parametrize(("agent", "size"), [("vote", 32), ("search", 40)])
def test_each_of_many_demonstrations_reaches_a_solver(agent, size, tmp_path):
    pairs = [pair([[*divmod(n, 10)]], [[0]]) for n in range(40)]
    tasks = custom(tmp_path, {"many": {"train": pairs, "test": pairs[:1]}})
    parts = prepare(load_config([f"agent={agent}", *tasks])).parts

    def numbers(key):
        given = None, None, parts.env.unwrapped, parts.env_params, key
        return parts.agent.source.next_batch(*given)[1].inputs[:, 0, :2] @ np.array([10, 1])

    drawn = np.asarray(jax.jit(jax.vmap(numbers))(jax.random.split(jax.random.key(0), 10)))
    assert {len({*batch}) for batch in drawn} == {size}
    assert {*drawn.ravel()} == {*range(40)}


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
