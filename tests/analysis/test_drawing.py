"""`draw` takes the observations of whole tasks."""

import numpy as np
import pytest

from arcbase.analysis.drawing import _bars, draw
from arcbase.envs import InputError


def test_each_grid_and_each_shown_output_has_a_panel():
    grids = np.full((6, 4, 4, 3), -1, np.int8)
    grids[:2, :1, :2, 0], grids[0, :2, :1, 2] = 1, 2  # a demonstration, and a test input
    assert draw({"grids": grids}).size == draw([[[1, 1]], [[2], [2]], [[1, 1]]]).size
    with pytest.raises(InputError, match="no batch axis"):
        draw({"grids": grids[None]})


def test_candidate_rules_are_bars_of_their_mended_and_spoiled_cells():
    observation = {"candidates": np.uint16([[0, 20, 1], [0, 4, 10], [9, 9, 9]])}
    bars = _bars(observation)
    assert [(bars == colour).sum(0).tolist() for colour in (3, 2)] == [[0, 10, 1], [0, 2, 5]]
    assert draw(observation).width > 0
