"""One run on several devices and processes. The reference is the same run on one device."""

import os
import re
import signal
import socket

import jax
import numpy as np
import pytest
from running import UPDATE, finish, launch, metric_lines, pause_when, saved_arrays, short, train

from arcbase.envs import InputError
from arcbase.experiment.launch import hosts
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow

CHEAP = "env=corridor", "agent=random"


def on_devices(count, *overrides):
    return launch(*overrides, env=os.environ | {"JAX_NUM_CPU_DEVICES": str(count)})


def on_two_processes(*each_ones_overrides):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"distributed.coordinator_address=127.0.0.1:{probe.getsockname()[1]}"
    return [
        on_devices(2, *own, address, "distributed.num_processes=2", f"distributed.process_id={i}")
        for i, own in enumerate(each_ones_overrides)
    ]


def assert_close(folder, other, step):
    ours, theirs = saved_arrays(folder, step), saved_arrays(other, step)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-3, atol=2e-4, err_msg=name)


def test_a_run_passes_from_four_devices_to_one(tmp_path):
    alone, moving = tmp_path / "alone", tmp_path / "moving"
    status, output = finish(on_devices(4, *short(moving, 1, evaluations=1)))
    assert status == 0, output
    assert len(RunFolder(moving).summary()["hardware"]["devices"]) == 4
    for folder, updates in ((alone, 1), (alone, 2), (moving, 2)):
        train(*short(folder, updates, evaluations=1))
    for updates in (1, 2):
        assert_close(moving, alone, updates * UPDATE)


def test_two_processes_resume_a_run_that_only_the_first_can_see(tmp_path):
    alone, moving, unused = tmp_path / "alone", tmp_path / "moving", tmp_path / "unused"

    def size(folder, updates):  # An update on the corridor is four times as long.
        return ["env=corridor", *short(folder, 4 * updates, evaluations=1)]

    for folder, updates in ((alone, 1), (alone, 2), (moving, 1)):
        train(*size(folder, updates))
    ends = [*map(finish, on_two_processes(size(moving, 2), size(unused, 2)))]
    assert [status for status, _ in ends] == [0, 0], ends
    assert "Resuming from step" in ends[0][1]
    assert "step" not in ends[1][1]
    assert not unused.exists()
    assert len(RunFolder(moving).summary()["hardware"]["devices"]) == 4
    assert "distributed" not in RunFolder(moving).config()
    assert_close(moving, alone, 8 * UPDATE)
    for ours, theirs in zip(metric_lines(moving), metric_lines(alone), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("first", "number", "last_words", "cause"),
    [
        (0, signal.SIGTERM, "Saving at step", "Process 0 stopped .signal 15"),
        (0, signal.SIGKILL, "", "was killed|leader task"),
        (1, signal.SIGKILL, "", "was killed|tasks have crashed"),
    ],
    ids=["leader stopped", "leader killed", "follower killed"],
)
def test_when_one_process_is_ended_the_other_says_why(first, number, last_words, cause, tmp_path):
    given = *CHEAP, *short(tmp_path, 10**6, 10**5)
    processes = on_two_processes(given, given)
    pause_when(processes[first], lambda: len(RunFolder(tmp_path).metrics()) >= 2)
    processes[first].send_signal(number)
    processes[first].send_signal(signal.SIGCONT)
    status, output = finish(processes.pop(first))
    assert status in (128 + number, -signal.SIGKILL)
    assert last_words in output
    output = processes[0].communicate(timeout=80)[0]  # JAX alone waits 100 s at the least.
    assert processes[0].returncode != 0
    assert re.search(cause, output), output


def test_the_leader_ends_with_the_error_of_a_follower(tmp_path):
    given = *CHEAP, *short(tmp_path / "run")
    ends = [*map(finish, on_two_processes(given, [*given, "env.length=1"]))]
    assert [status for status, _ in ends] == [1, 2], ends
    assert "Process 1 stopped (InputError: env.length=1" in ends[0][1]
    assert not (tmp_path / "run").exists()


def test_processes_with_different_configs_are_refused(monkeypatch):
    def gather(digest):
        digests.append(digest)
        return np.stack(digests)

    digests = []
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    monkeypatch.setattr(hosts, "process_allgather", gather)
    for folder in ("a", "b"):
        hosts.check_same_experiment({"run_dir": folder, "agent": {"gamma": 0.9}}, {})
    with pytest.raises(InputError, match="different configs"):
        hosts.check_same_experiment({"run_dir": "a", "agent": {"gamma": 0.5}}, {})


def test_a_gpu_changes_no_size_and_the_run_suggests_larger_ones(tmp_path, monkeypatch, capsys):
    def begin(setup, *_):
        raise SystemExit((setup.parts.agent.spec.num_envs, setup.budget.final_step))

    monkeypatch.setattr("arcbase.experiment.launch.run._complete", begin)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    for agent in ("ppo", "dqn"):
        for own, sizes in ([], "128, 200704"), (["arch=gpu"], "2048, 3211264"):
            with pytest.raises(SystemExit, match=sizes):
                train(f"agent={agent}", *own, f"run_dir={tmp_path}/{agent}{len(own)}")
            assert ("arch=gpu has larger ones" in capsys.readouterr().err) == (not own)
