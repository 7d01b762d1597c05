"""Trains every row that results/classic.jsonl and contexts.jsonl lack: the problems outside ARC."""

from measuring import Row, fill_table

_MAZE = "env=jumanji env.id=Maze-v0 env.constant_maze=true"
_PROBLEMS = "env=cartpole", "env=jumanji", "env=jumanji env.id=Knapsack-v1", _MAZE, "env=ant"

CLASSIC = [
    *(f"env=corridor agent={agent}" for agent in ("ppo", "dqn", "pqn")),
    "env=corridor agent=random evaluation.episodes=10000",
    *(problem + agent for problem in _PROBLEMS for agent in ("", " agent=random")),
]
CONTEXTS = [
    f"experiment=context_pole hydra.mode=RUN env.context.hide_context={hidden}"
    for hidden in ("true", "false")
]
KEPT = (
    "step",
    "episode_return",
    "episode_length",
    "success_rate",
    "approximation_ratio",
    "seconds",
)


def by_context(summary: Row) -> Row:
    return {"returns": {name: s["episode_return"] for name, s in summary["per_task"].items()}}


if __name__ == "__main__":
    fill_table("classic", dict.fromkeys(CLASSIC, 3), lambda s: {k: s[k] for k in KEPT if k in s})
    fill_table("contexts", dict.fromkeys(CONTEXTS, 3), by_context)
