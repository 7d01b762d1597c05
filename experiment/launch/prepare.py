"""From a config to everything that a run needs, with every check made and nothing compiled."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np

from arcbase.agents.interface import Agent, Spec
from arcbase.agents.solver import Function, Solver
from arcbase.agents.sources import Nothing
from arcbase.envs import AutoReset, InputError
from arcbase.envs.families import Built, EnvSettings
from arcbase.envs.registry import Wrappers, parse_env, read_scenarios, wrapped
from arcbase.envs.samplers import TaskSampler
from arcbase.envs.settings import find_target, instantiate
from arcbase.envs.tasks.files import Task, task_hash
from arcbase.envs.tasks.scenarios import Scenario
from arcbase.experiment.answering.loop import seed_for
from arcbase.experiment.answering.summary import hashes_of
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.launch.setup import Setup, TaskSet
from arcbase.experiment.schema import Config
from arcbase.experiment.training.update import Parts


class Saved(NamedTuple):
    """What stored parameters bind a run to, whatever has become of the defaults."""

    canvas: int | None = None
    pinned: Mapping[str, Any] = {}  # as `EnvSettings.pinned` gave it


def prepare(values: Mapping[str, Any], saved: Saved | None = None) -> Setup:
    """For a run: a new one, or with `saved` one that goes on."""
    builder = Builder.of(values, saved or Saved())
    config, env = builder.config, builder.env
    training, tasks = read_scenarios(env, config.evaluation.scenario)
    sets = builder.read_sets()
    every = [task for own in (training, tasks, *sets.values()) for task in own]

    canvas = env.canvas_for(every, saved=builder.saved.canvas)
    built = builder.wrapped(env.for_training(training, canvas))
    agent = builder.agent(built)
    if agent and not agent.ignores_canvas:  # It learns on the canvas that its answers may need.
        wider = env.canvas_for(every, builder.scenarios(), builder.saved.canvas)
        if wider != canvas:
            canvas, built = wider, builder.wrapped(env.for_training(training, wider))
            agent = builder.agent(built)
    agent = agent and agent.loaded(built[0].unwrapped, built[1], training)
    setup = builder.setup(agent, built, canvas, tasks, sets)
    if agent is None:
        return replace(setup, training_tasks=training)
    if not (config.init_from or (saved and saved.canvas)):
        agent.check_untrained()
    return replace(setup, parts=builder.parts(agent, built, training), training_tasks=training)


def prepare_scoring(
    values: Mapping[str, Any], saved: Saved, own_tasks: bool, tasks: Sequence[Task] | None = None
) -> Setup:
    """For a saved policy, on these tasks or those of `evaluation`. No training task is read.

    It keeps its canvas on its `own_tasks`, and elsewhere too if it needs that one.
    """
    builder = Builder.of(values, saved)
    env, sets = builder.env, builder.read_sets()
    if tasks is None:
        tasks = read_scenarios(env, builder.config.evaluation.scenario, training=False).evaluation
    every = [task for own in (tasks, *sets.values()) for task in own]
    canvas = env.canvas_for(every, saved=saved.canvas if own_tasks else None)
    agent = builder.agent(built := builder.wrapped(env.for_evaluation(tasks, canvas)))
    if agent and not agent.ignores_canvas and not own_tasks:
        canvas = env.canvas_for(every, saved=saved.canvas)
        agent = builder.agent(built := builder.wrapped(env.for_evaluation(tasks, canvas)))
    return builder.setup(agent, built, canvas, tasks, sets)


@dataclass(frozen=True)
class Builder:
    """The checked config, and the steps that both ways to a `Setup` take."""

    config: Config
    env: EnvSettings
    wrappers: Wrappers
    network: nn.Module
    saved: Saved

    @classmethod
    def of(cls, values: Mapping[str, Any], saved: Saved) -> "Builder":
        config = Config.check(values)
        env, wrappers = parse_env({**values, "env": config.env | dict(saved.pinned)})
        return cls(config, env, wrappers, instantiate("network", config.network, nn.Module), saved)

    def read_sets(self) -> dict[str, Sequence[Task]]:
        sets = self.config.evaluation.sets or {}
        if sets and not self.env.scenario_to_score():
            raise InputError("evaluation.sets needs ARC tasks.")
        return {name: each.load() for name, each in sets.items()}

    def scenarios(self) -> list[Scenario]:
        evaluation = self.config.evaluation
        own = evaluation.scenario or self.env.scenario_to_score()
        return [*filter(None, [own, *(evaluation.sets or {}).values()])]

    def wrapped(self, built: Built) -> Built:
        return wrapped(built, self.wrappers)

    def agent(self, built: Built) -> Agent | None:
        """None if `agent` names a solver."""
        target, arch = find_target("agent", self.config.agent), self.config.arch
        if inspect.isfunction(target) or (isinstance(target, type) and issubclass(target, Solver)):
            return None
        env, params = built
        spaces = env.observation_space(params), env.action_space(params)
        own = self.env.spec_fields(env.unwrapped, arch.own_size, self.scenarios())
        spec = Spec(*spaces, env.max_episode_steps, arch.total_num_envs, **own)
        given = {"spec": spec, "network": self.network, "env_model": None}
        agent = instantiate("agent", self.config.agent, Agent, **given)
        agent.check(env.unwrapped)
        return agent

    def parts(self, agent: Agent, built: Built, tasks: Sequence[Task]) -> Parts:
        (env, params), per_task = built, self.config.arch.policy_per_task
        plays = agent.source.needs_rollouts or isinstance(agent.source, Nothing)
        if self.wrappers and (per_task or not plays):
            raise InputError("env.wrappers needs one policy, which learns from its own actions.")
        bare = env.unwrapped
        steered = hasattr(bare, "weighted") and agent.source.needs_rollouts and not per_task
        sizes = {"num_tasks": bare.describe()["num_tasks"] if steered else None}
        sizes["num_envs"] = agent.spec.num_envs
        sampler = instantiate("sampler", self.config.sampler, TaskSampler, **sizes)
        if not steered and type(sampler) is not TaskSampler:
            raise InputError("A task sampler needs env=arc, and one policy that takes actions.")
        sampler.check(bare)
        task_seeds = np.array([seed_for(x, 0) for x in tasks], np.uint32) if per_task else None
        return Parts(AutoReset(env), params, agent, sampler, task_seeds)

    def setup(
        self,
        agent: Agent | None,
        built: Built,
        canvas: int | None,
        tasks: Sequence[Task],
        sets: Mapping[str, Sequence[Task]],
    ) -> Setup:
        """`built` is the environment that the agent was made for."""
        config, data = self.config, built[0].describe()
        per_task = bool(agent) and config.arch.policy_per_task
        own_only = per_task or bool(agent and agent.spec.num_task_vectors)
        names = [task.name for task in tasks]
        shapes = agent and _parameter_shapes(agent)  # Tracing lets a head refuse an action space.

        def fitting(player: Evaluator) -> Evaluator:
            if (
                agent
                and player.agent.spec != agent.spec
                and _parameter_shapes(player.agent) != shapes
            ):
                raise InputError("These tasks need a network for any size and number of grids.")
            return player

        def task_set(own: Sequence[Task]) -> TaskSet:
            if own_only and task_hash(own) != data["task_hash"]:
                raise InputError(
                    "A policy or a vector per task knows the training tasks only, so it cannot be "
                    "evaluated on another evaluation.scenario, or on evaluation.sets."
                )
            if agent is None:
                return TaskSet(own, None)
            given = *self.wrapped(self.env.for_evaluation(own, canvas)), agent, config.evaluation
            return TaskSet(own, fitting(Evaluator.of(*given, names * per_task)))

        scored, named = task_set(tasks), {name: task_set(own) for name, own in sets.items()}
        solver: Any = None
        side = self.env.answer_side or 0
        if agent is None or side or config.arch.fine_tune_steps:
            solver = self._solver(agent, canvas, names * own_only)
            for task in (task for own in (tasks, *sets.values()) for task in own):
                solver.check_task(task)
        if agent and solver:
            played_on = fitting(solver.player(tasks[0])).env.describe()["canvas"]
            side = played_on if solver.canvas else side
        data |= hashes_of(tasks, sets, answered=bool(solver))
        data |= (agent or solver).describe()  # type: ignore[union-attr]
        return Setup(config, self.env, agent, solver, scored, named, data, side)

    def _solver(self, agent: Agent | None, canvas: int | None, own_tasks: list[str]) -> Solver:
        config, values = self.config, dict(self.config.agent)
        given: Any = {"env": self.env, "network": self.network}
        given["num_updates"], steps = config.arch.total_timesteps, config.arch.fine_tune_steps
        if agent:
            from arcbase.experiment.answering.policy import Policy

            given |= {"agent": agent, "wrappers": self.wrappers, "settings": config.evaluation}
            given |= {"own_tasks": own_tasks, "per_task": config.arch.policy_per_task}
            given["canvas"] = None if agent.ignores_canvas else canvas
            if not steps:
                return Policy(**given)
            from arcbase.experiment.launch.fine_tuning import FineTuning

            given["num_updates"] = -(-steps // (agent.rollout_steps * agent.spec.num_envs))
            (tuning := FineTuning(**given)).check()
            return tuning
        if not self.env.answer_side:
            raise InputError("A solver needs ARC with the answer hidden, as in env=painting.")
        if self.wrappers or config.init_from or steps or config.sampler.get("name") != "fixed":
            raise InputError(
                "A solver takes no env.wrappers, no init_from and no task sampler, and has no "
                "policy for arch.fine_tune_steps."
            )
        if inspect.isfunction(function := find_target("agent", values)):
            settings = {key: x for key, x in values.items() if key not in ("_target_", "name")}
            solver: Solver = Function(**given, function=function, settings=settings)
        else:
            solver = instantiate("agent", values, Solver, **given)
        solver.check()
        return solver


def _parameter_shapes(agent: Agent) -> Any:
    shapes = jax.eval_shape(lambda: agent.init_params(jax.random.key(0)))
    return jax.tree.map(lambda x: x.shape, shapes)
