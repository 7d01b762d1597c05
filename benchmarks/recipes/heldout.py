"""The tables of test pairs, with the answer hidden."""

from measuring import Row, per_task_scores

from recipes.runs import Runs

KEPT = ("step", "answer_shown", "accuracy", "test_pairs", "seconds", "evaluation_task_hash")
# The default agent and network, as one policy for all of a set's tasks.
ORDINARY_PPO = "agent=ppo env.observation_wrappers.answer_grid=false arch.num_evaluation=1"
COPYING = "experiment=heldout_random env.action.operations=[submit]"


def kept(summary: Row) -> Row:
    return {key: summary[key] for key in KEPT} | per_task_scores(summary["per_task"])


TABLES = {
    "heldout": Runs(
        "Mini-ARC's test pairs",
        {
            "experiment=heldout": range(3),
            "experiment=heldout_with_policy": range(3),
            "experiment=heldout_with_policy agent.painter_weight=0": range(3),
            "experiment=heldout_imitation": range(5),
            "experiment=heldout_vectors": range(5),
            "experiment=heldout_ppo": range(3),
            "experiment=heldout_pqn": range(3),
            f"{ORDINARY_PPO} env.scenario.name=Mini-all": range(3),
            "experiment=heldout_search": range(5),
            "experiment=heldout_random": range(5),
            COPYING: range(5),
        },
        kept,
    ),
}
