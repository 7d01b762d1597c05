"""A person's edits as our box actions. The environment checks each against the recorded grid."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import jax
import numpy as np

from arcbase.envs.arc.build import ArcConfig
from arcbase.envs.arc.operations import Op
from arcbase.envs.datasets.people.files import Event
from arcbase.envs.spaces import BoxSpace
from arcbase.envs.tasks.files import MAX_SIDE, Pair, Task, padded

type Action = tuple[int, int, int, int, int]  # the operation; top, left, bottom and right cell

ONE_ACTION, SEVERAL_ACTIONS, REPAINTED = "one action", "several actions", "repainted"
SUBMIT: Action = (Op.SUBMIT, 0, 0, 0, 0)
ACTION_FIELDS = ("operation", *BoxSpace.coordinates)

_ON_A_BOX = {
    "move up": Op.MOVE_UP,
    "move down": Op.MOVE_DOWN,
    "move left": Op.MOVE_LEFT,
    "move right": Op.MOVE_RIGHT,
    "flip x": Op.FLIP_LEFT_RIGHT,
    "flip y": Op.FLIP_TOP_BOTTOM,
    "rotate selection clockwise": Op.ROTATE_CLOCKWISE,
    "rotate selection counter-clockwise": Op.ROTATE_ANTICLOCKWISE,
    "copy": Op.COPY,
}
_ON_THE_GRID = {
    "rotate entire image clockwise": Op.ROTATE_CLOCKWISE,
    "rotate entire image counter-clockwise": Op.ROTATE_ANTICLOCKWISE,
}
_PAINTING = {"draw": Op.FILL, "fill selection": Op.FILL, "flood fill": Op.FLOOD}
_OTHERS = "paste accept", "resize", "crop", "start over", "undo", "redo"
EDITS = (*_PAINTING, *_ON_A_BOX, *_ON_THE_GRID, *_OTHERS)


class Player:
    """Follows a person on one pair."""

    def __init__(self, pair: Pair) -> None:
        assert pair.output is not None
        begin, self._step = _environment()
        self.state, self.grid = begin(*(padded(grid, MAX_SIDE) for grid in pair)), pair.input
        self.copied = pair.input[:0]
        self.actions: list[Action] = []
        self.rewards: list[Any] = []

    def follow(self, event: Event, recorded: np.ndarray) -> str:
        """Takes actions that lead to the recorded grid, and says how they relate to the edit."""
        if event.action == "copy":
            self.copied = self.grid[event.y :, event.x :][: event.height, : event.width]
        for actions in _candidates(event, self.grid, self.copied):
            if self.attempt(actions, recorded):
                return ONE_ACTION if len(actions) == 1 else SEVERAL_ACTIONS
        repainted = self.attempt([*repainting(self.grid, recorded)], recorded)
        assert repainted
        return REPAINTED

    def attempt(self, actions: list[Action], wanted: np.ndarray) -> bool:
        """Keeps the actions only if they give that grid."""
        if any(not 0 <= place < MAX_SIDE for action in actions for place in action[1:]):
            return False
        state, grid, rewards = self.state, padded(self.grid, MAX_SIDE), []
        for action in actions:
            state, grid, reward = self._step(state, np.array(action, np.int32))
            rewards.append(float(reward))
        if not np.array_equal(grid, padded(wanted, MAX_SIDE)):
            return False
        self.state, self.grid = state, wanted
        self.actions += actions
        self.rewards += rewards
        return True


def repainting(grid: np.ndarray, wanted: np.ndarray) -> Iterator[Action]:
    """A resize if need be, and then a fill from each cell that is still wrong, across and down."""
    height, width = wanted.shape
    if grid.shape != wanted.shape:
        yield _resize(height, width)
    wrong = np.pad(grid, ((0, height), (0, width)))[:height, :width] != wanted
    for top, left in np.argwhere(wrong):
        if wrong[top, left]:
            same = wanted[top:, left:] == wanted[top, left]
            columns = same[0].cumprod().sum()
            rows = same[:, :columns].all(1).cumprod().sum()
            wrong[top : top + rows, left : left + columns] = False
            yield _on_box(Op.FILL + int(wanted[top, left]), top, left, rows, columns)


def _candidates(event: Event, grid: np.ndarray, copied: np.ndarray) -> Iterator[list[Action]]:
    kind, box = event.action, (event.y, event.x, event.height, event.width)
    if kind in _PAINTING:
        yield [_on_box(_PAINTING[kind] + event.color, *box)]
    elif kind in _ON_A_BOX:
        yield [_on_box(_ON_A_BOX[kind], *box)]
    elif kind in _ON_THE_GRID:
        yield [_on_box(_ON_THE_GRID[kind], 0, 0, *grid.shape)]
    elif kind == "start over":
        yield [(Op.COPY_INPUT, 0, 0, 0, 0)]
    elif kind == "resize":
        yield [_resize(event.height, event.width)]
    elif kind == "paste accept":
        yield [_paste(copied, event.paste_y, event.paste_x, grid.shape)]
    elif kind == "crop":
        size = event.height, event.width
        kept = grid[event.y :, event.x :][: size[0], : size[1]]
        yield [_resize(*size)]
        cleared = _on_box(Op.COPY, *box), _resize(*size), _on_box(Op.CLEAR, 0, 0, *size)
        yield [*cleared, _paste(kept, 0, 0, size)]


def _paste(content: np.ndarray, top: int, left: int, size: tuple[int, ...]) -> Action:
    """Our paste starts at the first coloured row and column, so the box leaves out those before."""
    down, right = np.argwhere(content).min(0) if content.any() else (0, 0)
    bottom, far = np.minimum(np.add((top, left), content.shape), size) - 1
    return Op.PASTE, top + down, left + right, bottom, far


def _resize(height: int, width: int) -> Action:
    return _on_box(Op.RESIZE, height - 1, width - 1, 1, 1)


def _on_box(operation: int, top: int, left: int, height: int, width: int) -> Action:
    return operation, top, left, top + height - 1, left + width - 1


@cache
def _environment() -> tuple[Any, Any]:
    settings = {"scenario": {"name": "Custom"}, "action": {"mode": "bbox"}, "canvas": MAX_SIDE}
    cell = np.zeros((1, 1), np.int8)
    tasks = [Task("", (Pair(cell, cell),), ())]
    env, params = ArcConfig.check(settings).for_evaluation(tasks, MAX_SIDE)

    def step(state: Any, action: Any) -> tuple[Any, Any, Any]:
        state, timestep = env.step(state, dict(zip(ACTION_FIELDS, action, strict=True)), params)
        return state, timestep.observation[..., 0], timestep.reward

    return jax.jit(env.first_state), jax.jit(step)
