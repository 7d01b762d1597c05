"""From a config to everything that a run needs, with every check made and nothing compiled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import flax.linen as nn
import jax

from arcbase.agents.interface import Agent, Spec
from arcbase.envs import InputError, make_env
from arcbase.envs.arc.config import Augmentation
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.interface import Environment
from arcbase.envs.settings import instantiate
from arcbase.experiment.schema import Config


@dataclass(frozen=True)
class Setup:
    config: Config
    agent: Agent
    env: Environment
    env_params: Any
    eval_env: Environment
    eval_params: Any

    @property
    def steps_per_update(self) -> int:
        return self.agent.rollout_steps * self.config.arch.total_num_envs

    @property
    def num_updates(self) -> int:
        return -(-self.config.arch.total_timesteps // self.steps_per_update)

    @property
    def final_step(self) -> int:
        return self.num_updates * self.steps_per_update

    def describe(self) -> dict[str, Any]:
        evaluated = self.eval_env.describe().get("task_hash")
        return self.env.describe() | {"evaluation_task_hash": evaluated}


def prepare(values: Mapping[str, Any]) -> Setup:
    config = Config.check(values)
    network = instantiate("network", config.network, nn.Module)
    (env, env_params), evaluation = make_env(values)
    spec = Spec(
        env.observation_space(env_params),
        env.action_space(env_params),
        env.max_episode_steps,
        config.arch.total_num_envs,
        **_task_holding(config, env.unwrapped, evaluation[0].unwrapped),
    )
    agent = instantiate("agent", config.agent, Agent, spec=spec, network=network)
    agent.check(env.unwrapped)
    # Tracing the network lets a head refuse an action space.
    jax.eval_shape(lambda: agent.init_params(jax.random.key(0)))
    setup = Setup(config, agent, env, env_params, *evaluation)
    if setup.num_updates >= 2**31:
        raise InputError(
            f"arch.total_timesteps makes {setup.num_updates:,} updates; the limit is 2³¹. "
            "Lower it, or raise arch.total_num_envs."
        )
    return setup


def _task_holding(config: Config, env: Environment, evaluated: Environment) -> dict[str, Any]:
    """The fields of `Spec` that say how the tasks are told apart."""
    if not isinstance(env, ArcEnv):
        if config.arch.policy_per_task:
            raise InputError("arch.policy_per_task is for ARC scenarios only.")
        return {}
    fields: dict[str, Any] = {}
    if env.channels.task_index:
        fields["num_task_vectors"] = len(env.tasks)
    if config.arch.policy_per_task:
        fields |= {"num_policies": len(env.tasks), "policies_at_once": config.arch.tasks_at_once}
        if env.augmentation == Augmentation():
            fields["max_inputs"] = max(
                len(p) for t in env.tasks for p in (t.demonstrations, t.tests)
            )
    if fields and env.describe()["task_hash"] != evaluated.describe()["task_hash"]:
        raise InputError(
            "A policy or a vector per task knows the training tasks only, so it cannot be "
            "evaluated on another evaluation.scenario."
        )
    return fields
