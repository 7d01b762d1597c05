"""Task samplers: a small state that steers which tasks training draws, and hears how they went."""

from typing import Any

from flax import struct
from jax import Array


class TaskSampler(struct.PyTreeNode):
    """This one keeps no state, so tasks are drawn uniformly, or by `env.task_weights`.

    A subclass's fields are its config keys, under `sampler`.
    """

    num_tasks: int | None = struct.field(pytree_node=False)  # None if it has none to steer

    def init(self) -> Any:
        return None

    def weights(self, state: Any) -> Array | None:
        """f32[num_tasks] for the next rollout's new episodes. They multiply `env.task_weights`."""
        return None

    def update(self, state: Any, task: Array, last: Array, metrics: dict[str, Array]) -> Any:
        """After a rollout. All are [T, B]; where `last`, `metrics` are a whole episode's."""
        return state
