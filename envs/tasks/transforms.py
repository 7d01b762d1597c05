"""A scenario whose grids are all turned or recoloured alike, to test what a policy rests on."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from arcbase.envs.tasks.files import Pair, Task, Tasks, skipped_from
from arcbase.envs.tasks.numpy_grids import ORIENTATIONS
from arcbase.envs.tasks.scenarios import Scenario, load_scenario

TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rotate": ORIENTATIONS["turned right"],
    "flip_left_right": ORIENTATIONS["mirrored left-right"],
    "flip_top_bottom": ORIENTATIONS["mirrored top-bottom"],
    "transpose": ORIENTATIONS["transposed"],
    "recolour": lambda grid: np.where(grid > 0, grid % 9 + 1, grid),
}


class TransformedScenario(Scenario):
    transform: Literal[*TRANSFORMS] | None = None  # type: ignore[valid-type]

    def load(self) -> list[Task]:
        tasks = load_scenario(self)
        if self.transform is None:
            return tasks
        change = TRANSFORMS[self.transform]

        def changed(pairs: tuple[Pair, ...]) -> tuple[Pair, ...]:
            return tuple(Pair(change(x), None if y is None else change(y)) for x, y in pairs)

        copies = (Task(t.name, changed(t.demonstrations), changed(t.tests)) for t in tasks)
        return Tasks(copies, skipped_from(tasks))
