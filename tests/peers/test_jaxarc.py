"""JaxARC 1.0.3 as an oracle, and each way in which it differs. Run with `pixi run test-peers`."""

from functools import cache
from typing import NamedTuple

import equinox
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import stoa
from jaxarc.wrappers import ContextualObservationWrapper
from reference import box_round, live, padded, similarity
from running import blocks
from speed.jaxarc_peer import make_jaxarc
from stepping import Case, env_of, random_case, selection_of, stack, step_cases, task_of
from stoa.core_wrappers.auto_reset import CachedAutoResetWrapper
from stoa.core_wrappers.vmap import VmapWrapper
from test_operations import spiral

from arcbase.envs import Op, make, to_stoa
from arcbase.envs.tasks.scenarios import Scenario, load_scenario

KEY = jax.random.PRNGKey(0)
OPPOSITE_MOVES = {20: 21, 21: 20, 22: 23, 23: 22}


class Result(NamedTuple):
    cells: np.ndarray
    live: np.ndarray
    reward: np.ndarray
    last: np.ndarray


@cache
def peer_step(canvas):
    peer = make_jaxarc([task_of(([[0]], [[1]]))], canvas)

    def step(fields, action):
        names = list(fields)
        state = equinox.tree_at(
            lambda s: [getattr(s, name) for name in names], peer.reset(KEY)[0], [*fields.values()]
        )
        state, timestep = peer.step(state, action)
        return Result(state.working_grid, state.working_grid_mask, timestep.reward, timestep.last())

    return jax.jit(jax.vmap(step))


def theirs(canvas, cases):
    def fields(case):
        named = {"working_grid": case.grid, "input_grid": case.input, "target_grid": case.target}
        grids = {name: padded(grid, canvas).astype(np.int32) for name, grid in named.items()}
        return grids | {
            **{f"{name}_mask": grid >= 0 for name, grid in grids.items()},
            "clipboard": case.clipboard.astype(np.int32),
            "similarity_score": np.float32(similarity(case.grid, case.target)),
        }

    actions = stack([case.action for case in cases])
    return jax.device_get(peer_step(canvas)(stack([*map(fields, cases)]), actions))


def ours(canvas, cases):
    timestep = step_cases(canvas, "mask", cases)[1]
    cells = timestep.observation[..., 0]
    return Result(cells, cells >= 0, timestep.reward, timestep.last())


def differs_by_design(case, canvas):
    operation, selection = case.action["operation"], case.action["selection"]
    clipped = selection[: case.grid.shape[0], : case.grid.shape[1]]
    if selection.any() and not clipped.any():
        return True
    if operation in (Op.ROTATE_CLOCKWISE, Op.ROTATE_ANTICLOCKWISE):
        rows, columns = box_round(clipped if clipped.any() else case.grid >= 0)
        square = rows.stop - rows.start == columns.stop - columns.start
        return square and not rows.start + rows.stop == columns.start + columns.stop == canvas
    if operation == Op.RESIZE and selection.any():
        corner = np.argwhere(selection).max(0)
        return (corner >= case.grid.shape).any() or not selection[*corner]
    return operation == Op.COPY_INPUT and case.grid.shape != case.input.shape


@pytest.mark.parametrize(("canvas", "count"), [(5, 80_000), (11, 15_000), (30, 5_000)])
def test_random_steps_agree_on_grid_reward_and_ending(canvas, count):
    rng, cases = np.random.default_rng(canvas), []
    while len(cases) < count:
        case = random_case(rng, canvas, "mask", int(rng.integers(35)))
        # A target that covers the grid, since JaxARC ignores cells beyond it.
        height, width = np.maximum(case.target.shape, case.grid.shape)
        case = case._replace(target=padded(case.target, canvas, 0)[:height, :width])
        if not differs_by_design(case, canvas):
            cases.append(case)
    operations = [case.action["operation"] for case in cases]
    assert len(set(operations)) == 35
    swapped = [
        case._replace(action=case.action | {"operation": OPPOSITE_MOVES.get(op, op)})
        for case, op in zip(cases, operations, strict=True)
    ]
    here, there = ours(canvas, cases), theirs(canvas, swapped)
    wrong = (here.cells != np.where(there.live, there.cells, -1)).any((1, 2))
    wrong |= (np.abs(here.reward - there.reward) > 1e-5) | (here.last != there.last)
    index = wrong.argmax()
    assert not wrong.any(), (np.unique(np.array(operations)[wrong]), index, cases[index])


def both(operation, cells, grid=((1, 2, 3), (4, 5, 6)), canvas=5, **grids):
    """Our result and JaxARC's, for one action that selects `cells`."""
    selection, grid = np.zeros((canvas, canvas), bool), np.array(grid)
    for cell in cells:
        selection[cell] = True
    action = {"operation": int(operation), "selection": selection}
    case = Case(grid, grid, grid, np.zeros((canvas, canvas), int), action)._replace(**grids)
    return (Result(*(x[0] for x in side(canvas, [case]))) for side in (ours, theirs))


def grid_of(result):
    return live(np.where(result.live, result.cells, -1)).tolist()


def test_moves_go_as_they_are_named():
    here, there = both(Op.MOVE_LEFT, [])
    assert grid_of(here) == [[2, 3, 1], [5, 6, 4]]
    assert grid_of(there) == [[3, 1, 2], [6, 4, 5]]


def test_an_off_centre_box_turns_in_place():
    here, there = both(Op.ROTATE_CLOCKWISE, [(0, 0), (1, 1)])
    assert grid_of(here) == [[4, 1, 3], [5, 2, 6]]
    assert there.cells[:2, :2].tolist() == [[0, 0], [0, 0]]


def test_an_episode_starts_from_its_own_pairs_input():
    task = task_of(*(([[colour]], [[colour]]) for colour in range(1, 5)))
    keys, (env, params) = jax.random.split(KEY, 200), env_of(task, channels=["answer_grid"])
    seen = jax.jit(jax.vmap(env.reset, (0, None)))(keys, params)[1].observation
    assert (seen[..., 0] == seen[..., 1]).all()
    state = jax.jit(jax.vmap(make_jaxarc([task], 5).reset))(keys)[0]
    assert (state.working_grid[:, 0, 0] == state.target_grid[:, 0, 0]).mean() < 0.5


def test_test_outputs_are_kept_for_the_evaluator():
    tasks = load_scenario(Scenario(name="Mini-easy"))
    assert all(task.tests[0].output.any() for task in tasks)
    peer = make_jaxarc(tasks, 5)
    in_test_mode = type(peer.params)(**vars(peer.params) | {"episode_mode": 1})
    assert len(np.unique(peer.reset(KEY, in_test_mode)[0].target_grid)) == 1


def test_a_grid_that_is_too_large_is_not_solved():
    here, there = both(Op.SUBMIT, [], target=np.array([[1, 2]]))
    assert here.reward == pytest.approx(-1.005)
    assert there.reward > 9


def test_a_flood_covers_the_whole_region():
    grid, _ = spiral(30)
    here, there = both(Op.FLOOD + 7, [(0, 0)], grid, 30)
    assert (here.cells == 7).sum() == grid.sum()
    assert (there.cells == 7).sum() <= 65 < grid.sum()


def test_resize_can_grow_a_grid():
    here, there = both(Op.RESIZE, [np.s_[:3, :4]])
    assert grid_of(here) == [[1, 2, 3, 0], [4, 5, 6, 0], [0, 0, 0, 0]]
    assert np.shape(grid_of(there)) == (2, 3)


def test_resize_ends_at_the_corner_of_the_box():
    here, there = both(Op.RESIZE, [(0, 1), (1, 0)])
    assert (grid_of(here), grid_of(there)) == ([[1, 2], [4, 5]], [[1], [4]])


def test_copy_input_restores_the_size():
    here, there = both(Op.COPY_INPUT, [], [[7]], input=np.array([[1, 2]]))
    assert (grid_of(here), grid_of(there)) == ([[1, 2]], [[1]])


def test_pointing_at_padding_changes_no_cell():
    here, there = both(Op.FLIP_LEFT_RIGHT, [(4, 4)])
    assert (grid_of(here), grid_of(there)) == ([[1, 2, 3], [4, 5, 6]], [[3, 2, 1], [6, 5, 4]])


def test_clearing_everything_leaves_the_padding():
    here, there = both(Op.CLEAR, [])
    assert (here.cells[4, 4], there.cells[4, 4]) == (-1, 0)


def test_unused_context_slots_are_padding():
    task = task_of(([[1]], [[2]]), ([[3]], [[4]]))
    env, params = env_of(task, channels=["contextual"], canvas=5)
    peer = ContextualObservationWrapper(make_jaxarc([task], 5), num_context_pairs=5)
    assert (jax.jit(env.reset)(KEY, params)[1].observation[..., -1] == -1).all()
    assert (jax.jit(peer.reset)(KEY)[1].observation[..., -1] == 0).all()


def test_truncation_keeps_its_discount():
    task = task_of(([[1]], [[2]]))
    action = {"operation": jnp.int32(0), "selection": selection_of({"row": 0, "column": 0}, 5)}
    env, params = env_of(task, canvas=5, max_episode_steps=1)
    here = jax.jit(lambda: env.step(env.reset(KEY, params)[0], action, params)[1])()
    peer = make_jaxarc([task], 5, max_episode_steps=1)
    there = jax.jit(lambda: peer.step(peer.reset(KEY)[0], action)[1])()
    assert here.last() & there.last()
    assert (here.discount, there.discount) == (1, 0)


@pytest.mark.parametrize("mode", ["point", "mask"])
def test_stoas_wrappers_take_steps(mode):
    env = to_stoa(*make("Mini-easy", mode=mode, max_episode_steps=3))
    env = stoa.AutoResetWrapper(stoa.RecordEpisodeMetrics(stoa.AddRNGKey(env)), True)
    env, keys = VmapWrapper(env), jax.random.split(KEY, 16)
    state, first = jax.jit(env.reset)(keys)

    def step(state, key):
        return env.step(state, jax.vmap(env.action_space().sample)(jax.random.split(key, 16)))

    _, steps = jax.jit(lambda: jax.lax.scan(step, state, keys))()
    assert first.first().all() and steps.truncated().any() and steps.terminated().any()
    np.testing.assert_array_equal(steps.discount == 0, steps.terminated())
    lengths = steps.extras["episode_metrics"]["episode_length"]
    assert (lengths[steps.truncated()] == 3).all() and steps.done().sum(0).min() >= 5
    assert env.observation_space().contains(jax.tree.map(lambda x: x[0], first.observation))


@pytest.mark.parametrize("resetting", [stoa.AutoResetWrapper, CachedAutoResetWrapper])
def test_after_stoas_reset_the_mask_is_the_new_episodes(resetting):
    ours = to_stoa(*make("Mini-easy", mode="point", max_episode_steps=1))
    env = resetting(stoa.AddRNGKey(ours))
    state, first = jax.jit(env.reset)(KEY)
    state, timestep = jax.jit(env.step)(state, first.observation["action_mask"].argmax())
    _, mask = ours.env.observe(state.unwrapped_state, ours.params)
    assert timestep.done() and "action_mask" not in timestep.extras
    np.testing.assert_array_equal(timestep.observation["action_mask"], mask)


def test_the_manuals_example_of_stoa_runs():
    exec(blocks("docs/from-jaxarc.md", "python")[0], names := {})
    assert names["timestep"].observation["observation"].shape == (5, 5, 1)
