"""The tables of `env=arc_task`."""

from collections.abc import Mapping
from pathlib import Path

from layout import (
    largest,
    listed,
    named,
    percent,
    percents,
    plot_seeds,
    runs_of,
    seconds_a_task,
    slowest_minutes,
    table,
)
from matplotlib.figure import Figure
from measuring import Row, per_task_scores

from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.launch.saved_policy import load_policy
from arcbase.experiment.storage.run_folder import RunFolder
from recipes.heldout import on_tests

SETS = "Mini-untouched", "Concept-all", "AGI1-eval", "AGI2-eval"
POLICY, PLANNER = "experiment=task_policy", "experiment=task_planner"
UNTRAINED = "network.pretrained=false agent.untrained=true"
WAYS = {
    "The planner": (PLANNER, SETS),
    "The planner, untrained": (f"{PLANNER} {UNTRAINED}", SETS[:1]),
    "The policy, 32 episodes": (POLICY, SETS),
    "The policy, 32 episodes, untrained": (f"{POLICY} {UNTRAINED}", SETS[:1]),
    "The policy, one episode": (f"{POLICY} evaluation.samples=1", SETS),
}

_SHORT = "experiment=task_pretrain evaluation.scenario=Mini-untouched arch.num_evaluation=1"
AGENTS = {  # Each has the steps that fit into ten minutes of one core.
    name: f"{_SHORT} evaluation.samples=1 {own} arch.total_timesteps={steps}"
    for name, own, steps in [
        ("PPO", "agent=ppo", "6e5"),
        ("GRPO", "agent=grpo", "5.5e5"),
        ("DQN", "agent=dqn", "3.2e5"),
        ("PQN", "agent=pqn", "5.5e5"),
        ("AlphaZero", "agent=alphazero", "1.1e5"),
    ]
}
READS = {
    f"`{reads}`": f"{_SHORT} evaluation.samples=1 network.reads={reads} arch.total_timesteps=1e5"
    for reads in ("[fit]", "[grids]", "[fit,grids]")
}
# A beam's widths, by the steps of an episode. The blind search did best on Mini-dev with few steps.
_DEEP, _WIDE = [(1, 5), (4, 13), (42, 13), (420, 13)], [(1, 5), (12, 5), (126, 5), (630, 9)]
BUDGETS = [198 * (1 + width * (steps - 1)) for width, steps in _DEEP]  # A node tries every action.


def run_of(overrides: str, scenario: str) -> str:
    return f"{overrides} env.scenario.name={scenario}"


def _by_budget(overrides: str, sizes: list[tuple[int, int]]) -> list[str]:
    beam = overrides + " agent.beam_width={} env.max_episode_steps={}"
    return [run_of(beam.format(*each), "Mini-untouched") for each in sizes]


SEARCHES = {
    "The planner": (_by_budget(PLANNER, _DEEP), range(1)),  # Nothing in it is drawn at random.
    "The blind search": (_by_budget("env=arc_task agent=blind", _WIDE), range(3)),
}


def further_scores(folder: Path, summary: Row) -> Row:
    """Of one episode on AGI1-eval; for PPO, also of 32 on both sets."""

    def scores(scenario: str, samples: int) -> Row:
        given = f"evaluation.scenario={scenario}", f"evaluation.samples={samples}"
        run, setup, _, params = load_policy(str(folder), given)
        found = setup.scores(setup.scored, TrainedOn.stored(run), params, played={})
        return per_task_scores(found["per_task"])

    is_ppo = RunFolder(folder).config()["agent"]["name"] == "ppo"
    wanted = [("AGI1-eval", 1), ("AGI1-eval", 32), ("Mini-untouched", 32)][: 1 + 2 * is_ppo]
    return {"further": {f"{name} {count}": scores(name, count) for name, count in wanted}}


TABLES = {
    "task_level": on_tests(
        "Test pairs, answered by RL on whole tasks",
        {run_of(own, name): range(1) for own, sets in WAYS.values() for name in sets},
    ),
    "task_agents": on_tests(
        "Agents on whole tasks, at ten minutes each",
        dict.fromkeys(AGENTS.values(), range(3)),
        further=further_scores,
    ),
    "task_reads": on_tests("What the network reads", dict.fromkeys(READS.values(), range(1))),
    "task_budgets": on_tests(
        "Test pairs against the actions tried on a task",
        {run: seeds for runs, seeds in SEARCHES.values() for run in runs},
    ),
}


def table_by_set(heading: str, ways: Mapping[str, tuple], rows: list[Row]) -> str:
    def cell(runs: list[Row]) -> str:
        return f"{percents(runs)} ({seconds_a_task(runs):.2f} s)" if runs else ""

    return table(
        {heading: name} | {each: cell(runs_of(run_of(overrides, each), rows)) for each in SETS}
        for name, (overrides, _) in ways.items()
    )


def task_level(rows: list[Row]) -> str:
    return table_by_set("With hand-made operations", WAYS, rows)


def task_agents(rows: list[Row]) -> str:
    further = "AGI1-eval 1", "Mini-untouched 32", "AGI1-eval 32"
    return table(
        {"With hand-made operations": name, "Steps": largest(runs, "step")}
        | {"Minutes": slowest_minutes(runs), "Mini-untouched": _seeds(runs)}
        | {
            kind.removesuffix(" 1").replace(" ", ", "): _seeds(
                [run["further"][kind] for run in runs if kind in run["further"]]
            )
            for kind in further
        }
        for name, runs in named(AGENTS, rows).items()
    )


def task_reads(rows: list[Row]) -> str:
    groups = named(READS, rows).items()
    return table({"`network.reads`": name, "Mini-untouched": _seeds(runs)} for name, runs in groups)


def task_budgets(rows: list[Row]) -> str:
    return table(
        {"Actions tried a task, at most": name}
        | {f"{n:,}": _seeds(runs_of(x, rows)) for n, x in zip(BUDGETS, own, strict=True)}
        for name, (own, _) in SEARCHES.items()
    )


def plot_budgets(rows: list[Row]) -> Figure:
    lines = {
        name: [[percent([run]) for run in runs_of(overrides, rows)] for overrides in own]
        for name, (own, _) in SEARCHES.items()
    }
    title = "Mini-untouched, answer hidden, hand-made operations"
    label = "Environment steps a task, looked-ahead actions included"
    return plot_seeds(BUDGETS, lines, xscale="log", xlabel=label, title=title)


def _seeds(runs: list[Row]) -> str:
    return listed((percent([run]) for run in runs), ".1f")
