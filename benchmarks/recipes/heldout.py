"""The table of Mini-ARC's test pairs, with the answer hidden, and what each ingredient adds."""

from functools import partial

from layout import grouped, percents, slowest_minutes, table
from measuring import TEST_SCORES, Row

from recipes.runs import Runs, Script

# The default agent and network, as one policy for all of a set's tasks.
ORDINARY_PPO = "agent=ppo env.observation_wrappers.answer_grid=false arch.num_evaluation=1"
COPYING = "experiment=heldout_random env.action.operations=[submit]"
UNTOUCHED_HALF = slice(1, None, 2)  # of Mini-all's tasks
_KINDS = {  # with the number of seeds
    "experiment=heldout": ("search, supervised", 3),
    "experiment=heldout_with_policy": ("search, supervised", 3),
    "experiment=heldout_with_policy agent.painter_weight=0": ("search, supervised", 3),
    "experiment=heldout_imitation": ("supervised", 5),
    "experiment=heldout_vectors": ("supervised", 5),
    "experiment=heldout_ppo": ("bandit", 3),
    "experiment=heldout_pqn": ("bandit", 3),
    f"{ORDINARY_PPO} env.scenario.name=Mini-all": ("RL", 3),
    "experiment=heldout_search": ("search", 5),
    "experiment=heldout_random": ("random", 5),
    COPYING: ("copy", 5),
}
on_tests = partial(Runs, kept=("accuracy", "test_pairs", "test_oracle"), by_task=TEST_SCORES)
TABLES = {
    "heldout": on_tests("Mini-ARC's test pairs", {x: range(n) for x, (_, n) in _KINDS.items()}),
    "ablation": Script("What each ingredient adds to the vote", 35, "recipes.ablation"),
}


def heldout(rows: list[Row]) -> str:
    return table(
        {
            "Overrides": f"`{overrides}`",
            "Kind": _KINDS[overrides.partition(" arch.total_timesteps")[0]][0],
            "Untouched half": percents(runs, UNTOUCHED_HALF),
            "Development half": percents(runs, slice(0, None, 2)),
            "All 149": percents(runs),
            "Untouched half, by seed": ", ".join(percents([run], UNTOUCHED_HALF) for run in runs),
            "Minutes, slowest": slowest_minutes(runs),
        }
        for (overrides,), runs in grouped(rows, "overrides")
    )


def ablation(rows: list[Row]) -> str:
    return table(
        {"Variant": variant} | {run["scenario"]: percents([run]) for run in runs}
        for (variant,), runs in grouped(rows, "variant")
    )
