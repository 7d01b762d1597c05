"""An episode under way, as people read it. Each state is one episode's, as NumPy arrays."""

from collections.abc import Sequence

from arcbase.envs.arc_task.environment import State, TaskEnv
from arcbase.envs.tasks.files import Pair
from arcbase.envs.tasks.side_by_side import pairs_shown


def action_names(env: TaskEnv, state: State) -> Sequence[str]:
    return env.operations.names


def pairs_now(env: TaskEnv, state: State) -> list[Pair]:
    """Each grid as the operations so far leave it, with its output if that is shown."""
    return pairs_shown(env.observe(state, None)[0]["grids"])  # type: ignore[arg-type]


def most_pairs(env: TaskEnv) -> int:
    return env.slots
