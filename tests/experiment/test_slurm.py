"""These tests submit jobs to a real SLURM. `.ci/start-slurm` starts one with a single node."""

import os
import signal
import subprocess

import pytest
from running import QUIET, assert_same_run, finish, launch, metric_lines, pause_when

from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.skipif(
    not os.environ.get("ARCBASE_TEST_SLURM"), reason="set ARCBASE_TEST_SLURM=1 to submit real jobs"
)

SMALL = "env=corridor", "hydra.launcher.cpus_per_task=1", "hydra.launcher.mem_gb=2", *QUIET


def submit(folder, *overrides):
    return launch("-m", "hydra/launcher=slurm", *SMALL, *overrides, f"run_dir={folder}")


def running_job(folder):
    """Two jobs that differ in nothing that they use. Gives the first's id once it has saved."""
    size = "arch.total_timesteps=1e6", "arch.num_evaluation=8"
    process = submit(
        folder, *size, "evaluation.episodes=16,17", "hydra.launcher.array_parallelism=2"
    )
    pause_when(process, lambda: any(folder.glob("*episodes=16*/checkpoints/[0-9]*")))
    process.send_signal(signal.SIGCONT)
    return process, next(folder.glob(".submitit/*_0")).name


INTERRUPTIONS = {
    "warned": "scancel --signal=USR2 {}",
    "requeued": "scontrol requeue {}",
    "pre-empted": "sbatch --partition=urgent --exclusive --output=/dev/null --wrap=true",
}


@pytest.mark.parametrize("interrupt", INTERRUPTIONS.values(), ids=INTERRUPTIONS)
def test_an_interrupted_job_saves_queues_again_and_ends_as_an_unbroken_one(interrupt, tmp_path):
    process, job = running_job(tmp_path)
    subprocess.run(interrupt.format(job).split(), check=True)
    status, output = finish(process)
    assert status == 0, output
    log = next(tmp_path.glob(".submitit/*_0/*log.out")).read_text()
    assert log.index("Saving at step") < log.index("Resuming from step")
    (broken,), (unbroken,) = tmp_path.glob("*episodes=16*"), tmp_path.glob("*episodes=17*")
    assert_same_run(broken, unbroken)


def test_scancel_ends_a_job(tmp_path):
    process, job = running_job(tmp_path)
    subprocess.run(["scancel", job.partition("_")[0]], check=True)
    state = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}"]
    pause_when(process, lambda: subprocess.check_output(state, text=True) == "CANCELLED\n")
    process.kill()
    finish(process)
    assert "Saving at step" in next(tmp_path.glob(".submitit/*_0/*log.out")).read_text()


def test_one_run_spreads_over_the_tasks_of_a_job(tmp_path):
    two = "distributed.num_processes=2", "hydra.launcher.tasks_per_node=2"
    status, output = finish(submit(tmp_path, *two))
    assert status == 0, output
    (job,) = tmp_path.glob("env=*")
    assert len(RunFolder(job).summary()["hardware"]["devices"]) == 2
    assert metric_lines(job)[-1]["episode_return"] == pytest.approx(0.7)
