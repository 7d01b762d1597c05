"""Settings that can have no effect, given the others. None is taken in silence."""

from collections.abc import Mapping, Sequence
from typing import Any

from arcbase.envs import InputError
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import REARRANGEMENTS, Op
from arcbase.envs.generated.endless import EndlessEnv
from arcbase.envs.settings import is_within, key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.launch.setup import Setup

_TRAINING_KEYS = (
    *("env.augmentation", "env.start_grid", "env.task_weights", "env.generator"),
    *("env.training", "env.context.noise", "env.context.selection"),
)
_DRAWN_CONTEXT = "env.context.noise env.context.selection"
_SHOWN_CONTEXT = (
    "env.context.state_context_features env.context.dict_observation_space env.context.normalise"
)
_DEMONSTRATIONS = "env.context_pairs env.test_context_pairs env.augmentation.context"
_SUBMISSION = "reward.success_bonus reward.unsolved_submission_penalty"
_SIZES = {  # of Jumanji's problems
    "TSP-v1": "env.num_cities",
    "Knapsack-v1": "env.num_items env.total_budget",
    "Maze-v0": "env.num_rows env.num_cols env.constant_maze",
}


def warn_of(setup: Setup, overrides: Sequence[str]) -> None:
    """Of the keys that the overrides name, and of two that are null unless a preset sets them."""
    keys = [*map(key_of, overrides)]
    keys += ["env.task_weights"] * bool(setup.config.env.get("task_weights"))
    keys += ["arch.tasks_at_once"] * bool(setup.config.arch.tasks_at_once)
    unmet = [(group.split(), need) for group, need, met in _needs(setup) if not met]
    for key in dict.fromkeys(keys):
        if needs := [need for group, need in unmet if is_within(key, *group)]:
            warn(f"{key} has no effect: it needs {needs[0]}.")
    sampled = "evaluation.policy" in keys and setup.config.evaluation.policy == "sample"
    sampling = ["evaluation.policy"] * sampled + [
        key for key in keys if key == "evaluation.samples"
    ]
    for key in sampling if getattr(setup.parts.agent, "ranks_answers", False) else ():
        warn(f"{key} has no effect on test scores: this agent gives its two best answers.")


def _needs(setup: Setup) -> list[tuple[str, str, object]]:
    """Keys, what they need in order to have an effect, and whether the run has it."""
    config, env = setup.config, setup.parts.env.unwrapped
    per_task, context = config.arch.policy_per_task, config.env.get("context") or {}
    hidden = env.describe().get("answer_shown") is False
    has_none = config.agent.get("name") in ("random", "search", "greedy", "vote")
    needs: list[tuple[str, str, object]] = [
        ("evaluation.episodes", "evaluation.policy=sample", config.evaluation.policy == "sample"),
        ("evaluation.samples", "ARC with the answer hidden", hidden),
        ("arch.tasks_at_once arch.own_size", "arch.policy_per_task=true", per_task),
        ("env.task_weights env.augmentation.context", "one policy for all tasks", not per_task),
        ("env.task_weights", "an agent that is not offline", not setup.dataset),
        ("distributed", "several processes", config.distributed.num_processes > 1),
        ("logger.wandb.upload_checkpoint", "W&B", config.logger.wandb.mode != "disabled"),
        ("network", "an agent that uses it", not has_none or config.agent.get("policy_steps")),
        (_SHOWN_CONTEXT, "env.context.hide_context=false", not context.get("hide_context")),
        (_DRAWN_CONTEXT, "contexts to train on", any((context.get("train") or {}).values())),
    ]
    if config.env.get("name") == "jumanji":
        needs += [(keys, f"env.id={id_}", config.env["id"] == id_) for id_, keys in _SIZES.items()]
    if isinstance(env, ArcEnv):
        allowed, endless = {*env.actions.operations}, isinstance(env, EndlessEnv)
        shown = env.channels.answer_grid
        needs += [
            (_DEMONSTRATIONS, "env.observation_wrappers.contextual=true", env.channels.contextual),
            ("env.test_canvas env.test_context_pairs", "the answer hidden", not shown),
            ("env.test_canvas", "env.canvas=null", not config.env["canvas"]),
            ("env.min_step_limit", "no env.max_episode_steps", not config.env["max_episode_steps"]),
            ("env.augmentation", "a fixed set of tasks", not endless),
            ("env.generator", "Generated-level1, -level2 or -level3", endless),
            ("env.observation_wrappers.clipboard", "copy or cut", allowed & {Op.COPY, Op.CUT}),
            (_SUBMISSION, "submit", Op.SUBMIT in allowed or config.reward.get("function")),
        ]
    return needs


def check_operations(setup: Setup) -> None:
    """Warns of chosen operations that cannot act, and refuses if no other can change the grid."""
    env = setup.parts.env.unwrapped
    if not isinstance(env, ArcEnv) or len(env.actions.operations) == len(env.actions.names):
        return
    allowed = {*env.actions.operations}
    idle = {*REARRANGEMENTS} if env.actions.mode == "point" else set()
    idle |= set() if allowed & {Op.COPY, Op.CUT} else {Op.PASTE}
    if names := ", ".join(env.actions.names[operation] for operation in sorted(idle & allowed)):
        problem = (
            f"In env.action.operations, {names} can never act: paste needs copy or cut, and "
            "moves, turns and flips need env.action.mode=bbox or mask."
        )
        if allowed - idle <= {Op.SUBMIT, Op.COPY, Op.COPY_INPUT}:
            raise InputError(f"{problem} No other operation can change the grid.")
        warn(problem)


def check_for_evaluation(keys: Sequence[str], config: Mapping[str, Any]) -> None:
    """A saved policy's score would pass for that under the new setting."""
    for key in keys:
        if is_within(key, *_TRAINING_KEYS):
            raise InputError(
                f"{key} is for training only: an evaluation plays episodes as they are."
            )
        if is_within(key, "env.scenario") and config["evaluation"]["scenario"] is not None:
            warn(f"{key} has no effect: evaluation.scenario names the tasks to play.")
