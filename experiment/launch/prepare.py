"""From a config to everything that a run needs, with every check made and nothing compiled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import flax.linen as nn
import jax

from arcbase.agents.interface import Agent, Spec
from arcbase.agents.learner import Learner
from arcbase.agents.sources import Nothing
from arcbase.envs import InputError, make_env
from arcbase.envs.arc.build import (
    Scenarios,
    evaluation_scenario,
    for_evaluation,
    needs_fixed_set,
    read_scenarios,
    side_of_answers,
)
from arcbase.envs.arc.config import Augmentation
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc_task import build as arc_task
from arcbase.envs.generated.endless import EndlessEnv
from arcbase.envs.interface import Environment, EnvParams
from arcbase.envs.registry import wrapped
from arcbase.envs.samplers import TaskSampler
from arcbase.envs.settings import instantiate
from arcbase.envs.tasks.files import Task, task_hash
from arcbase.envs.tasks.scenarios import MIN_CANVAS, Scenario
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.named_sets import NamedSet, load_set
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.schema import Budget, Config
from arcbase.experiment.training.update import Parts
from arcbase.solvers.interface import TaskSolver, TaskSpec
from arcbase.solvers.painters.head import Painter, Paints, that_paints


def prepare(
    values: Mapping[str, Any],
    scenarios: Scenarios | None = None,
    saved_canvas: int | None = None,
    own_tasks: bool = False,
) -> Setup:
    """`scenarios` stands in for the tasks that the config names.

    A saved policy keeps `saved_canvas` on its `own_tasks`, and elsewhere too if it needs that one.
    """
    config = Config.check(values)
    if config.env.get("name") == "arc_task":
        return _on_whole_tasks(config, values, scenarios or arc_task.read_scenarios(values))
    arc = config.env.get("name", "arc") == "arc" and "_target_" not in config.env
    if config.evaluation.sets and (not arc or config.arch.policy_per_task):
        raise InputError("evaluation.sets needs one policy on ARC tasks.")
    if not arc:
        training, evaluation = make_env(values)
        parts = _parts(config, *training, None)
        main = Evaluator(*evaluation, parts.agent, config.evaluation, None, False)
        return Setup(config, parts, main, _budget(config, parts), Scenarios())

    scenarios = scenarios or read_scenarios(values)
    sets = {name: load_set(name, given) for name, given in (config.evaluation.sets or {}).items()}
    scenario = evaluation_scenario(values)
    side = side_of_answers(values, [scenario, *(config.evaluation.sets or {}).values()])

    def on_canvas(least: int) -> Parts:
        needed = max(task.side for tasks in (*scenarios, *sets.values()) for task in tasks)
        env = config.env | {"canvas": config.env.get("canvas") or max(needed, least)}
        return _parts(config, *_for_training({**values, "env": env}, scenarios), side)

    least = 1 if scenarios.training else MIN_CANVAS
    parts = on_canvas(max(least, (saved_canvas or 1) * own_tasks))
    if not _answers_on_any_canvas(parts.agent):
        if (wanted := saved_canvas or side or 1) > parts.env.unwrapped.layout.n:
            parts = on_canvas(wanted)
        side = None

    def evaluator(tasks: Sequence[Task]) -> Evaluator:
        if parts.knows_own_tasks_only and task_hash(tasks) != task_hash(scenarios.training):
            raise InputError(
                "A policy or a vector per task knows the training tasks only, so it cannot be "
                "evaluated on another evaluation.scenario."
            )
        return _evaluator(config, values, parts, tasks, side)

    named = {name: NamedSet(tasks, evaluator(tasks)) for name, tasks in sets.items()}
    main = evaluator(scenarios.evaluation)
    return Setup(config, parts, main, _budget(config, parts), scenarios, named)


def _on_whole_tasks(config: Config, values: Mapping[str, Any], scenarios: Scenarios) -> Setup:
    parts = _parts(config, *_for_training(values, scenarios), None)

    def evaluator(tasks: Sequence[Task], scenario: Scenario) -> Evaluator:
        settings = arc_task.TaskConfig.check(config.env, "env")
        own = _playing(config, parts, *arc_task.for_evaluation(settings, tasks, scenario), None)
        if _parameter_shapes(own.agent) != _parameter_shapes(parts.agent):
            raise InputError("env=arc_task needs a network for any size, such as action_scorer.")
        return own

    named = {}
    for name, given in (config.evaluation.sets or {}).items():
        scenario = Scenario(name=given if isinstance(given, str) else given.get("name", ""))
        named[name] = NamedSet(tasks := load_set(name, given), evaluator(tasks, scenario))
    main = evaluator(scenarios.evaluation, evaluation_scenario(values))
    return Setup(config, parts, main, _budget(config, parts), scenarios, named)


def _for_training(values: Mapping[str, Any], scenarios: Scenarios) -> tuple[Environment, EnvParams]:
    """Evaluators build their own environments, so no table is made of all their tasks here."""
    few = scenarios._replace(evaluation=scenarios.evaluation[:1])
    return make_env({**values, "scenarios": few})[0]


def _playing(
    config: Config, parts: Parts, env: Environment, env_params: EnvParams, scenario: Scenario | None
) -> Evaluator:
    env = wrapped(env, config.env)
    spec = replace(
        parts.agent.spec,
        observation_space=env.observation_space(env_params),
        action_space=env.action_space(env_params),
        max_episode_steps=env.max_episode_steps,
    )
    given = config.evaluation, scenario, config.arch.policy_per_task
    return Evaluator(env, env_params, parts.agent.replace(spec=spec), *given)


def _parts(config: Config, env: Environment, env_params: EnvParams, side: int | None) -> Parts:
    bare, arch = env.unwrapped, config.arch
    network = instantiate("network", config.network, nn.Module)
    spec = _spec(config, env, env_params, side)
    agent = instantiate("agent", config.agent, Agent, spec=spec, network=network, env_model=None)
    if isinstance(network, Painter) and isinstance(agent, Learner):
        agent = that_paints(agent)
    plays = agent.source.needs_rollouts or isinstance(agent.source, Nothing)
    if config.env.get("wrappers") and (arch.policy_per_task or not plays):
        raise InputError("env.wrappers needs one policy, which learns from its own actions.")
    agent.check(bare)
    _parameter_shapes(agent)  # Tracing the network lets a head refuse an action space.

    steered = isinstance(bare, ArcEnv) and agent.source.needs_rollouts and not arch.policy_per_task
    num_tasks = bare.describe().get("num_tasks")
    sizes = {"num_tasks": num_tasks if steered else None, "num_envs": spec.num_envs}
    sampler = instantiate("sampler", config.sampler, TaskSampler, **sizes)
    if not steered and type(sampler) is not TaskSampler:
        raise InputError("A task sampler needs one policy that takes actions on ARC tasks.")
    sampler.check(bare)
    return Parts(env, env_params, agent, sampler, num_tasks if arch.policy_per_task else None)


def _spec(config: Config, env: Environment, env_params: EnvParams, side: int | None) -> Spec:
    bare, arch = env.unwrapped, config.arch
    spaces = env.observation_space(env_params), env.action_space(env_params)
    spec = Spec(*spaces, env.max_episode_steps, arch.total_num_envs)
    if not isinstance(bare, ArcEnv):
        if arch.policy_per_task:
            raise InputError("arch.policy_per_task is for ARC scenarios only, with env=arc.")
        return spec
    if isinstance(bare, EndlessEnv) and arch.policy_per_task:
        raise InputError(needs_fixed_set("arch.policy_per_task"))
    few = arch.policy_per_task and bare.augmentation == Augmentation()
    counts = (len(pairs) for task in bare.tasks for pairs in (task.demonstrations, task.tests))
    own_size = arch.policy_per_task and arch.own_size
    return TaskSpec(
        **vars(spec),
        num_task_vectors=len(bare.tasks) if bare.channels.task_index else None,
        max_inputs=max(counts) if few else None,
        test_canvas=max(bare.layout.n, side or 1) if own_size else None,
    )


def _answers_on_any_canvas(agent: Any) -> bool:
    """If not, it learns on the canvas that its answers may need."""
    told = agent.spec.test_canvas or not isinstance(agent, Paints | TaskSolver)
    return bool(agent.ignores_canvas and told)


def _evaluator(
    config: Config, values: Mapping[str, Any], parts: Parts, tasks: Sequence[Task], side: int | None
) -> Evaluator:
    """On the training canvas; for test inputs, with room for any answer up to `side`."""

    def on(canvas: int, context_pairs: int) -> Evaluator:
        built = for_evaluation(values, tasks, canvas=canvas, context_pairs=context_pairs)
        return _playing(config, parts, *built, evaluation_scenario(values))

    training = parts.env.unwrapped
    usual = canvas, context_pairs = training.layout.n, training.context_pairs
    if answered := [task for task in tasks if task.tests and not training.channels.answer_grid]:
        if side and hasattr(parts.agent, "largest_answer"):
            side = min(side, max(map(parts.agent.largest_answer, answered)))
        canvas = max(canvas, side or 1)
        if config.env.get("test_context_pairs") and training.channels.contextual:
            context_pairs = max(context_pairs, *(len(task.demonstrations) for task in answered))
    if (canvas, context_pairs) == usual:
        return on(*usual)
    tests = on(canvas, context_pairs)
    if _parameter_shapes(tests.agent) != _parameter_shapes(parts.agent):
        raise InputError(
            f"Test inputs are played on a canvas of {canvas} with {context_pairs} demonstrations, "
            "which this network does not fit. Set env.canvas and env.context_pairs to those."
        )
    return replace(on(*usual), tests=tests)


def _parameter_shapes(agent: Agent) -> Any:
    shapes = jax.eval_shape(lambda: agent.init_params(jax.random.key(0)))
    return jax.tree.map(lambda x: x.shape, shapes)


def _budget(config: Config, parts: Parts) -> Budget:
    steps_per_update = parts.agent.rollout_steps * config.arch.total_num_envs
    if (num_updates := -(-config.arch.total_timesteps // steps_per_update)) >= 2**31:
        raise InputError(
            f"arch.total_timesteps makes {num_updates:,} updates; the limit is 2³¹. "
            "Lower it, or raise arch.total_num_envs."
        )
    return Budget(num_updates, steps_per_update, config.arch.num_evaluation)
