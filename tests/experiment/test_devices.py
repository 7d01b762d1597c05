"""One run on several devices and processes. The reference is the same run on one device."""

import os
import signal
import socket

import numpy as np
import pytest
from running import UPDATE, finish, launch, metric_lines, pause_when, saved_arrays, short, train

from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow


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


def test_a_run_passes_from_four_devices_to_two_processes_to_one_device(tmp_path):
    alone, moving, unused = tmp_path / "alone", tmp_path / "moving", tmp_path / "unused"

    def size(folder, updates):
        return [*short(folder, updates, evaluations=1), "checkpoint.keep=9"]

    for updates in (1, 2, 3):
        train(*size(alone, updates))

    status, output = finish(on_devices(4, *size(moving, 1)))
    assert status == 0, output
    assert len(RunFolder(moving).summary()["hardware"]["devices"]) == 4
    assert_close(moving, alone, UPDATE)

    ends = [*map(finish, on_two_processes(size(moving, 2), size(unused, 2)))]
    assert [status for status, _ in ends] == [0, 0], ends
    assert "Resuming from step" in ends[0][1]
    assert "step" not in ends[1][1]
    assert not unused.exists()
    assert len(RunFolder(moving).summary()["hardware"]["devices"]) == 4
    assert "distributed" not in RunFolder(moving).config()
    assert_close(moving, alone, 2 * UPDATE)

    train(*size(moving, 3))
    assert_close(moving, alone, 3 * UPDATE)
    for ours, theirs in zip(metric_lines(moving), metric_lines(alone), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)


@pytest.mark.exhaustive
def test_a_signal_stops_both_processes_after_the_first_has_saved(tmp_path):
    given = "env=corridor", "agent=dqn", "arch.num_seeds=2", *short(tmp_path, 10**5, 10**4)
    leader, follower = on_two_processes(given, given)
    pause_when(leader, lambda: len(RunFolder(tmp_path).metrics()) >= 4)
    for process in (leader, follower):
        process.send_signal(signal.SIGTERM)
    leader.send_signal(signal.SIGCONT)
    (status, output), (other_status, other_output) = finish(leader), finish(follower)
    assert (status, other_status) == (128 + signal.SIGTERM, 1), output + other_output
    assert "Saving at step" in output
    assert "Process 0 stopped" in other_output


@pytest.mark.exhaustive
def test_processes_with_different_configs_are_refused(tmp_path):
    given = "env=corridor", *short(tmp_path / "run")
    for status, output in map(finish, on_two_processes(given, [*given, "agent.gamma=0.5"])):
        assert status == 2
        assert "different configs" in output
    assert not (tmp_path / "run").exists()
