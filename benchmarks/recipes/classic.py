"""The tables of problems outside ARC."""

from measuring import Row

from recipes.runs import Runs

_MAZE = "env=jumanji env.id=Maze-v0 env.constant_maze=true"
_PROBLEMS = "env=cartpole", "env=jumanji", "env=jumanji env.id=Knapsack-v1", _MAZE, "env=ant"

CLASSIC = [
    *(f"env=corridor agent={agent}" for agent in ("ppo", "dqn", "pqn")),
    "env=corridor agent=random evaluation.episodes=10000",
    *(f"env=tmaze agent={agent}" for agent in ("ppo", "ppo_rnn")),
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
    returns = {name: scores["episode_return"] for name, scores in summary["per_task"].items()}
    return {"returns": returns, "seconds": summary["seconds"]}


TABLES = {
    "classic": Runs(
        "The corridor, CartPole, Jumanji and Ant",
        {row: range(3 if row.startswith(("env=ant", "env=tmaze")) else 5) for row in CLASSIC},
        lambda summary: {key: summary[key] for key in KEPT if key in summary},
    ),
    "contexts": Runs(
        "Pole lengths never trained on", dict.fromkeys(CONTEXTS, range(5)), by_context
    ),
}
