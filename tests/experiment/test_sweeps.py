"""Sweeps under each launcher. SLURM is a stand-in here; test_slurm.py has the real one."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import submitit  # noqa: F401  Imported within a test, it would close pytest's captured stderr.
import yaml
from hydra.plugins.sweeper import Sweeper
from running import QUIET, ROOT, assert_same_run, contents, finish, launch, pause_when

from arcbase.experiment.commands import report
from arcbase.experiment.errors import RunError
from arcbase.experiment.launch import jobs, shares
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow

CORRIDOR = "env=corridor", "arch.total_timesteps=8192", "arch.num_evaluation=2", *QUIET


def finished(folder):
    return sorted(
        p.parent for p in folder.glob("*/run.json") if json.loads(p.read_text())["finished"]
    )


@pytest.mark.exhaustive
def test_a_killed_sweep_repeats_no_job_and_two_launchers_agree(tmp_path, capsys):
    def start(launcher, *more):
        given = f"hydra/launcher={launcher}", f"run_dir={tmp_path / launcher}", *more
        swept = "agent=random", "arch.seed=0,1", "logger.wandb.group=007"
        return launch("-m", *CORRIDOR, *swept, *given, start_new_session=True)

    folder = tmp_path / "joblib"
    # With two jobs side by side, half way would be over at once; so they go one to a batch.
    process = start("joblib", "hydra.sweeper.max_batch_size=1")
    pause_when(process, lambda: finished(folder))
    os.killpg(process.pid, signal.SIGKILL)
    finish(process)
    ((first, before),) = [(job, contents(job)) for job in finished(folder)]
    report.main([str(folder)])
    assert len(re.findall(r"^- (Missing|Unfinished)", capsys.readouterr().out, re.MULTILINE)) == 1

    for launcher in ("joblib", "submitit_local"):
        status, output = finish(start(launcher))
        assert status == 0, output
    assert (len(finished(folder)), contents(first)) == (2, before)
    share = len(shares.divide(shares.usable_cores(), [], 2)[0]["cores"])
    for job in finished(folder):
        assert_same_run(job, twin := tmp_path / "submitit_local" / job.name)
        assert RunFolder(job).summary()["hardware"]["cores"] == share or sys.platform == "darwin"
        for config in (RunFolder(job).config(), RunFolder(twin).config()):
            # A job's own process took the overlay, and the name as it was typed.
            assert (config["network"]["dense"], config["logger"]["wandb"]["group"]) == (
                [64, 64],
                "007",
            )


def test_a_failed_job_loses_no_other_and_shows_in_the_status(sweep, monkeypatch, capsys):
    def run(config, command):
        seeds.append(config["arch"]["seed"])
        return {"step": 1 / (config["arch"]["seed"] % 2)}

    seeds = []
    monkeypatch.setattr(jobs, "run", run)
    batches = "hydra.sweeper.max_batch_size=1"
    assert sweep("-m", "env=corridor", "arch.seed=0,1,2", batches, "run_dir=s") == 1
    assert seeds == [0, 1, 2]
    assert "2 of the jobs failed" in capsys.readouterr().err
    assert "ZeroDivisionError" in Path("s/failures/arch.seed=2,env=corridor.txt").read_text()
    assert sweep("-m", "env=corridor", "arch.seed=1", "run_dir=s") == 0
    assert len(json.loads(Path("s/jobs.json").read_text())) == 3


def test_a_search_in_which_every_trial_fails_says_why(sweep, monkeypatch, capsys):
    def run(config, command):
        raise RunError("The loss is not finite.")

    monkeypatch.setattr(jobs, "run", run)
    assert sweep("experiment=tune_ppo", "env=corridor", "hydra.sweeper.n_trials=2") == 1
    *_, cause, last = capsys.readouterr().err.splitlines()
    assert "not finite" in cause
    assert last.startswith("Error: Every trial of the search failed")


@pytest.mark.parametrize(("at_once", "workers"), [(1, 1), (9, 8)])
def test_joblib_starts_no_worker_that_would_wait_for_a_share(at_once, workers, sweep, monkeypatch):
    def parallel(pool, jobs):
        raise SystemExit(f"{pool.n_jobs} workers")

    monkeypatch.setattr("joblib.Parallel.__call__", parallel)
    pool = "hydra/launcher=joblib", "hydra.launcher.n_jobs=8", f"hydra.sweeper.n_jobs={at_once}"
    assert sweep("experiment=tune_ppo", "env=corridor", *pool) == f"{workers} workers"


@pytest.mark.exhaustive
def test_a_killed_worker_gets_a_cause_and_a_way_on(tmp_path):
    (tmp_path / "doomed.py").write_text(
        "import multiprocessing, signal\n"
        "from arcbase.envs.samplers import TaskSampler\n"
        "if multiprocessing.parent_process():\n"
        "    signal.raise_signal(signal.SIGKILL)\n"
    )
    pool = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "sampler._target_=doomed.TaskSampler"
    status, output = finish(launch("-m", *CORRIDOR, "arch.seed=0,1", *pool, cwd=tmp_path))
    assert status == 1
    assert "Traceback" not in output
    assert "Error: A job's process was killed" in output


@pytest.fixture
def cluster_preset(tmp_path):
    (tmp_path / "mine" / "experiment").mkdir(parents=True)
    for name, text in {
        "far": "defaults:\n  - override /hydra/launcher: slurm\n",
        "near": "arch: {seed: 1}\n",
    }.items():
        (tmp_path / "mine" / "experiment" / f"{name}.yaml").write_text(
            f"# @package _global_\n{text}"
        )
    return "--config-dir", tmp_path / "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m experiment=near,far", "Hydra ignores in a swept config"),
        ("experiment=far", "meant for SLURM"),
        ("hydra/launcher=slurm", "meant for SLURM"),
        ("-m hydra/launcher=slurm", "not on the PATH"),
        ("-m distributed.num_processes=2", "needs hydra/launcher=slurm"),
        ("-m agent.gamma=interval(0,1)", "needs a search"),
        ("-m hydra/sweeper=optuna", "would minimise"),
        ("experiment=tune_ppo objective=test_accuracy", "may never choose a model"),
        ("experiment=tune_ppo objective=acuracy", "Did you mean accuracy"),
    ],
)
def test_what_cannot_be_launched_is_refused(
    arguments, message, sweep, cluster_preset, monkeypatch, capsys
):
    monkeypatch.setenv("PATH", "")
    assert sweep(*cluster_preset, *arguments.split(), "run_dir=out") == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_the_batch_script_has_the_resources_the_cap_and_the_warning(
    sweep, tmp_path, monkeypatch, capsys
):
    (tools := tmp_path / "bin").mkdir()
    for name in ("sbatch", "srun"):  # It keeps the script, and then refuses the job.
        (tools / name).write_text(
            f'#!/bin/sh\n/bin/cp "$1" {tmp_path}/script\necho full >&2\nexit 1\n'
        )
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    settings = "partition=long", "gpus_per_node=1", "array_parallelism=2", "timeout_min=30"
    given = "hydra/launcher=slurm", *(f"hydra.launcher.{each}" for each in settings)
    assert sweep("-m", "env=corridor", "arch.seed=0,1,2", *given, "run_dir=out") == 1
    assert "refused, or was killed: full" in capsys.readouterr().err
    options = {line.removeprefix("#SBATCH --") for line in Path("script").read_text().splitlines()}
    assert options >= {"array=0-2%2", "partition=long", "gpus-per-node=1", "cpus-per-task=4"}
    assert options >= {"mem=8GB", "time=30", "signal=USR2@120"}
    assert not list(Path("out").glob("*/run.json"))


def test_a_search_picks_its_best_trial_and_started_again_repeats_none(sweep):
    search = "experiment=tune_ppo", *CORRIDOR, "hydra.sweeper.n_trials=2", "run_dir=out"
    assert sweep(*search) == 0
    trials = {job: contents(job) for job in finished(Path("out"))}
    means = {
        RunFolder(job).config()["agent"]["gamma"]: (
            sum(row["episode_return"] for row in RunFolder(job).metrics()) / 2
        )
        for job in trials
    }
    best = yaml.safe_load(Path("out/optimization_results.yaml").read_text())
    assert len(means) == 2
    assert best["best_value"] == means[best["best_params"]["agent.gamma"]] == max(means.values())
    assert sweep(*search) == 0
    assert {job: contents(job) for job in finished(Path("out"))} == trials


@pytest.mark.parametrize(
    ("name", "count"), [("agents_by_modes", 30), ("observations_agi1", 24), ("observations", 40)]
)
def test_a_named_sweep_lists_its_jobs(name, count, sweep, monkeypatch):
    monkeypatch.setattr("arcbase.experiment.launch.sweeps.prepare", lambda config: None)
    monkeypatch.setattr(Sweeper, "validate_batch_is_legal", lambda *_: sys.exit(0))
    assert sweep(f"experiment={name}") == 0
    assert len(json.loads(Path("outputs", name, "jobs.json").read_text())) == count


def test_hydra_accepts_the_arguments_that_a_wandb_agent_makes():
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

    file = yaml.safe_load((ROOT / "configs" / "wandb_sweep.yaml").read_text())
    values = {
        key: {
            "value": spec["values"][-1] if "values" in spec else spec.get("value", spec.get("min"))
        }
        for key, spec in file["parameters"].items()
    }
    _, _, *fixed, macro = file["command"]
    made = create_sweep_command_args({"args": values})[macro.strip("${}")]
    setup = prepare(load_config([*fixed, *made]))
    assert (setup.parts.agent.learning_rate, setup.config.logger.wandb.mode) == (3e-4, "online")
    assert not setup.parts.env.unwrapped.actions.use_mask
    assert (ROOT / file["program"]).exists()


@pytest.mark.parametrize(
    ("count", "cores", "gpus"),
    [
        (1, [[0, 1, 2, 3, 4]], [["a", "b"]]),
        (2, [[0, 1], [2, 3]], [["a"], ["b"]]),
        (6, [[0], [1], [2], [3], [4], [0]], [["a"], ["b"]] * 3),
    ],
)
def test_cores_and_gpus_are_shared_out_equally(count, cores, gpus):
    parts = shares.divide(range(5), ["a", "b"], count)
    assert [(part["cores"], part["gpus"]) for part in parts] == list(zip(cores, gpus, strict=True))
    assert {part["on_a_gpu"] for part in parts} == {-(-count // 2)}


def test_processes_get_a_gpu_each_and_a_killed_one_leaves_its_own(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    child = (
        "import os, runpy; "
        f"runpy.run_path({shares.__file__!r})['take_share'](); "  # An import would bring JAX.
        "print(os.environ['CUDA_VISIBLE_DEVICES'], flush=True); input()"
    )

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen([sys.executable, "-c", child], **pipes)

    with shares.sharing(2):
        holders = {each.stdout.readline(): each for each in [start(), start()]}
        late = start()
    assert holders.keys() == {"3\n", "5\n"}
    holders["5\n"].kill()
    holders["5\n"].communicate()
    assert late.communicate("\n", timeout=60)[0] == "5\n"
    holders["3\n"].communicate("\n")
