"""Rewrites what earlier releases stored, as it is read. No other module knows an old format.

Each step goes by what it finds, and not by the folder's format_version: a resumed folder has
today's number, and may still hold older checkpoints. docs/runs.md lists the formats.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from arcbase.envs.formats import format_3_operations
from arcbase.envs.settings import key_of

# Under `arcbase.`, the start of an import path and what it has become, oldest first.
_MOVED = {
    "agents.imitation.": "agents.painters.imitation.",
    "agents.search.": "agents.solvers.search.",
    "agents.vote.": "agents.solvers.vote.",
    "agents.solvers.": "solvers.",
    "solvers.vote_with_programs.VoteWithProgramsAndPolicy": "solvers.vote.Vote",
    "solvers.vote_with_programs.VoteWithPrograms": "solvers.vote.Vote",
    "solvers.vote_with_policy.VoteWithPolicy": "solvers.vote.Vote",
    "agents.painters.": "solvers.painters.",
    "agents.planning.greedy.": "solvers.greedy.",
    **{f"envs.{name}.": f"envs.classic.{name}." for name in ("ant", "cartpole", "tmaze")},
}
# In the names of a checkpoint's arrays, in order.
_RENAMED = {
    r"^agent\.memory\.replay\.": "source.",  # DQN's
    r"^agent\.memory(\.target)?\b": "agent.extra",
    r"^(source\..*)\.notes\b": r"\1.aux",
    r"^((?:source\.)?env\b.*)\.view\.context$": r"\1.view.context_rows",
    r"^((?:source\.)?env\b.*)\.view\.(symmetry|colours|context_rows)$": r"\1.transform.\2",
    r"^(agent\.params\.members\.0)\.sources$": r"\1.colourings",  # the vote's lists of rules
    r"^(env\.inner\.inner)\.context$": r"\1.context_grids",
}
_FROZEN = [
    f"arcbase.agents.{name}"
    for name in ("frozen.Frozen", "planning.beam.BeamSearch", "in_context.agent.Frozen")
]
# The keys whose defaults have changed since format 1, or which it lacks.
_RETUNED = (
    *("agent.", "network.", "arch.own_size", "env.augmentation.context", "env.test_"),
    *("arch.total_num_envs", "arch.total_timesteps", "arch.num_evaluation"),
    *("env.max_episode_steps", "env.min_step_limit"),
)


def migrated_config(stored: Mapping[str, Any]) -> dict[str, Any]:
    """With today's import paths, and each key that it lacks set to what the run did."""
    config = _with_paths(stored)
    _fill(config, sampler={"name": "fixed", "_target_": "arcbase.envs.samplers.TaskSampler"})
    evaluation = config.get("evaluation", {})
    _fill(evaluation, sets=None, best_on=None, samples=None)
    evaluation.pop("first_attempt", None)
    _fill(config["arch"], own_size=False, num_workers=None, fine_tune_steps=None)
    _fill(config["env"], wrappers=None)
    if isinstance((env := config["env"]).get("augmentation"), dict) and "_target_" not in env:
        _fill(env, context_pairs=5, generator={"num_tasks": None, "primitives": []})
        _fill(env, min_step_limit=150)
        env.pop("test_context_pairs", None)
        # A painter for each task has weights for the sizes that it had room for, and no others.
        is_painter = ".painters." in str(config.get("network", {}).get("_target_"))
        tied = is_painter and config["arch"].get("policy_per_task") and config["arch"]["own_size"]
        env["test_canvas"] = env.get("test_canvas") or (1 if tied else 30)
        _fill(env["augmentation"], context=False)
        for group in ("action", "observation_wrappers"):
            _fill(env.get(group, {}), custom=None)
    if env.get("name") == "arc_task":
        _fill(env.get("training", {}), pay_for="fit", symmetries=True, colours=True)
        config["reward"] = {"function": None, **(config.get("reward") or {})}
    if (agent := config["agent"]).get("name") in ("dqn", "pqn"):
        _fill(agent, network_layer_norm=True)
    target = agent.get("_target_")
    if target in ("arcbase.solvers.vote.Vote", "arcbase.solvers.search.Search"):  # once agents
        agent.pop("rollout_steps", None)
        config["arch"]["policy_per_task"] = False
    if target == "arcbase.solvers.blind.BlindSearch":
        config["agent"] = {k: x for k, x in agent.items() if k not in ("max_length", "num_boxes")}
        config["agent"]["name"] = "blind" if agent.get("name") == "search" else agent.get("name")
    if target in _FROZEN:
        shipped = agent.get("pretrained") or config["network"].get("pretrained")
        _fill(agent, untrained=not (config["init_from"] or shipped))
    return config


def migrated_record(record: Mapping[str, Any]) -> dict[str, Any]:
    """Before format 4, a run named only the groups of its operations."""
    env = (record.get("config") or {}).get("env", {})
    if "pinned" in record or env.get("name") != "arc_task":
        return {**record, "pinned": record.get("pinned", {})}
    known = format_3_operations()
    groups = (each for name in env["operations"] for each in (known if name == "all" else [name]))
    names = [name for group in dict.fromkeys(groups) for name in known.get(group, [group])]
    return {**record, "pinned": {"operations": names}}


def miscounted_training(record: Mapping[str, Any]) -> bool:
    """Before format 4, an offline agent on whole tasks recorded its scenario, not its data set."""
    config = record.get("config") or {"env": {}}
    offline = config["env"].get("name") == "arc_task" and config["agent"].get("dataset")
    return bool(offline) and record["format_version"] < 4


def migrated_arrays[T](arrays: Mapping[str, T]) -> dict[str, T]:
    """Each under today's name. It keeps its own too, which a user's agent may have chosen."""
    found = dict(arrays)
    for name, array in arrays.items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        found.setdefault(name, array)
    # `env=arc_task` has gained these. Training did not read them.
    for state in [x.removesuffix("visited") for x in found if x.endswith(".visited")]:
        gained = {"skips": "steps", "variants": "steps", "is_variant": "mask", "earned": "best"}
        for new, like in gained.items():
            if state + like in found:
                found.setdefault(state + new, np.zeros_like(found[state + like]))  # type: ignore[arg-type]
        if (correct := found.get("totals.episodes.correct")) is not None:
            found.setdefault("totals.episodes.fits", correct)
    return found


def migrated_command(
    record: Mapping[str, Any], command: Sequence[str], differing: Collection[str]
) -> Sequence[str] | None:
    """The overrides that started a run. Format 1 did not record them.

    They are then taken to be `command`, if retuned defaults explain each key in which its config
    differs from the run's.
    """
    if record.get("command") is not None:
        return record["command"]
    named = [f"{key}." for key in map(key_of, command) if "." in key]
    chosen = ("agent.name.", "network.name.", *named)
    retuned = (key.startswith(_RETUNED) and not f"{key}.".startswith(chosen) for key in differing)
    return command if all(retuned) else None


def is_unheaded_note(note: Path, jobs: Collection[str]) -> bool:
    """A sweep of format 1 gave its notes of failure no heading, so they are known by their job."""
    run = note.parents[1] / note.stem / "run.json"
    return note.stem in jobs or ("=" in note.stem and run.exists())


def migrated_summary(summary: Mapping[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
    """With the figures that format 1 lacks, where they follow from the rest and the run's data."""
    found, tests = {**summary, "per_seed": {}}, ("test_accuracy", "test_accuracy_2")
    for seed, tasks in summary["per_seed_and_task"].items():
        derived = {}
        for name, of_task in {"task_accuracy": "accuracy", **{x: x for x in tests}}.items():
            if scores := [own[of_task] for own in tasks.values() if own.get(of_task) is not None]:
                derived[name] = fmean(scores)
                if name in tests and (summary.get("test_pairs") or {}).get("scored") == len(scores):
                    derived[f"{name}_by_output"] = derived[name]  # Each task has one test output.
        found["per_seed"][seed] = derived | summary["per_seed"][seed]
    trained, evaluated = data.get("task_hash"), data.get("evaluation_task_hash")
    if summary.get("tasks_seen") is None and trained and trained == evaluated:
        found["tasks_seen"] = [*summary["per_task"]]
    return found


def _with_paths(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_with_paths, value)]
    for old, new in _MOVED.items() if isinstance(value, str) else ():
        value = re.sub(rf"^arcbase\.{re.escape(old)}", f"arcbase.{new}", value)
    return value


def _fill(section: dict[str, Any], **defaults: Any) -> None:
    section |= {key: value for key, value in defaults.items() if key not in section}
