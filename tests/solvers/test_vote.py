"""The vote and the search, as solvers of one task."""

import numpy as np
import pytest

from arcbase.envs import InputError
from arcbase.envs.arc_rules.features.rules import Program, Rule
from arcbase.envs.arc_rules.features.views import View
from arcbase.envs.tasks.files import Pair, Task
from arcbase.experiment.answering.loop import answer
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.solvers import panel, search
from arcbase.solvers.programs.search import Findings, Outcome

PAINTERS = "agent=vote", "agent.networks=[]", "agent.left_out=1", "arch.total_timesteps=3"


def solver(*overrides):
    return prepare(load_config([*overrides, "env.scenario.name=Mini-single_easy"])).solver


def task(rule, shapes, tests=1, name="task"):
    rng = np.random.default_rng(0)
    grids = [rng.integers(1, 6, shape, np.int8) for shape in shapes]
    pairs = tuple(Pair(grid, np.int8(rule(grid))) for grid in grids)
    return Task(name, pairs[:-tests], pairs[-tests:])


def first_attempt(solve, given):
    """It must be right."""
    attempt = solve(given.without_test_outputs(), 0)[0]
    np.testing.assert_equal(attempt.grids, [pair.output for pair in given.tests])
    return attempt


def doubled(grid):
    return grid.repeat(2, 0).repeat(2, 1)


@pytest.fixture(scope="module")
def vote():
    return solver("experiment=heldout")


@pytest.mark.parametrize(
    ("weights", "colours", "scores"),
    [
        # Two voters give blue 0.6 and red 0.4. The third is surer: blue 0.1, red 0.9.
        ([1, 1, 1], [2, 1], [0.4 + 0.4 + 0.9, 0.6 + 0.6 + 0.1]),
        ([1, 1, 0.1], [1, 2], [0.6 + 0.6 + 0.01, 0.4 + 0.4 + 0.09]),
    ],
)
def test_a_grid_scores_the_weighted_belief_of_all_voters(weights, colours, scores):
    beliefs = np.full((3, 1, 2, 10), 1e-9)
    beliefs[:, 0, 0, 1:3] = [[0.6, 0.4], [0.6, 0.4], [0.1, 0.9]]
    beliefs[:, 0, 1, 5] = 1
    grids, found = zip(*panel.elect(np.log(beliefs), np.array(weights)), strict=True)
    assert [grid.tolist() for grid in grids] == [[[colour, 5]] for colour in colours]
    assert found == pytest.approx(scores)


@pytest.mark.parametrize(
    ("bits", "painted", "order"),
    [
        # A program of 8 + 16 bits weighs 1/2, and a painted grid the root of its share.
        (24, [(2, 0.3)], [2, 1, 0]),
        (24, [(2, 0.2)], [1, 2, 0]),
        (24, [(2, 0.64), (1, 0.16)], [1, 2, 0]),  # 0.8 against 0.5 + 0.4
        (8, [(2, 0.9)], [1, 2, 0]),
    ],
)
def test_programs_and_painters_add_their_weights(bits, painted, order, vote):
    cell = np.arange(3).reshape(3, 1, 1)
    ranked = vote.ranked([(cell[1], bits)], [(cell[c], share) for c, share in painted], cell[0])
    assert [grid.item() for grid in ranked] == order


def test_an_attempt_has_a_program_only_if_that_gives_all_its_grids(vote):
    red, blue = np.int8([[[2]], [[1]]])
    program = Program(9.0, View(0), ((Rule("1", ()),), (Rule("2", ()),)))
    found = Findings([[(red, 9)], [(red, 9), (blue, 20)]], [Outcome(program, [red, red], True)])
    first, second = vote.attempts(task(np.fliplr, [(1, 2)] * 3, tests=2), found, None)
    assert first.program == ["paint blue", "then read the grid as it now is", "paint red"]
    assert (first.fits, second.program, second.fits) == (True, None, False)


def test_a_large_task_is_left_to_the_programs_in_any_process_and_order(vote):
    tasks = [task(np.fliplr, [(7, 3)] * 3, name="a"), task(doubled, [(4, 2)] * 3, name="b")]
    assert vote.train(tasks[0], 0) is None
    here, apart = answer(vote, tasks, 0, workers=1), answer(vote, tasks[::-1], 0, workers=2)
    for each in tasks:
        best = here[each.name].attempts[0]
        np.testing.assert_equal(best.grids, [each.tests[0].output])
        assert (bool(best.program), best.fits) == (True, True)
        np.testing.assert_equal(here[each.name].attempts, apart[each.name].attempts)


@pytest.mark.slow
def test_painters_take_40_demonstrations_and_33_tests_and_draw_each(monkeypatch):
    many, seen, drawn = task(np.fliplr, [(3, 4)] * 73, tests=33), set(), panel._drawn

    def noting(*given):
        batch = drawn(*given)
        seen.update(target.tobytes() for target in np.asarray(batch.unturned()[1]))
        assert len(batch.allowed) == 32
        return batch

    monkeypatch.setattr(panel, "_drawn", noting)
    assert first_attempt(solver(*PAINTERS, "arch.total_timesteps=6"), many)[1:3] == (None, True)
    assert len(seen) == 40


@pytest.mark.slow
def test_painters_depend_on_the_seed_alone_and_say_when_they_do_not_fit():
    rng, vote = np.random.default_rng(0), solver(*PAINTERS)
    noise = task(lambda grid: rng.integers(10, size=grid.shape), [(4, 5)] * 10)
    first, other, again = (vote(noise.without_test_outputs(), seed)[0] for seed in (0, 1, 0))
    assert first.grids[0].tolist() == again.grids[0].tolist() != other.grids[0].tolist()
    assert not first.fits


@pytest.mark.exhaustive
def test_a_painted_answer_may_outgrow_every_visible_grid():
    first_attempt(solver(*PAINTERS), task(doubled, [(2, 2), (1, 2), (2, 1), (2, 2), (3, 4)]))


@pytest.mark.slow
def test_the_search_finds_two_actions_and_compiles_once_for_any_number_of_pairs(monkeypatch):
    def mirror_and_dot(grid):
        return np.where(np.arange(grid.size).reshape(grid.shape) == 5, 9, np.fliplr(grid))

    solve, signatures, after = solver("agent=search"), set(), search._after

    def noting(env, params, *arrays):
        signatures.add((env, params.pairs.task.shape, *(x.shape for x in arrays)))
        return after(env, params, *arrays)

    monkeypatch.setattr(search, "_after", noting)
    for count in (3, 21):
        attempt = first_attempt(solve, task(mirror_and_dot, [(3, 4)] * count))
        assert (len(attempt.program), attempt.fits) == (2, True)
    assert attempt.program[1].endswith("_9 from (1, 1) to (1, 1)")
    assert len(signatures) == 1
    short = solver("agent=search", "arch.total_timesteps=1")
    assert not short(task(mirror_and_dot, [(3, 4)] * 3).without_test_outputs(), 0)[0].fits


@pytest.mark.parametrize(
    ("command", "message"),
    [
        *(
            (f"agent=vote +agent.{key}", key.partition("=")[0])
            for key in ("even_bits=8", "max_painted_side=6", "policy_weight=1", "painter_weight=0")
        ),
        ("experiment=heldout agent.programs.beam_width=192000", "beam_width.* 1000"),
        ("experiment=heldout agent.left_out=1000", "left_out.* 32"),
        ("experiment=heldout env.start_grid=empty", "as it is given"),
        ("experiment=heldout_with_policy network=cells", "network=in_context"),
        ("agent=search agent.beam_width=192000", "from 2 to 35"),
        ("agent=search agent.num_boxes=1000000", "num_boxes.* 4096"),
        ("agent=search env=arc_task", "agent=blind"),
    ],
)
def test_settings_that_cannot_work_are_refused(command, message):
    with pytest.raises(InputError, match=message):
        solver(*command.split())
