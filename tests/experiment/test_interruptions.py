"""Real processes, stopped in every way."""

import resource
import signal

import pytest
from running import (
    UPDATE,
    assert_same_run,
    contents,
    exhaustive_with,
    finish,
    launch,
    metric_lines,
    pause_when,
    saved_arrays,
    short,
    train,
)

from arcbase.envs import InputError
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow

SIZE = 48, 6  # updates, enough for DQN's replay to wrap, and evaluations


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    def folder_of(agent):
        folder = tmp_path_factory.getbasetemp() / f"unbroken_{agent}"
        train(f"agent={agent}", *short(folder, *SIZE))
        return folder

    return folder_of


@pytest.fixture
def start():
    processes = []

    def started(*overrides, **options):
        processes.append(launch(*overrides, **options))
        return processes[-1]

    yield started
    for process in processes:
        process.kill()


def evaluations(folder):
    return len(RunFolder(folder).metrics())


@pytest.mark.parametrize("agent", exhaustive_with(["ppo", "dqn", "ppo_rnn"], "dqn", "rnn"))
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(agent, unbroken, start, tmp_path):
    wanted = unbroken(agent)
    moments = [
        lambda: (tmp_path / "run.json").exists(),  # before any checkpoint
        lambda: evaluations(tmp_path) >= 2 and any(tmp_path.glob("checkpoints/.*.tmp/*")),  # saving
        lambda: (tmp_path / "checkpoints" / str(40 * UPDATE)).exists(),  # between evaluations
    ]
    for moment in moments:
        process = start(f"agent={agent}", *short(tmp_path, *SIZE))
        pause_when(process, moment)
        process.kill()
        assert finish(process)[0] == -signal.SIGKILL
    status, output = finish(start(f"run_dir={tmp_path}"))
    assert status == 0, output
    assert "Resuming from step" in output
    assert_same_run(tmp_path, wanted)
    assert not any(tmp_path.glob("checkpoints/.*"))


def test_signals_save_and_exit_and_a_live_folder_is_locked(unbroken, start, tmp_path):
    for count, number in [(1, signal.SIGTERM), (3, signal.SIGINT)]:
        process = start(*short(tmp_path, *SIZE))
        pause_when(process, lambda count=count: evaluations(tmp_path) >= count)
        before = contents(tmp_path)
        with pytest.raises(InputError, match="Another process is training"):
            train(*short(tmp_path, *SIZE))
        assert contents(tmp_path) == before

        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        status, output = finish(process)
        assert status == 128 + number, output
        assert "Traceback" not in output
        step = max(int(path.name) for path in tmp_path.glob("checkpoints/*"))
        assert f"Saving at step {step:,}" in output
    train(*short(tmp_path, *SIZE))
    assert_same_run(tmp_path, unbroken("ppo"))


def test_a_write_that_finds_no_room_is_explained_and_costs_no_checkpoint(start, tmp_path):
    train(*short(tmp_path))
    before = saved_arrays(tmp_path)
    # A limit on the size of files, which the child inherits, fails writes as a full disk does.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        process = start(*short(tmp_path, 8))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    status, output = finish(process)
    assert status == 1
    assert f"Error: Cannot write {tmp_path / 'checkpoints'}" in output
    assert "File too large" in output
    assert "Traceback" not in output
    assert all((array == before[name]).all() for name, array in saved_arrays(tmp_path).items())
    train(*short(tmp_path, 8))
    assert [row["step"] // UPDATE for row in metric_lines(tmp_path)] == [2, 4, 6, 8]
