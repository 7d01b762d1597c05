import sys
from functools import cache
from pathlib import Path

import jax
import pytest
import yaml
from running import train
from tiny import settings, write_tasks

from arcbase.envs import InputError
from arcbase.envs.arc.build import ArcConfig
from arcbase.envs.arc.config import RewardConfig
from arcbase.envs.registry import parse_env
from arcbase.envs.settings import instantiate, key_of
from arcbase.experiment.launch.composition import load_config, overridden
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.schema import path_keys
from arcbase.experiment.storage.sweep_folder import job_name
from arcbase.experiment.training.devices import make_mesh
from arcbase.experiment.training.loop import next_evaluation

COMMANDS = {
    "arch.total_num_env=8": "Did you mean arch.total_num_envs",
    "agent=dqn agent.n_stpe=1": "Did you mean agent.n_step",
    "learning_rate=0.1": "Did you mean agent.learning_rate",
    "agent=pop": "agent=pop is not known. Choose from alphazero",
    "agnet=dqn": "Did you mean agent",
    "env.scenario.name=Mini-esay": "Did you mean easy",
    "env.action.mode=box": "env.action.mode=box is not known. Did you mean bbox?",
    "arch.num_devices=3": "JAX sees only 1",
    "experiment=held_out": "Did you mean heldout",
    "init_from=nowhere": "is not a run folder",
    "agent.gamma=0.5,0.9": "--multirun",
    "run_dir=(": "Cannot read the override",
    "-m agent.gama=0.5,0.9": "Did you mean agent.gamma",
    "-m env.action.mode=point,box": "Did you mean bbox",
    "-m env=corridor checkpoint.keep=2,3": "Two jobs would share the folder env=corridor",
}
VALUES = {
    "+agent.gama=0.9": "Did you mean gamma",
    "+env.action.modes=bbox": "Did you mean mode",
    "env.scenario.name=mini-easy": "Did you mean Mini-easy",
    "env.scenario.name=Mini-Most_Common_color": "Most_Common_color_l6ab0lf3xztbyxsu3p",
    "env.scenario.name=AGI1-d037b0a8": "Did you mean d037b0a7",
    "env.scenario.tasks=[Linear_Bar]": "Did you mean Linear_Bar_l6ag6o0l3vuqske3qj7",
    "env.scenario.name=Custom": "needs env.scenario.path",
    "env.scenario.name=Custom env.scenario.path=nowhere": "nowhere does not exist",
    "env.scenario.path=tasks": "Set its name to Custom",
    "evaluation.scenario=Mini-al": "Did you mean all",
    "env.action.operations=[fill,sumbit]": "Did you mean submit",
    "env.canvas=4": "A canvas of 4 is too small",
    "env.canvas=31": "env.canvas=31",
    "env.task_weights={nothing:2}": "has no task 'nothing'",
    "arch.total_num_envs=100": "does not divide into agent.num_minibatches=8",
    "arch.total_timesteps=0": "arch.total_timesteps=0",
    "arch.total_timesteps=many": "arch.total_timesteps=many",
    "agent.gamma=1.5": "agent.gamma=1.5",
    "agent.learning_rate=nan": "agent.learning_rate=nan",
    "agent=dqn env.action.mode=mask": "Q-learning cannot use env.action.mode=mask",
    "network=mlp env.action.mode=mask": "flat head",
    "network=arc_deep_cnn env.action.mode=bbox env.canvas=30": "28,350,000 outputs",
    "network=painter_pointer": "A painter needs masked point actions",
    "agent=imitation network=cells": "agent=imitation needs a painter",
    "experiment=heldout env.observation_wrappers.answer_grid=true": "with the answer hidden",
    "experiment=heldout env.augmentation.colours=true": "no env.augmentation",
    "agent=search env.action.mode=point": "agent=search needs env.action.mode=bbox",
    "env.observation_wrappers.task_index=true": "need a painter",
    "env=corridor env.length=1": "env.length=1",
    "env=corridor network=cells": "This network reads ARC grids",
    "env=corridor reward=sparse": "reward is for env=arc",
    "env=ant agent=dqn": "Q-learning cannot use continuous actions",
    "env=cartpole env.context.train.contexts={a:{gravty:1}}": "a: unknown feature 'gravty'. Did",
    "env=cartpole env.context.evaluation.contexts={a:{force:0}}": "force=0 must be from 0.1 to",
    "env=cartpole env.context.train.ranges={pole_length:[1,99]}": "pole_length=99 must be from",
    "env=cartpole env.context.train.ranges={force:[9,1]}": "must be [low, high]",
    "env=cartpole env.context.train.num_contexts=4": "needs env.context.train.ranges",
    "env=cartpole env.context.state_context_features=[mass]": "unknown feature 'mass'",
    "env=corridor env.context.train.contexts={a:{length:2.5}}": "must be a whole number",
    "agent=dqn agent.replay_steps=100": "cannot hold a rollout",
    "reward.function=no.such": "reward.function=no.such",
    "reward.function=math.pi": "reward.function",
    "logger.wandb.mode=ofline": "Did you mean offline",
    "+agent.head=flat": "unknown key 'head'",
    "+sampler.network_layer_norm=true": "unknown key 'network_layer_norm'",
}
USERS = """
from dataclasses import field
import flax.linen as nn
from flax import struct
from arcbase.agents.random import RandomAgent

class Net(nn.Module):
    head: str = "none"
    network_layer_norm: bool = False
    sizes: tuple[int, ...] = field(default_factory=lambda: (3,))

class Agent(RandomAgent):
    name: str = struct.field(pytree_node=False, default="", kw_only=True)
    head: int = struct.field(pytree_node=False, default=0, kw_only=True)
    path: str = struct.field(pytree_node=False, default="", kw_only=True)
    dataset: str = struct.field(pytree_node=False, default="", kw_only=True)
"""
composed = cache(load_config)


@pytest.mark.parametrize(("overrides", "message"), COMMANDS.items(), ids=COMMANDS)
def test_a_mistake_gets_one_message_and_leaves_nothing(overrides, message, sweep, capsys):
    assert sweep(*overrides.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("overrides", "message"), VALUES.items(), ids=VALUES)
def test_a_value_that_cannot_work_is_named(overrides, message):
    groups = tuple(each for each in overrides.split() if "." not in key_of(each))
    values = [each for each in overrides.split() if each not in groups]
    with pytest.raises(InputError) as caught:
        prepare(overridden(composed(groups), values))
    assert message in str(caught.value)


@pytest.fixture
def users(tmp_path, monkeypatch):
    (tmp_path / "users.py").write_text(USERS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    del sys.modules["users"]


def test_a_users_network_gets_the_fields_that_are_named_like_our_labels(users):
    given = {"name": "mine", "head": "wide", "network_layer_norm": True}
    network = instantiate("network", {"_target_": "users.Net", **given}, object)
    assert {key: getattr(network, key) for key in given} == given
    assert network.sizes == (3,)


@pytest.mark.slow
def test_only_our_own_paths_are_made_absolute(users, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = {"name": "mine", "head": 4, "path": "left/right", "dataset": "hf://mnist"}
    given = [f"++agent.{key}={value}" for key, value in own.items()]
    given += ["agent._target_=users.Agent", "evaluation.sets={more:{name:Custom,path:tasks}}"]
    train(*settings("run", write_tasks(Path("tasks"))), *given)
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    assert own.items() <= stored["agent"].items()
    assert own.items() <= vars(prepare(stored).parts.agent).items()
    paths = stored["env"]["scenario"]["path"], stored["evaluation"]["sets"]["more"]["path"]
    assert paths == (str(tmp_path / "tasks"),) * 2
    assert path_keys(load_config(["agent=bc", "agent.dataset=a.npz"])) == ["agent.dataset"]


def test_environments_must_divide_among_the_devices(monkeypatch):
    monkeypatch.setattr(jax, "device_count", lambda: 3)
    with pytest.raises(InputError, match="128 does not divide among 3 devices"):
        make_mesh(None, 128)


def test_the_defaults_of_make_are_those_of_the_yaml():
    config = load_config()
    assert RewardConfig.check(config["reward"]) == RewardConfig()
    given = {key: config["env"][key] for key in ("scenario", "observation_wrappers")}
    given |= {"action": {"mode": "point"}, "augmentation": {"context": True}}
    assert parse_env(config)[0] == ArcConfig(**given)


def test_the_balanced_reward_differs_in_its_step_penalty_alone():
    balanced = RewardConfig.check(load_config(["reward=balanced"])["reward"])
    assert balanced == RewardConfig(step_penalty=-0.02)


@pytest.mark.parametrize(("given", "steps"), [("1", 1024), ("5e9", 4_882_813 * 1024)])
def test_steps_are_rounded_up_to_whole_updates_and_may_pass_32_bits(given, steps):
    assert prepare(load_config([f"arch.total_timesteps={given}"])).budget.final_step == steps


@pytest.mark.parametrize(
    ("planned", "count", "updates"), [(10, 4, [3, 5, 8, 10, 13]), (2, 5, [1, 2, 3, 4, 5])]
)
def test_evaluations_are_evenly_spaced_and_keep_their_pace_past_the_plan(planned, count, updates):
    assert [next_evaluation(u, planned, count) for u in [0, *updates[:-1]]] == updates


def test_sweep_jobs_get_distinct_plain_folder_names():
    name = job_name
    assert name(["run_dir=x", "arch.seed=1", "agent=dqn"]) == "agent=dqn,arch.seed=1"
    odd = [name([f"env.scenario.path={path}"]) for path in ("../a", ".._a", "x" * 300, "x" * 301)]
    assert len(set(odd)) == 4
    assert all("/" not in each and len(each) < 200 for each in odd)
