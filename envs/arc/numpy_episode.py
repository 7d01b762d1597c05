"""One ARC episode in NumPy, since a call into XLA costs more than a single step does.

It is for the Gymnasium adapter only, and a test holds it to `ArcEnv` step by step.
"""

from typing import Any

import numpy as np

from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import FILLS, FLOODS, REARRANGEMENTS, Op
from arcbase.envs.arc.rewards import CELL_WORTH, RewardWeights
from arcbase.envs.tasks.numpy_grids import ORIENTATIONS, box_of, label, size_of

_REARRANGED = {
    Op.MOVE_UP: lambda box: np.concatenate([box[1:], box[:1]]),
    Op.MOVE_DOWN: lambda box: np.concatenate([box[-1:], box[:-1]]),
    Op.MOVE_LEFT: lambda box: np.concatenate([box[:, 1:], box[:, :1]], 1),
    Op.MOVE_RIGHT: lambda box: np.concatenate([box[:, -1:], box[:, :-1]], 1),
    Op.ROTATE_CLOCKWISE: ORIENTATIONS["turned right"],
    Op.ROTATE_ANTICLOCKWISE: ORIENTATIONS["turned left"],
    Op.FLIP_LEFT_RIGHT: ORIENTATIONS["mirrored left-right"],
    Op.FLIP_TOP_BOTTOM: ORIENTATIONS["mirrored top-bottom"],
}


class NumpyEpisode:
    """It goes on from a `reset`: from its observation, its input and its target."""

    def __init__(
        self, env: ArcEnv, weights: RewardWeights, observation: Any, given: Any, target: Any
    ) -> None:
        self.env, self.weights, self.observation, self.input = env, weights, observation, given
        self.target, self.target_size = np.where(target < 0, -2, target), size_of(target)
        self.grid, self.clipboard = observation[..., 0].copy(), np.zeros_like(target)
        self.size = size_of(self.grid)
        self.similarity, self.distance = self._compared()
        self.best_similarity = self.episode_return = 0.0
        self.steps = self.steps_to_solve = 0

    def step(self, operation: int, cells: np.ndarray) -> tuple[float, float]:
        """The reward and `cell_reward`, for a selection of bool[H, W]."""
        self._edit(operation, cells)
        self.observation[..., 0] = self.grid
        if self.env.channels.clipboard:
            self.observation[..., self.env.channel_names().index("clipboard")] = self.clipboard

        similarity, distance = self._compared()
        weight, fixed, bonus, penalty = self.weights
        fixed += (operation == Op.SUBMIT) * (bonus if similarity == 1 else penalty)
        gains = similarity - self.similarity, (self.distance - distance) * CELL_WORTH
        reward, cell_reward = (
            weight * gain + fixed if self.target_size[0] else 0 for gain in gains
        )

        self.similarity, self.distance, self.steps = similarity, distance, self.steps + 1
        self.best_similarity = max(self.best_similarity, similarity)
        self.steps_to_solve = self.steps_to_solve or self.steps * (similarity == 1)
        self.episode_return += float(reward)
        return float(reward), float(cell_reward)

    def metrics(self) -> dict[str, Any]:
        return {
            "best_similarity": self.best_similarity,
            "final_similarity": self.similarity,
            "solved": self.steps_to_solve > 0,
            "steps_to_solve": self.steps_to_solve,
            "correct": self.similarity == 1,
            "episode_return": self.episode_return,
            "episode_length": self.steps,
        }

    def _edit(self, operation: int, cells: np.ndarray) -> None:
        area = np.s_[: self.size[0], : self.size[1]]
        grid, selected = self.grid[area], cells[area]
        if operation in FILLS:
            grid[selected] = operation
        elif operation in FLOODS:
            if len(colours := grid[selected]) == 1:
                regions = label(grid == colours[0])
                grid[regions == regions[selected][0]] = operation - Op.FLOOD
        elif operation in REARRANGEMENTS:
            if not cells.any() or np.count_nonzero(selected) > 1:
                box = grid[box_of(selected)]
                if (moved := _REARRANGED[Op(operation)](box)).shape == box.shape:
                    box[:] = moved  # A box that is not square cannot turn.
        elif operation in (Op.COPY, Op.CUT):
            self.clipboard[:] = 0
            self.clipboard[area] = grid * selected
            grid[selected & (operation == Op.CUT)] = 0
        elif operation == Op.PASTE and self.clipboard.any():
            (rows, columns), (top, left) = selected.nonzero(), box_of(selected)
            down, right = (span.start for span in box_of(self.clipboard))
            held = np.pad(self.clipboard[down:, right:], (0, len(cells)))
            grid[selected] = held[rows - top.start, columns - left.start]
        elif operation == Op.CLEAR:
            grid[selected if cells.any() else ...] = 0
        elif operation == Op.COPY_INPUT:
            self.grid, self.size = self.input.copy(), size_of(self.input)
        elif operation == Op.RESIZE and cells.any():
            height, width = self.size = tuple(span.stop for span in box_of(cells))
            self.grid = self.grid.clip(0)
            self.grid[height:] = self.grid[:, width:] = -1

    def _compared(self) -> tuple[float, int]:
        (height, width), (rows, columns) = self.size, self.target_size
        agreeing = int(np.count_nonzero(self.grid == self.target))
        both = min(height, rows) * min(width, columns)
        either = height * width + rows * columns - both
        return agreeing / either, 2 * either - agreeing - both
