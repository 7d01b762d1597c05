"""What runs is the code as it stands, whatever ran before."""

import functools
import os
import subprocess
import sys

import pytest
from running import QUIET, train
from tiny import settings, write_tasks

from arcbase.envs.arc.rewards import similarity_reward
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow
PATCHED = """
import jax, helper
from arcbase.agents.ppo import PPO
from arcbase.experiment.commands.train import main

def objective(self, *given, plain=PPO.objective):
    loss, metrics = plain(self, *given)
    if helper.PRINTS:
        jax.debug.print("the loss is {}", loss)
    return helper.SCALE * loss, metrics

PPO.objective = objective
main()
"""


@functools.wraps(similarity_reward)
def generous(outcome, weights):
    return similarity_reward(outcome, weights) + 100


def test_a_reward_under_another_ones_name_is_not_taken_for_it(tmp_path):
    tasks, own = write_tasks(tmp_path / "tasks"), "reward.function=test_compiled_programs.generous"
    paid = train(*settings(tmp_path / "own", tasks), own)["episode_return"]
    plain = train(*settings(tmp_path / "plain", tasks))["episode_return"]
    assert (plain, paid) == pytest.approx(((10 - 1 - 1) / 3 - 0.005, plain + 100))


def test_an_edit_counts_whatever_the_files_time_and_a_torn_cache_names_its_folder(tmp_path):
    cache = tmp_path / "cache"

    def run(name, helper):
        (tmp_path / "helper.py").write_text(helper)
        os.utime(tmp_path / "helper.py", (0, 0))
        given = "env=corridor", "network.dense=[8]", "arch.num_evaluation=1", f"run_dir={name}"
        command = sys.executable, "-B", "-c", PATCHED, *given, *QUIET
        variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return RunFolder(tmp_path / name).metrics()[-1]["train/grad_norm"], done

    norm, done = run("still", "SCALE, PRINTS = 0, 1")
    assert norm == 0 and "the loss is" in done.stdout
    for entry in cache.glob("*-cache"):
        entry.write_bytes(entry.read_bytes()[:99])
    norm, done = run("learning", "SCALE, PRINTS = 1, 0")
    assert norm > 0 and "the loss is" not in done.stdout
    assert f"delete {cache}" in done.stderr
