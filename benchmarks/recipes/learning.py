"""The tables of the agents' defaults on ARC-AGI-1, and of trials."""

from pathlib import Path
from statistics import fmean

from measuring import Row

from arcbase.envs.arc.scenarios import load_family
from arcbase.experiment.evaluation.named_sets import NamedSet
from arcbase.experiment.launch.saved_policy import load_policy
from recipes.runs import Runs

KEPT = (
    *("step", "answer_shown", "accuracy", "success_rate", "truncation_rate", "episode_length"),
    *("seconds", "steps_per_second", "peak_mb", "task_hash"),
)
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
    scores = summary["per_task"] | NamedSet([], setup.evaluator).results(own, seed).per_task()
    parts = {name: load_family("AGI1").groups[f"{name}_train"] for name in LEVELS}
    parts |= {name: ids for name, ids in load_family("Concept").groups.items() if name != "all"}
    return {
        "parts": {name: fmean(scores[i]["accuracy"] for i in ids) for name, ids in parts.items()}
    }


def kept(summary: Row) -> Row:
    return {key: summary[key] for key in (*KEPT, *_OTHERS) if key in summary}


TABLES = {
    "full_size": Runs(
        "The default command on ARC-AGI-1, at its real size",
        {"env.scenario.name=AGI1-train": range(3)},
        kept,
        timed=True,
        others=_OTHERS,
    ),
    "levels": Runs(
        "Four agents on ARC-AGI-1's levels and ConceptARC's groups",
        dict.fromkeys(AGENTS.values(), range(3)),
        lambda summary: kept(summary) | {"parts": summary["parts"]},
        weighed=True,
        further=by_part,
    ),
    "trials": Runs(
        "A hidden rule, with a policy state and without",
        dict.fromkeys(TRIALS.values(), range(3)),
        lambda summary: {k: x for k, x in summary.items() if k.startswith(("accuracy", "seconds"))},
    ),
    "gpu_sizes": Runs(
        "PPO with a GPU's sizes, on a CPU",
        {
            "env.scenario.name=Mini-all arch.total_num_envs=8192 arch.total_timesteps=3.2e6": range(
                1
            )
        },
        kept,
        weighed=True,
    ),
}
