"""Metrics and settings in the words of a paper."""

from typing import Any

_METRICS = {
    "accuracy": "Demonstrations right (share of pairs)",
    "task_accuracy": "Demonstrations right (share)",
    "test_accuracy": "Test pairs right (share)",
    "test_accuracy_2": "Test pairs right in two attempts (share)",
    "episode_length": "Episode length (steps)",
}
_KEYS = {
    "arch.total_num_envs": "Environments",
    "arch.total_timesteps": "Steps",
    "env.action.mode": "Actions",
}
_AGENTS = {name.lower(): name for name in ("PPO", "DQN", "PQN", "GRPO", "REINFORCE", "BC", "CQL")}
_AGENTS |= {"ppo_rnn": "Recurrent PPO", "alphazero": "AlphaZero"}


def metric_name(metric: str) -> str:
    where, _, name = metric.rpartition("/")
    return _METRICS.get(name, name.replace("_", " ").capitalize()) + f", {where}" * bool(where)


def key_name(key: str) -> str:
    return (
        _KEYS.get(key)
        or key.removesuffix(".name").rpartition(".")[2].replace("_", " ").capitalize()
    )


def value_name(key: str, value: Any) -> str:
    return _AGENTS.get(value, value) if key == "agent.name" else str(value)
