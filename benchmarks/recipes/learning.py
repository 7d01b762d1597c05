"""The tables of the agents' defaults on ARC-AGI-1, and of trials."""

from pathlib import Path
from statistics import fmean

from layout import by_seed, grouped, largest, listed, named, slowest_minutes, table
from measuring import Row

from arcbase.envs.tasks.scenarios import load_family
from arcbase.experiment.evaluation.scores import evaluate
from arcbase.experiment.launch.saved_policy import load_policy
from recipes.runs import Runs

_PLACES = {f"Episode {n}": f"accuracy_in_episode_{n}" for n in range(1, 5)}  # of a trial
KEPT = "accuracy", "success_rate", "truncation_rate", "episode_length", "steps_per_second"
_GPU_SIZES = "env.scenario.name=Mini-all arch=gpu"
_OTHERS = "AGI1-eval", "AGI2-eval"
LEVELS = "entry", "easy", "medium", "hard", "multiple_solutions"  # AGI1-train has no tedious task.
_FULL_SIZE = "env.scenario.name=AGI1-train arch.num_evaluation=1"
AGENTS = {
    "PPO": f"{_FULL_SIZE} agent=ppo",
    "DQN": f"{_FULL_SIZE} agent=dqn arch.total_timesteps=4e5",
    "PQN": f"{_FULL_SIZE} agent=pqn arch.total_timesteps=1.5e6",
    "REINFORCE": f"{_FULL_SIZE} agent=reinforce",
}
TRIALS = {"Recurrent PPO": "experiment=trials", "PPO, with no state": "experiment=trials agent=ppo"}


def by_part(folder: Path, summary: Row) -> Row:
    """`task_accuracy` on each level of the training tasks, and on each group of ConceptARC."""
    _, setup, _, params = load_policy(str(folder), ["evaluation.scenario=Concept-all"])
    ((seed, own),) = params.items()
    scores = summary["per_task"] | evaluate(setup.evaluator, own, seed).per_task
    parts = {name: load_family("AGI1").groups[f"{name}_train"] for name in LEVELS}
    parts |= {name: ids for name, ids in load_family("Concept").groups.items() if name != "all"}
    return {
        "parts": {name: fmean(scores[i]["accuracy"] for i in ids) for name, ids in parts.items()}
    }


TABLES = {
    "full_size": Runs(
        "The default command on ARC-AGI-1, at its real size",
        {"env.scenario.name=AGI1-train": range(3)},
        KEPT,
        timed=True,
        others=_OTHERS,
    ),
    "levels": Runs(
        "Four agents on ARC-AGI-1's levels and ConceptARC's groups",
        dict.fromkeys(AGENTS.values(), range(3)),
        KEPT,
        weighed=True,
        further=by_part,
    ),
    "trials": Runs(
        "A hidden rule, with a policy state and without",
        dict.fromkeys(TRIALS.values(), range(3)),
        ("accuracy", *_PLACES.values()),
    ),
    "gpu_sizes": Runs("PPO with a GPU's sizes, on a CPU", {_GPU_SIZES: [0]}, KEPT, weighed=True),
}


def full_size(rows: list[Row]) -> str:
    return table(
        {"Seed": row["seed"], "AGI1-train": f"{row['accuracy']:.3f}"}
        | {name: f"{row[name]:.3f}" for name in _OTHERS}
        | {"Seconds": f"{row['seconds']:.0f}", "Steps/s": f"{row['steps_per_second']:,.0f}"}
        | {"Peak MB": f"{row['peak_mb']:,.0f}"}
        for row in rows
    )


def levels(rows: list[Row]) -> str:
    columns = {
        agent: {part: listed((x["parts"][part] for x in runs), ".2f") for part in runs[0]["parts"]}
        | {"Steps": largest(runs, "step"), "Minutes of one core": slowest_minutes(runs)}
        | {"Peak MB": largest(runs, "peak_mb")}
        for agent, runs in named(AGENTS, rows).items()
    }
    return table(
        {"`task_accuracy`, answer shown": name} | {agent: x[name] for agent, x in columns.items()}
        for name in next(iter(columns.values()))
    )


def trials(rows: list[Row]) -> str:
    return table(
        {"% right by seed, answer hidden": name}
        | {place: listed((100 * run[key] for run in runs), ".0f") for place, key in _PLACES.items()}
        for name, runs in named(TRIALS, rows).items()
    )


def costs(rows: list[Row]) -> str:
    scored = ["`accuracy` by seed, answer shown"] * rows[0]["answer_shown"]
    return table(
        {"Overrides": f"`{overrides}`"}
        | dict.fromkeys(scored, by_seed(runs, "accuracy", ".3f"))
        | {"Seconds, slowest": largest(runs, "seconds"), "Peak MB": largest(runs, "peak_mb")}
        | {"Cores": runs[0]["hardware"]["cores"]}
        for (overrides,), runs in grouped(rows, "overrides")
    )
