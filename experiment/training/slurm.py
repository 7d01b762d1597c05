"""Tells SLURM's pre-emption from `scancel`, both of which arrive as SIGTERM."""

import os
import re
import subprocess

from arcbase.experiment.errors import warn


def requeue_if_preempted() -> None:
    """A job that exits in its grace time counts as ended, unless it queues itself again first."""
    if not (job := os.environ.get("SLURM_JOB_ID")):
        return
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):  # One task's own id is the whole array's.
        job = f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    try:
        facts = dict(re.findall(r"(\w+)=(\S*)", _scontrol("show", "job", job)))
        preempted = facts.get("PreemptTime", "None") != "None"
        # One that no longer runs was cancelled, or SLURM has queued it already.
        if preempted and facts.get("JobState") == "RUNNING" and facts.get("Requeue") != "0":
            _scontrol("requeue", job)
    except (OSError, subprocess.SubprocessError) as error:
        warn(f"If job {job} was pre-empted, it may not be queued again: {error}")


def _scontrol(*arguments: str) -> str:
    return subprocess.check_output(["scontrol", *arguments], errors="replace", timeout=60)
