"""Which overlays a run gets, and what wins over them."""

import sys

import pytest
import yaml
from running import QUIET, ROOT

from arcbase.experiment import load_config
from arcbase.experiment.commands import train as train_command
from arcbase.experiment.launch import jobs
from arcbase.experiment.storage.run_folder import RunFolder


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    (tmp_path / "agent").mkdir()

    def output(*arguments):
        monkeypatch.setattr(sys, "argv", ["arcbase", f"--config-dir={tmp_path}", *arguments])
        train_command.main()
        return capsys.readouterr()

    return output


@pytest.fixture
def shown(command):
    return lambda *given: yaml.safe_load(command(*given, "--cfg", "job", "--resolve").out)


@pytest.mark.parametrize(
    ("overrides", "gamma"),
    [
        ("", 0.3),
        ("network=mlp", 0.5),
        ("network=mlp agent=ppo_rnn", 0.5),
        ("env.scenario.name=AGI1-train", 0.1),
        ("env.scenario.name=AGI1-train env.action.mode=bbox", 0.3),
        ("env.scenario.name=AGI1-train env.observation_wrappers.answer_grid=false", 0.3),
        ("env.scenario.name=AGI1-train network=mlp", 0.5),
        ("env=cartpole", 0.99),
        ("env=ant", 0.97),
        ("network=mlp agent.gamma=0.3", 0.3),
        ("network=mlp tuned/ppo=[]", 0.3),
        ("experiment=arcle_random", 0.0),
    ],
)
def test_overlays_win_over_the_agent_and_lose_to_presets_and_the_command(overrides, gamma):
    assert load_config(overrides.split())["agent"]["gamma"] == gamma


def test_a_copy_of_pqn_under_another_name_keeps_its_layer_norm_and_overlays(shown, tmp_path):
    text = (ROOT / "configs/agent/pqn.yaml").read_text().replace("name: pqn", "name: mine")
    (tmp_path / "agent/mine.yaml").write_text(text)
    assert shown("agent=mine")["network"]["layer_norm"] is True
    assert shown("agent=mine", "env=jumanji")["agent"]["gamma"] == 0.95


def test_a_file_that_builds_on_ppo_wins_over_its_overlays(shown, tmp_path):
    text = "# @package _global_\ndefaults: [ppo, _self_]\nagent: {gamma: 0.3}\n"
    (tmp_path / "agent/mine.yaml").write_text(text)
    agent = shown("agent=mine", "env=cartpole")["agent"]
    assert (agent["gamma"], agent["reward_clip"]) == (0.3, 50)


def test_a_users_overlay_reaches_a_run_and_each_job_of_a_sweep(command, tmp_path, monkeypatch):
    (tmp_path / "tuned/ppo").mkdir(parents=True)
    (tmp_path / "tuned/ppo/tmaze-mlp.yaml").write_text("# @package _global_\nagent: {gamma: 0.1}")
    gammas = []
    for module in (train_command, jobs):
        monkeypatch.setattr(module, "run", lambda c, _: gammas.append(c["agent"]["gamma"]))
    monkeypatch.setattr("arcbase.experiment.launch.sweeps.prepare", lambda config: None)
    command("env=tmaze")
    command("-m", "env=glob([corr*,tm*])", f"run_dir={tmp_path / 'out'}")
    assert gammas == [0.1, 0.99, 0.1]


@pytest.mark.parametrize(
    ("overrides", "num_envs", "steps"),
    [
        ("", 16 * 128, 16 * 2e5),
        ("agent=dqn", 16 * 128, 16 * 2e5),
        ("agent=pqn env=arc_task", 16 * 32, 16 * 2e5),
        ("env=arc_rules", 64 * 32, 64 * 2e5),
        ("env=corridor", 16 * 128, 16 * 5e4),
        ("arch.total_num_envs=64", 64, 16 * 2e5),
        ("network=cells_transformer", 128, 2e5),
        ("experiment=sparse", 16 * 128, 2.5e6),
    ],
)
def test_gpu_sizes_multiply_the_agents_and_lose_to_presets_and_the_command(
    overrides, num_envs, steps
):
    arch = load_config(["arch=gpu", *overrides.split()])["arch"]
    assert (arch["total_num_envs"], arch["total_timesteps"]) == (num_envs, steps)


def test_gpu_sizes_are_shown_and_grow_dqns_replay_and_batch(shown):
    config = shown("arch=gpu", "agent=dqn")
    assert (config["agent"]["replay_steps"], config["agent"]["batch_size"]) == (8 * 16384, 16 * 64)
    assert config == load_config(["arch=gpu", "agent=dqn"])


@pytest.mark.parametrize(
    "given", ["agent=random", "experiment=task_planner", "agent=vote", "arch.policy_per_task=true"]
)
def test_gpu_sizes_leave_alone_what_trains_no_single_policy(given):
    assert load_config(["arch=gpu", given]) == load_config([given])


@pytest.mark.slow
def test_the_command_that_started_a_run_resumes_it_after_a_default_is_retuned(command, tmp_path):
    text, run = (ROOT / "configs/agent/random.yaml").read_text(), tmp_path / "run"
    given = "agent=mine", "env=corridor", *QUIET, f"run_dir={run}"
    (tmp_path / "agent/mine.yaml").write_text(text)
    command(*given)
    retuned = text.replace("rollout_steps: 16", "rollout_steps: 8").replace("sample", "greedy")
    (tmp_path / "agent/mine.yaml").write_text(retuned)
    assert "keeps its own" in command(*given, "arch.total_timesteps=22528").err
    assert [row["step"] for row in RunFolder(run).metrics()] == [10 * 2048, 11 * 2048]
    with pytest.raises(SystemExit, match="2"):
        command(*given, "arch.seed=1")


def test_the_sweep_over_observations_gives_every_job_the_same_agent(command, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(jobs, "run", lambda config, _: seen.append(config))
    monkeypatch.setattr("arcbase.experiment.launch.sweeps.prepare", lambda config: None)
    fewer = "arch.seed=0", "env.observation_wrappers.contextual=true", f"run_dir={tmp_path / 'out'}"
    command("experiment=observations_agi1", *fewer)
    assert {x["env"]["observation_wrappers"]["answer_grid"] for x in seen} == {False, True}
    assert all(x["agent"] == load_config()["agent"] for x in seen)
