"""The search for programs, on tasks that are made up here."""

import numpy as np
import pytest

from arcbase.envs.arc_rules.features.crops import WHOLE
from arcbase.envs.arc_rules.features.rules import Program
from arcbase.envs.arc_rules.features.views import Length, View
from arcbase.envs.tasks.files import Pair, Task
from arcbase.solvers.programs import search
from arcbase.solvers.programs.search import ProgramSearch, findings_of

SEARCH = ProgramSearch(beam_width=10, views=3, stages=2)


def boxes(rng):
    """Three rectangles apart, of different areas and colours, and the largest's place."""
    grid = np.zeros((rng.integers(12, 20), 27), np.int8)
    sizes, colours = rng.permutation([2, 3, rng.integers(5, 8)]), rng.permutation(7) + 3
    for place, (size, colour) in enumerate(zip(sizes, colours, strict=False)):
        top, left = rng.integers(4), 9 * place + rng.integers(2)
        grid[top : top + size + rng.integers(2), left : left + size] = colour
    return grid, grid == colours[sizes.argmax()]


def crop_the_largest(rng):
    grid, largest = boxes(rng)
    return grid, grid[largest.any(1)][:, largest.any(0)]


def recolour_the_largest(rng):
    grid, largest = boxes(rng)
    return grid, np.where(largest, 1, grid)


def patched(rng, whole):
    grid, (top, left) = whole.copy(), rng.integers(3, size=2) + 1
    grid[top : top + 3, left : left + 4] = 0
    return grid, whole


def mend_a_repeat(rng):
    return patched(rng, np.tile(rng.integers(1, 10, rng.integers(3, 7, 2)), (9, 9))[:21, :23])


def mend_a_mirror_off_centre(rng):
    half = rng.integers(1, 10, (14, rng.integers(8, 12)))
    return patched(rng, np.hstack([half, half[:, ::-1], rng.integers(1, 10, (14, 3))]))


def enlarge_by_the_number_of_colours(rng):
    grid = rng.choice(rng.permutation(9)[: rng.integers(2, 6)] + 1, (4, 4))
    grid[rng.random((4, 4)) < 0.4] = grid[0, 0] = grid[3, 3] = 0
    factor = len(np.unique(grid)) - 1
    return grid, grid.repeat(factor, 0).repeat(factor, 1)


def task_of(pairs, *inputs):
    return Task("task", tuple(Pair(*pair) for pair in pairs), tuple(Pair(x, None) for x in inputs))


def pairs_of(make, count):
    rng = np.random.default_rng(0)
    return [tuple(map(np.int8, make(rng))) for _ in range(count)]


@pytest.mark.parametrize(
    "make",
    [
        *(crop_the_largest, recolour_the_largest, mend_a_repeat, mend_a_mirror_off_centre),
        enlarge_by_the_number_of_colours,
    ],
)
def test_a_program_answers_a_new_input(make):
    *pairs, (given, wanted) = pairs_of(make, 5)
    found = SEARCH.findings(task_of(pairs, given), 0, 30)
    np.testing.assert_array_equal(found.candidates[0][0][0], wanted)
    assert found.outcomes[0].fits


def test_an_answer_that_outgrows_the_room_is_none():
    double = Program(9.0, View(0, WHOLE, Length("height", 2), Length("width", 2), "stretched"), ())
    one, two = np.int8([[1]]), np.int8([[2, 3]])
    found = findings_of([double], task_of([(one, one)], one, two), room=2)
    np.testing.assert_equal(found, ([[([[1, 1], [1, 1]], 9)], []], []))
    assert not findings_of([double], task_of([(one, one)], one, two), room=4).outcomes[0].fits


def test_of_many_pairs_few_are_held_at_once_and_the_last_still_counts(monkeypatch):
    """Red turns blue, and only the last two pairs show that green turns yellow."""
    sizes, fitted = [], ProgramSearch._fitted
    monkeypatch.setattr(search, "MAX_PAIRS", 4)
    monkeypatch.setattr(
        ProgramSearch, "_fitted", lambda *given: sizes.append(len(given[1])) or fitted(*given)
    )
    rng, turned = np.random.default_rng(0), np.int8([0, 1, 1, 4])
    *inputs, new = np.int8([*rng.choice([0, 2], (9, 4, 5)), *rng.choice([0, 2, 3], (3, 4, 5))])
    programs = ProgramSearch(beam_width=4, views=1, stages=1)([(x, turned[x]) for x in inputs], 0)
    np.testing.assert_array_equal(programs[0](new), turned[new])
    assert sizes == [4, 4]


@pytest.mark.parametrize("seed", range(8))
def test_any_grids_give_valid_answers(seed):
    """Single cells, lines, plain grids and noise, with outputs that follow no rule."""
    rng = np.random.default_rng(seed)

    def grid(shape=None):
        shape = shape or rng.choice([1, 1, 2, 3, 5, 8, 30], 2)
        return np.int8(rng.choice(rng.permutation(10)[: rng.choice([1, 2, 10])], shape))

    inputs, fixed = [grid() for _ in range(rng.integers(1, 3))], grid().shape
    pairs = [(given, grid(fixed if seed % 2 else given.shape)) for given in inputs]
    task = task_of(pairs, inputs[0], grid(), grid(), grid())
    candidates = ProgramSearch(beam_width=2, views=2, stages=2).findings(task, seed, 30).candidates
    assert candidates[0]
    for found, bits in (each for own in candidates for each in own):
        assert set(found.ravel()) <= set(range(10))
        assert 1 <= min(found.shape) <= max(found.shape) <= 30
        assert np.isfinite(bits)


@pytest.mark.parametrize(
    ("make", "words"), [(crop_the_largest, "with most area"), (recolour_the_largest, "rank from")]
)
def test_no_program_names_what_is_unused(make, words):
    def named(*unused):
        found = ProgramSearch(beam_width=3, views=2, stages=1, unused=unused)(pairs_of(make, 3), 0)
        return words in str(found)

    assert named()
    assert not named(words)


def test_what_every_search_reads_cannot_be_unused():
    with pytest.raises(ValueError, match="'colour' rules out"):
        ProgramSearch(beam_width=1, views=1, stages=1, unused=["colour"])
