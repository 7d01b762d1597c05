"""The tables of `env=arc_rules`."""

from pathlib import Path

import numpy as np
from layout import (
    largest,
    listed,
    named,
    percent,
    percents,
    runs_of,
    seconds_a_task,
    slowest_minutes,
    table,
)
from matplotlib.figure import Figure
from measuring import Row, per_task_scores

from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.answering.scorer import AnswerKey
from arcbase.experiment.answering.summary import grids_of
from arcbase.experiment.launch.saved_policy import load_policy
from recipes.heldout import on_tests
from recipes.runs import Runs
from recipes.task_level import SETS, run_of

_MAIN_SETS = "AGI1-eval", "Mini-untouched"
_PRETRAIN, _POLICY = "experiment=rules_pretrain", "experiment=rules_policy"
_SURE = 0.8

REWARDS = {
    "Paid for a held-out demonstration": _PRETRAIN,
    "Paid for fitting": f"{_PRETRAIN} env.training.pay_for=fit",
}
CONTROLS = {
    "Untrained weights": f"{_POLICY} network.pretrained=false agent.untrained=true",
    "The fewest wrong cells, greedily": "agent=fewest_wrong",
}
LEARNERS = {x.upper(): f"{_PRETRAIN} agent={x}" for x in ("grpo", "dqn", "pqn")}


def _further_scores(folder: Path, summary: Row) -> Row:
    """On each main set: one episode, 32, and the confidence of each first attempt."""

    def scores(scenario: str) -> Row:
        given = f"evaluation.scenario={scenario}", "evaluation.samples=32"
        run, setup, _, params = load_policy(str(folder), given)
        tasks, (seed,) = setup.scored.tasks, params
        answers = setup.answers(tasks, params[seed], seed)
        key = AnswerKey(tasks, TrainedOn.stored(run))
        one, every = (key.by_task(grids_of(tasks, answers, count)) for count in (1, 32))
        confidences = [answers[name].attempts[0].confidence for name in every]
        return {"1": per_task_scores(one), "32": per_task_scores(every), "confidence": confidences}

    return {"further": {name: scores(name) for name in _MAIN_SETS}}


def _trained(about: str, *runs: str) -> Runs:
    return on_tests(about, dict.fromkeys(runs, range(3)), further=_further_scores)


TABLES = {
    "rules_trained": _trained("The rule policy, trained anew, and its confidence", _PRETRAIN),
    "rules_for_fitting": _trained("The same, paid for fitting", REWARDS["Paid for fitting"]),
    "rules_agents": _trained("Other agents on rules", *LEARNERS.values()),
    "rules_shipped": on_tests(
        "Test pairs, answered by the shipped rule policy",
        {run_of(_POLICY, name): range(3) for name in SETS},
    ),
    "rules_controls": on_tests(
        "Rules without learning",
        {
            run_of(own, name): range(3 if "untrained" in own else 1)
            for own in CONTROLS.values()
            for name in _MAIN_SETS
        },
    ),
}


def rules_trained(rows: list[Row]) -> str:
    """It lays out `rules_for_fitting` and `rules_agents` too."""

    def cells(runs: list[Row], name: str) -> Row:
        one, every = ([run["further"][name][count] for run in runs] for count in ("1", "32"))
        by_seed = listed((percent([run]) for run in one), ".1f")
        return {f"{name}, one episode": by_seed, f"{name}, 32": percents(every)}

    return table(
        {"With hand-made features": name, "Steps": largest(runs, "step")}
        | {"Minutes": slowest_minutes(runs)}
        | {key: x for each in _MAIN_SETS for key, x in cells(runs, each).items()}
        for name, runs in named(REWARDS | LEARNERS, rows).items()
    )


def rules_answers(rows: list[Row]) -> str:
    """Of `rules_shipped` or `rules_controls`."""
    found = {
        name: {each: runs for each in SETS if (runs := runs_of(run_of(own, each), rows))}
        for name, own in ({"The shipped policy, 32 episodes": _POLICY} | CONTROLS).items()
    }
    return table(
        {"With hand-made features": name}
        | {each: f"{percents(x)} ({seconds_a_task(x):.2f} s)" for each, x in by_set.items()}
        for name, by_set in found.items()
        if by_set
    )


def rules_confidence(rows: list[Row]) -> str:
    def line(run: Row) -> Row:
        confidence, right = _calibration(run)
        sure = confidence >= _SURE
        share = {f"First attempts with {_SURE} or more": f"{sure.mean():.1%}"}
        return {"Seed": run["seed"]} | share | {"Right, of those": f"{right[sure].mean():.1%}"}

    return table(map(line, rows))


def plot_calibration(rows: list[Row]) -> Figure:
    figure = Figure((4.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for run in rows:
        confidence, right = _calibration(run)
        parts = np.array_split(np.argsort(confidence), 8)  # of equally many tasks
        means = ([x[part].mean() for part in parts] for x in (confidence, right))
        axes.plot(*means, ".-", label=f"Seed {run['seed']}")
    axes.set(xlabel="Confidence", ylabel="First attempts that are right")
    axes.set_title("AGI1-eval, hand-made features", fontsize=10)
    axes.legend()
    return figure


def _calibration(run: Row) -> np.ndarray:
    """[2, tasks] on AGI1-eval: the first attempt's confidence, and its score."""
    own = run["further"]["AGI1-eval"]
    both = np.array([own["confidence"], own["32"]["test_accuracy"]], float)
    return both[:, ~np.isnan(both).any(0)]
