"""Runs that are stopped in every way."""

import resource
import signal
import subprocess
import sys

import pytest
import running
from running import assert_same_run, contents, finish, launch, metric_lines, pause_when, train
from test_runs import UPDATE, short
from tiny import settings, write_tasks

from arcbase.envs import InputError
from arcbase.experiment.errors import RunError
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.storage.answers import Log
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import signals, trainer

pytestmark = pytest.mark.slow

SIZE = 12, 6  # updates and evaluations


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(*short(folder, *SIZE))
    return folder


def kill_when(command, condition):
    process = launch(*command)
    try:
        pause_when(process, condition)
        with pytest.raises(InputError, match="Another process is training"):
            train(*command)
    finally:
        process.kill()
    assert finish(process)[0] == -signal.SIGKILL


def test_a_run_that_is_killed_twice_ends_as_an_unbroken_one(unbroken, tmp_path, capsys):
    def saving():
        return len(RunFolder(tmp_path).metrics()) >= 2 and any(tmp_path.glob("*/.*.tmp/*"))

    kill_when(short(tmp_path, *SIZE), (tmp_path / "run.json").exists)  # before any checkpoint
    kill_when(short(tmp_path, *SIZE), saving)
    train(*short(tmp_path, *SIZE))
    assert "Resuming from step" in capsys.readouterr().out
    assert_same_run(tmp_path, unbroken)
    assert not any(tmp_path.glob("checkpoints/.*"))


def signal_in(owner, name, count, number, monkeypatch):
    """Sends the signal in that call of a function. Gives a list of the calls that went on."""
    real, calls, went_on = getattr(owner, name), iter(range(1, 10**6)), []

    def call(*given, **named):
        if (this := next(calls)) == count:
            signal.raise_signal(number)
        went_on.append(this)
        return real(*given, **named)

    monkeypatch.setattr(owner, name, call)
    return went_on


@pytest.mark.parametrize(
    ("owner", "name", "count", "number", "saved"),
    [
        (trainer, "train", 1, signal.SIGINT, []),
        (trainer, "train", 2, signal.SIGTERM, [UPDATE]),
        (Evaluator, "play_these", 1, signal.SIGINT, []),
        (Evaluator, "play_these", 2, signal.SIGINT, [2 * UPDATE]),
    ],
    ids=["compiling", "training", "evaluating step 0", "evaluating"],
)
def test_a_signal_waits_only_for_training_and_the_run_resumes(
    owner, name, count, number, saved, unbroken, tmp_path, monkeypatch, capsys
):
    went_on = signal_in(owner, name, count, number, monkeypatch)
    with pytest.raises(SystemExit, match=str(128 + number)):
        train(*short(tmp_path, *SIZE))
    assert went_on == ([1, 2] if (owner, count) == (trainer, 2) else [*range(1, count)])
    assert Checkpoints(RunFolder(tmp_path)).steps() == saved
    assert (f"Saving at step {saved[0]}" if saved else "Stopping") in capsys.readouterr().err
    train(*short(tmp_path, *SIZE))
    assert_same_run(tmp_path, unbroken)


def test_a_signal_ends_the_answering_of_test_inputs_and_queues_the_job_again(tmp_path, monkeypatch):
    command, queued = settings(tmp_path / "run", write_tasks(tmp_path / "tasks")), []
    monkeypatch.setattr(signals, "requeue_if_preempted", lambda: queued.append(True))
    signal_in(Log, "add", 1, signal.SIGTERM, monkeypatch)  # when the first task has its answer
    with pytest.raises(SystemExit, match="143"):
        train(*command)
    assert (queued, len(metric_lines(tmp_path / "run"))) == ([True], 2)
    assert train(*command)["test_accuracy"] == 0.5


def test_a_signal_ends_a_call_that_runs_no_handler_as_the_compiler_runs_none():
    script = """
import hashlib, os, threading
from arcbase.experiment.training import signals
signals._PATIENCE_SECONDS = 0.1
with signals.stopping_at_once():
    threading.Timer(0.5, os.kill, (os.getpid(), 15)).start()
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # minutes in C
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (143, b"Stopping. The same run_dir resumes.\n")


@pytest.mark.exhaustive
@pytest.mark.parametrize("agent", ["dqn", "ppo_rnn"])
def test_a_replay_buffer_and_a_memory_resume_exactly(agent, tmp_path, monkeypatch):
    def command(name):
        sizes = "agent.rollout_steps=8", "arch.total_num_envs=128", "network.dense=[8]"
        budget = running.short(tmp_path / name, 48, 6)  # enough for DQN's replay to wrap
        return "env=tmaze", f"agent={agent}", *sizes, *budget

    train(*command("whole"))
    signal_in(Evaluator, "play_these", 6, signal.SIGTERM, monkeypatch)
    with pytest.raises(SystemExit):
        train(*command("cut"))
    train(*command("cut"))
    assert_same_run(tmp_path / "cut", tmp_path / "whole")


def test_a_write_that_finds_no_room_is_explained_and_costs_no_checkpoint(tmp_path):
    train(*short(tmp_path))
    before = contents(tmp_path / "checkpoints")
    # A limit on the size of files fails writes as a full disk does.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(RunError, match=r"Cannot write .*checkpoints.*File too large"):
            train(*short(tmp_path, 8))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path / "checkpoints") == before
    train(*short(tmp_path, 8))
    assert [row["step"] // UPDATE for row in metric_lines(tmp_path)] == [2, 4, 6, 8]
