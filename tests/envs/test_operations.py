import jax
import numpy as np
import pytest
import reference
from stepping import Case, blank_env, random_case, selection_of, step_cases

from arcbase.envs import Op
from arcbase.envs.arc.boards import WordLayout

CASES = 35 * 60
SETTINGS = [(canvas, mode) for canvas in (5, 30) for mode in ("point", "bbox", "mask")]


def expected(case, canvas):
    selection = selection_of(case.action, canvas)
    operation = case.action["operation"]
    return reference.apply(operation, selection, case.grid, case.clipboard, case.input)


def random_cases(canvas, mode):
    return [random_case(np.random.default_rng(s), canvas, mode, s % 35) for s in range(CASES)]


@pytest.mark.parametrize(("canvas", "mode"), [*SETTINGS, (1, "mask"), (3, "mask"), (6, "mask")])
def test_every_operation_agrees_with_the_reference(canvas, mode):
    cases = random_cases(canvas, mode)
    _, timestep = step_cases(canvas, mode, cases)
    for seed, case in enumerate(cases):
        grid, clipboard = expected(case, canvas)
        operation, seen = case.action["operation"], timestep.observation[seed]
        reward = reference.reward(operation, case.grid, grid, case.target)
        assert np.array_equal(seen[..., 0], reference.padded(grid, canvas)), (seed, case)
        assert np.array_equal(seen[..., 1], clipboard), (seed, case)
        assert abs(timestep.reward[seed] - reward) < 1e-5, (seed, case)
        assert timestep.discount[seed] == (operation != Op.SUBMIT), (seed, case)
        correct = timestep.extras["episode_metrics"]["correct"][seed]
        assert correct == np.array_equal(grid, case.target), (seed, case)


@pytest.mark.parametrize("mode", ["point", "bbox", "mask"])
def test_the_action_mask_ignores_the_target(mode):
    cases = random_cases(5, mode)
    others = [case._replace(target=9 - case.target.T) for case in cases]
    assert np.array_equal(step_cases(5, mode, cases)[0], step_cases(5, mode, others)[0])


def test_the_point_mask_rules_out_exactly_what_changes_nothing():
    cases = random_cases(5, "point")
    for seed, (case, mask) in enumerate(zip(cases, step_cases(5, "point", cases)[0], strict=True)):
        operation, row, column = case.action.values()
        changes = not np.array_equal(expected(case, 5)[0], case.grid)
        on_live_cell = row < case.grid.shape[0] and column < case.grid.shape[1]
        if operation in (Op.SUBMIT, Op.COPY_INPUT):
            assert mask[..., operation].sum() == (operation == Op.SUBMIT or changes), (seed, case)
        elif operation in (Op.COPY, Op.PASTE, Op.CUT):
            usable = operation != Op.PASTE or case.clipboard.any()
            assert mask[row, column, operation] == (on_live_cell and usable), (seed, case)
        else:
            assert mask[row, column, operation] == changes, (seed, case)


def test_the_box_mask_allows_every_box_of_live_cells_that_changes_the_grid():
    cases = random_cases(5, "bbox")
    env, params = blank_env(5, "bbox")
    space = env.action_space(params)
    masks = np.asarray(jax.vmap(space.flatten_mask)(step_cases(5, "bbox", cases)[0]))
    checked = 0
    for seed, (case, mask) in enumerate(zip(cases, masks, strict=True)):
        operation, *corners = case.action.values()
        allowed = mask.reshape(35, 5, 5, 5, 5)[operation, *corners]
        inside = (np.reshape(corners, (2, 2)) < case.grid.shape).all()
        if not inside and operation < Op.COPY_INPUT:
            assert not allowed, (seed, case)
        elif operation < Op.COPY_INPUT and not np.array_equal(expected(case, 5)[0], case.grid):
            assert allowed, (seed, case)
            checked += 1
    assert checked > 300


def spiral(side):
    """A path of 1s that winds inwards between walls of 0s, and its cells in order."""
    grid, path, direction = np.zeros((side, side), np.int8), [(0, 0)], (0, 1)
    grid[0, 0] = 1
    for length in [side - 1, *np.arange(side - 1, 0, -2).repeat(2)]:
        for _ in range(length):
            path.append((path[-1][0] + direction[0], path[-1][1] + direction[1]))
            grid[path[-1]] = 1
        direction = direction[1], -direction[0]
    return grid, path


@pytest.mark.parametrize("side", [5, 30])
def test_a_flood_follows_a_spiral_from_either_end(side):
    grid, path = spiral(side)
    assert len(path) > side**2 / 2
    cases = [
        Case(grid, grid, grid, 0 * grid, {"operation": Op.FLOOD + 7, "row": row, "column": column})
        for row, column in (path[0], path[-1])
    ]
    for seen in step_cases(side, "point", cases)[1].observation:
        assert np.array_equal(seen[..., 0], 7 * grid)


def test_a_flood_reaches_the_end_of_every_winding_path_on_a_small_canvas():
    """A shortest route never touches itself, so these paths are the slowest regions to flood."""

    def neighbours(row, column):
        around = (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)
        return {cell for cell in around if min(cell) >= 0 and max(cell) < 5}

    paths = [[cell] for cell in np.ndindex(5, 5)]
    for path in paths:
        ahead = neighbours(*path[-1]) - set(path)
        paths += [[*path, cell] for cell in ahead if neighbours(*cell).isdisjoint(path[:-1])]
    seeds, regions = (
        np.array([sum(1 << (5 * r + c) for r, c in path[:stop]) for path in paths], np.uint32)
        for stop in (1, None)
    )
    assert np.array_equal(jax.jit(WordLayout(5).flood)(seeds, regions), regions)


@pytest.mark.parametrize(
    ("operation", "result"),
    [
        (Op.MOVE_UP, [[1, 5, 6], [4, 2, 3]]),
        (Op.MOVE_LEFT, [[1, 3, 2], [4, 6, 5]]),
        (Op.ROTATE_CLOCKWISE, [[1, 5, 2], [4, 6, 3]]),
        (Op.ROTATE_ANTICLOCKWISE, [[1, 3, 6], [4, 2, 5]]),
        (Op.CUT, [[1, 0, 0], [4, 0, 0]]),
    ],
)
def test_the_reference_on_a_box_worked_by_hand(operation, result):
    grid = np.array([[1, 2, 3], [4, 5, 6]])
    selection = selection_of({"row1": 0, "column1": 1, "row2": 4, "column2": 4}, 5)
    after, _ = reference.apply(operation, selection, grid, np.zeros((5, 5), int), grid)
    assert after.tolist() == result
