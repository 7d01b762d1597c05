"""A saved policy, for use from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcbase.agents.q_learning import QLearner
from arcbase.envs import InputError, TimeStep
from arcbase.envs.tasks.files import Task, tasks_in_memory
from arcbase.envs.tasks.replays import Replay
from arcbase.experiment.answering.summary import grids_of
from arcbase.experiment.evaluation.outputs import has_outputs, outputs
from arcbase.experiment.evaluation.replays import play_pairs
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.drawn import all_places, plays_pairs
from arcbase.experiment.launch.prepare import Saved, prepare_scoring
from arcbase.experiment.launch.process import set_up_process
from arcbase.experiment.launch.run import run
from arcbase.experiment.launch.saved_policy import load_policy, one_seed
from arcbase.experiment.launch.setup import Setup


def train(run_dir: str | Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """Trains or resumes as the command does, and returns the summary."""
    set_up_process()
    return run(load_config(overrides) | {"run_dir": str(run_dir)}, list(overrides))


def load_run(
    run_dir: str | Path,
    overrides: Sequence[str] = (),
    checkpoint: str | int = "latest",
    seed: int | None = None,
) -> "Policy":
    """The policy of one seed, by default the first. It takes the overrides that `evaluate` does."""
    set_up_process()
    folder, setup, _, params = load_policy(str(run_dir), overrides, str(checkpoint))
    seed = one_seed(params, seed)
    return Policy(
        setup, params[seed], seed, Saved(folder.record()["data"].get("canvas"), setup.env.pinned())
    )


@dataclass(frozen=True, repr=False)
class Policy:
    """A task is a dict in ARC's JSON form. A timestep is one of `env`, without a batch axis."""

    _setup: Setup
    params: Any
    seed: int
    _saved: Saved

    @property
    def env(self) -> Any:
        return self._evaluator().env

    @property
    def env_params(self) -> Any:
        return self._evaluator().env_params

    def act(self, timestep: TimeStep, state: Any = None, key: Any = None) -> tuple[Any, Any]:
        """The greedy action, or with a key a sampled one; and the `state` for the next step."""
        agent, seen = self._agent(), _batched(timestep)
        if agent.uses_env_model:
            raise InputError(
                "This agent plans from the environment's state: use solve or episodes."
            )
        state = _first_state(agent, self.params, seen[0]) if state is None else state
        state, action = _play(agent, self.params, state, *seen, key)
        return jax.tree.map(itemgetter(0), jax.device_get(action)), state

    def probabilities(self, timestep: TimeStep, state: Any = None) -> np.ndarray:
        """On ARC f32[H, W, A], of each operation at each cell or first corner; else f32[A]."""
        if isinstance(self._agent(), QLearner):
            raise InputError("A Q-learner has no probabilities: use action_values.")
        return self._outputs(timestep, state)[0]

    def action_values(self, timestep: TimeStep) -> np.ndarray:
        """A Q-learner's, in the layout of `probabilities`; -inf where the mask rules one out."""
        if not isinstance(self._agent(), QLearner):
            raise InputError("Only a Q-learner has action values: use probabilities.")
        table = self._outputs(timestep, None)[0]
        return np.where(table > -1e8, table, -np.inf)

    def value(self, timestep: TimeStep, state: Any = None) -> float:
        """On the scale that the agent learns: see `reward_clip` and `symlog_scale`."""
        return self._outputs(timestep, state)[1]

    def solve(self, task: Mapping[str, Any]) -> list[list[np.ndarray]]:
        """The two attempts at each of the task's test inputs."""
        tasks = self._new(task)
        if not self._setup.solver:
            raise InputError("This policy needs the answer shown, so it can only play `episodes`.")
        by_task = grids_of(tasks, self._setup.answers(tasks, self.params, self.seed))
        return [grids[:2] for own in by_task.values() for grids in own]

    def episodes(self, task: Mapping[str, Any] | None = None) -> list[Replay]:
        """One for each demonstration, and with the answer hidden each test pair, to `draw`.

        Without a task, they are those of the run's evaluation.
        """
        if not plays_pairs(setup := self._setup):
            raise InputError("This run answers whole tasks, which `pixi run replay` draws.")
        if task is not None:
            tasks, values = self._new(task), setup.config.model_dump()
            values["evaluation"] |= {"sets": None, "best_on": None}
            canvas, side = self._saved.canvas or 1, max(each.side for each in tasks)
            if side > canvas and not setup.evaluator.agent.ignores_canvas:
                raise InputError(f"This network fits grids of up to {canvas} × {canvas} only.")
            values["env"]["canvas"] = values["env"]["canvas"] and max(canvas, side)
            setup = prepare_scoring(values, self._saved, True, tasks)
        return [replay for _, replay in play_pairs(self.params, self.seed, all_places(setup))]

    def _new(self, task: Mapping[str, Any]) -> list[Task]:
        if not self._setup.scored.tasks:
            raise InputError("This run is not on ARC.")
        if self._setup.knows_own_tasks_only:
            raise InputError("This run has a policy or a vector for each of its own tasks only.")
        return tasks_in_memory(task)

    def _evaluator(self) -> Any:
        if not self._setup.agent:
            raise InputError("This run is a solver's, which takes no actions: use solve.")
        return self._setup.evaluator

    def _agent(self) -> Any:
        if self._setup.num_policies:
            raise InputError("This run has a policy for each task: use episodes.")
        return self._evaluator().agent

    def _outputs(self, timestep: TimeStep, state: Any) -> tuple[np.ndarray, float]:
        if not has_outputs(agent := self._agent()):
            raise InputError("This agent has no network that scores a list of actions.")
        _, table, value = outputs(agent, self.params, state, *_batched(timestep))
        return np.reshape(np.asarray(table), timestep.action_mask.shape[-3:]), float(value[0])


def _batched(timestep: TimeStep) -> Any:
    return jax.tree.map(lambda x: x[None], (timestep.observation, timestep.action_mask))


@jax.jit
def _first_state(agent: Any, params: Any, observation: Any) -> Any:
    return agent.initial_state(params, observation, False)


@jax.jit
def _play(agent: Any, params: Any, state: Any, observation: Any, mask: Any, key: Any) -> Any:
    greedy, key = key is None, jax.random.key(0) if key is None else key
    return agent.play_with_state(params, state, observation, mask, key, greedy)
