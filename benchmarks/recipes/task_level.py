"""The tables of `env=arc_task`."""

from pathlib import Path

from measuring import Row, per_task_scores

from arcbase.experiment.evaluation.contamination import TrainedOn
from arcbase.experiment.evaluation.named_sets import NamedSet
from arcbase.experiment.launch.saved_policy import load_policy
from arcbase.experiment.storage.run_folder import RunFolder
from recipes import heldout
from recipes.runs import Runs

SETS = "Mini-untouched", "Concept-all", "AGI1-eval", "AGI2-eval"
POLICY, PLANNER = "experiment=task_policy", "experiment=task_planner"
UNTRAINED = "network.pretrained=false"
WAYS = {
    "The planner": (PLANNER, SETS),
    "The planner, untrained": (f"{PLANNER} {UNTRAINED}", SETS[::2]),
    "The policy, 32 episodes": (POLICY, SETS),
    "The policy, 32 episodes, untrained": (f"{POLICY} {UNTRAINED}", SETS[::2]),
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
    "The planner, untrained": (_by_budget(f"{PLANNER} {UNTRAINED}", _DEEP), range(3)),
    "The blind search": (_by_budget("env=arc_task agent=search", _WIDE), range(3)),
}


def kept(summary: Row) -> Row:
    return heldout.kept(summary) | {"test_oracle": summary.get("test_oracle")}


def further_scores(folder: Path, summary: Row) -> Row:
    """Of one episode on AGI1-eval; for PPO, also of 32 on both sets."""

    def scores(scenario: str, samples: int) -> Row:
        given = f"evaluation.scenario={scenario}", f"evaluation.samples={samples}"
        run, setup, _, params = load_policy(str(folder), given)
        named = NamedSet([*setup.scenarios.evaluation], setup.evaluator)
        return per_task_scores(named.scores(TrainedOn.stored(run), params)["per_task"])

    is_ppo = RunFolder(folder).config()["agent"]["name"] == "ppo"
    wanted = [("AGI1-eval", 1), ("AGI1-eval", 32), ("Mini-untouched", 32)][: 1 + 2 * is_ppo]
    return {"further": {f"{name} {count}": scores(name, count) for name, count in wanted}}


TABLES = {
    "task_level": Runs(
        "Test pairs, answered by RL on whole tasks",
        {run_of(own, name): range(1) for own, sets in WAYS.values() for name in sets},
        kept,
    ),
    "task_agents": Runs(
        "Agents on whole tasks, at ten minutes each",
        dict.fromkeys(AGENTS.values(), range(3)),
        lambda summary: heldout.kept(summary) | {"further": summary["further"]},
        further=further_scores,
    ),
    "task_reads": Runs(
        "What the network reads", dict.fromkeys(READS.values(), range(1)), heldout.kept
    ),
    "task_budgets": Runs(
        "Test pairs against the actions tried on a task",
        {run: seeds for runs, seeds in SEARCHES.values() for run in runs},
        heldout.kept,
    ),
}
