"""`Agent.policy` and `Agent.lessons`, in terms of the policy state and the batch source."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

type Policy = Callable[..., Any]  # of (step, observation, action_mask, key)


def next_values(value_of: Any, rollout: Any, values: Any, max_episode_steps: int) -> Any:
    return import_module("arcbase.agents.returns").next_state_values(value_of, rollout, values)


def adapt(cls: Any) -> None:
    own = vars(cls)
    if cls.__name__ == "Agent" and cls.__module__.startswith("arcbase."):
        cls.policy, cls.lessons = _policy, lambda *_: None
        return
    if "lessons" in own and "source" not in own:
        cls.source = property(_Lessons)
    if inspect.isfunction(own.get("policy")) and "play_with_state" not in own:
        _, *arguments = inspect.signature(own["policy"]).parameters
        if len(arguments) == 3 and "greedy" in arguments[-1]:
            cls.initial_state, cls.play_with_state = _first_step, _follow_policy


def _policy(self: Any, params: Any, first_observation: Any, greedy: bool) -> Policy:
    if type(self).play_with_state is _follow_policy:  # This is a call of `super().policy`.
        return lambda _, *seen: self.play(params, *seen, greedy)
    state = self.initial_state(params, first_observation, False)
    return lambda _, *seen: self.play_with_state(params, state, *seen, greedy)[1]


def _first_step(self: Any, params: Any, observation: Any, training: bool) -> Any:
    return None if training else (0, observation)


def _follow_policy(
    self: Any, params: Any, state: Any, observation: Any, mask: Any, key: Any, greedy: bool
) -> Any:
    step, first = state
    return (step + 1, first), self.policy(params, first, greedy)(step, observation, mask, key)


@dataclass(frozen=True)
class _Lessons:
    agent: Any
    unit, needs_rollouts = "steps", False

    def init(self, env: Any, env_params: Any) -> None:
        return None

    def next_batch(self, state: Any, _: Any, env: Any, env_params: Any, key: Any) -> Any:
        return state, self.agent.lessons(env, env_params, key)
