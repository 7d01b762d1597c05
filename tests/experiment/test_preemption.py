"""SIGTERM under SLURM, with a stand-in for `scontrol`. test_slurm.py has the real one."""

import signal

import pytest

from arcbase.experiment.training.signals import StopRequest

WHEN = "PreemptTime=2026-01-15T10:00:00"


@pytest.mark.parametrize(
    ("facts", "number", "requeued"),
    [
        (f"JobState=RUNNING Requeue=1 {WHEN}", signal.SIGTERM, True),
        (f"JobState=RUNNING Requeue=1 {WHEN}", signal.SIGINT, False),
        (f"JobState=RUNNING Requeue=0 {WHEN}", signal.SIGTERM, False),
        (f"JobState=COMPLETING Requeue=1 {WHEN}", signal.SIGTERM, False),
        ("JobState=COMPLETING Requeue=1 PreemptTime=None", signal.SIGTERM, False),
        ("JobState=RUNNING Requeue=1", signal.SIGTERM, False),
    ],
    ids=["pre-empted", "ctrl-c", "no-requeue", "cancelled in grace", "cancelled", "killed"],
)
def test_only_a_preempted_job_queues_again(facts, number, requeued, tmp_path, monkeypatch):
    (tmp_path / "scontrol").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\necho {facts}\n')
    (tmp_path / "scontrol").chmod(0o755)
    (tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, value in {"JOB_ID": "7", "ARRAY_JOB_ID": "7", "ARRAY_TASK_ID": "2"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    stop = StopRequest()
    with pytest.raises(SystemExit, match=str(128 + number)), stop:
        signal.raise_signal(number)
        stop.check(0)
    assert ("requeue 7_2\n" in (tmp_path / "calls").read_text()) == requeued
