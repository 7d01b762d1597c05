"""Trains every row of a table that results/TABLE.jsonl lacks. Delete that file to start afresh."""

import argparse

from measuring import fill_table

_SHORT = "arch.total_timesteps=4096 arch.num_evaluation=1 env.max_episode_steps=4"

# For each table: the number of seeds, and each row's overrides.
TABLES = {
    "default": (
        5,
        [
            "",
            "env.scenario.name=Mini-easy env.action.mode=point arch.total_num_envs=256",
            "agent=random",
        ],
    ),
    "agents": (
        3,
        [
            "env.action.mode=bbox",
            "env.action.mode=mask",
            "agent=dqn",
            "agent=dqn env.action.mode=bbox",
            "agent=pqn",
            "agent=pqn env.action.mode=bbox",
        ],
    ),
    "scenarios": (
        3,
        [f"env.scenario.name={name}" for name in ("Mini-all", "AGI1-single_easy", "AGI1-46442a0e")],
    ),
    "networks": (
        1,
        [
            "network=cells_residual",
            "network=cells_transformer",
            "network=mlp",
            "network=arc_shallow_cnn",
            "network=arc_deep_cnn",
            "network=arc_visual_resnet",
        ],
    ),
    "memory": (
        1,
        [
            f"env.scenario.name={name} env.action.mode={mode} {_SHORT}"
            for name in ("AGI1-all", "AGI2-all")
            for mode in ("point", "bbox")
        ],
    ),
}
KEPT = (
    *("step", "answer_shown", "accuracy", "success_rate", "truncation_rate", "episode_length"),
    *("seconds", "steps_per_second", "peak_mb", "task_hash"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    for table in parser.parse_args().tables:
        num_seeds, experiments = TABLES[table]
        seeds = dict.fromkeys(experiments, num_seeds)
        fill_table(table, seeds, lambda summary: {key: summary[key] for key in KEPT})


if __name__ == "__main__":
    main()
