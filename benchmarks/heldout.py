"""Runs every row that results/TABLE.jsonl lacks. Delete that file to start afresh."""

import argparse

from measuring import Row, fill_table, per_task_scores

# For each table: each row's overrides, and its number of seeds.
TABLES = {
    "heldout": {
        "experiment=heldout": 3,
        "experiment=heldout_imitation": 3,
        "experiment=heldout_vectors": 3,
        "experiment=heldout_ppo": 3,
        "experiment=heldout_pqn": 3,
        "experiment=heldout_search": 3,
        "experiment=heldout_random": 3,
        "experiment=heldout_random env.action.operations=[submit]": 1,
    },
    "heldout_other": {
        "experiment=heldout env.scenario.name=AGI1-small_train": 1,
        "experiment=heldout env.scenario.name=AGI1-small_eval": 1,
        "experiment=heldout_context": 3,
        "experiment=heldout env.scenario.name=Mini-Most_Common_color_l6ab0lf3xztbyxsu3p": 1,
    },
}
KEPT = ("step", "answer_shown", "accuracy", "test_pairs", "seconds", "evaluation_task_hash")


def kept(summary: Row) -> Row:
    return {key: summary[key] for key in KEPT} | per_task_scores(summary["per_task"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    parser.add_argument("--only", default="", help="rows whose overrides end with this")
    args = parser.parse_args()
    for table in args.tables:
        fill_table(table, {o: n for o, n in TABLES[table].items() if o.endswith(args.only)}, kept)
