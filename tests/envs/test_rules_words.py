"""A rule list's words say exactly what it does."""

import numpy as np
import pytest
from test_rules_env import CHANGES, CONFIG, FEW, made_up, play

from arcbase.envs import InputError
from arcbase.envs.arc_rules.features.rules import (
    FAMILIES,
    Condition,
    Lookup,
    Program,
    Rule,
    describe,
    feature_types,
)
from arcbase.envs.arc_rules.features.turns import turns
from arcbase.envs.arc_rules.features.views import Length, View
from arcbase.envs.arc_rules.programs import in_words
from arcbase.envs.arc_rules.replays import _rule, replay_of
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Pair, Task

GRID = np.int8([[0, 1, 1, 0, 0], [0, 1, 0, 0, 2], [0, 0, 0, 0, 2]])
TASK = Task("small", (Pair(GRID, GRID),), ())


def last_grids(task, lines, families=FEW):
    return [live(grid).tolist() for grid in replay_of(task, lines, families).grids[:, -1]]


@pytest.mark.parametrize("change", CHANGES)
def test_an_episodes_words_give_its_grids(change):
    task = made_up(change, 6)
    env, params = CONFIG.for_answering(task, 30, False, 0)
    for seed in range(12):
        attempt = env.attempt(play(params.problems[0], seed)[0].extras["outcome"])
        found = last_grids(task, attempt.program)[3:]
        assert found == [grid.tolist() for grid in attempt.grids], (seed, attempt.program)


def test_every_feature_is_read_back_in_every_place():
    viewed, given = View(0, "the drawing")(GRID)
    features, _ = describe(viewed, 0, given, FAMILIES)
    types = feature_types((*FAMILIES,), plain=False)
    assert types == {name: values.dtype for name, values in features.items()}
    numbers = [("is", 0), ("is", -1), ("is at least", 2), ("has parity", 0)]
    tests = {"int8": [("is", "3"), ("is", "rarest colour")], "uint16": [("has", "background")]}
    for name, values in features.items():
        own = tests.get(values.dtype.name, numbers)
        conditions = (*(Condition(name, *x, holds) for x in own for holds in (True, False)),)
        colour = name if values.dtype == np.int8 else "2"
        for colouring in colour, Lookup((name, name), (((1, 2), colour), ((3, 4), colour))):
            rule = Rule(colouring, conditions)
            (line,) = in_words(Program(0, View(0), ((rule,),)))
            assert _rule(*line.removeprefix("where ").split(", paint "), types) == rule, line


@pytest.mark.parametrize("turn", [*turns(np.eye(2), 0)][1:])
def test_a_view_is_read_back(turn):
    sides = Length("height × width", 1 / 3, 2), Length("number of colours", 2, -1)
    view = View(None, "object with most area, alone", *sides, "tiled, turned left", turn)
    program = Program(0, view, ((Rule("4", (Condition("colour up", "is", "1"),)),),))
    assert last_grids(TASK, in_words(program)) == [program(GRID, FEW).tolist()]


def test_a_tables_keys_are_colours_and_pictures():
    features, _ = describe(GRID, 0, View(0)(GRID)[1], FEW)
    expected = {
        "object: outline": "[##/#.]",
        "object: turned outline": "[##/#.]",
        "object: pattern": "[11/1.]",
        "outline": "[##../#..#/...#]",
        "colours around": "blue",
        "colour down": "blue",
    }
    for key, words in expected.items():
        table = Lookup((key,), (((int(features[key][0, 1]),), "4"),))
        program = Program(0, View(0), ((Rule(table, ()),),))
        lines = in_words(program, [GRID], FEW)
        assert lines[0].endswith(f"({words} → yellow)")
        assert last_grids(TASK, lines) == [program(GRID, FEW).tolist()]


def test_a_later_stage_reads_the_result_of_the_one_before():
    grows = "where the colour left is red, paint red"
    task = Task("", (Pair(np.int8([[2, 0, 0]]), np.int8([[2, 2, 2]])),), ())
    assert last_grids(task, [grows, grows]) == [[[2, 2, 0]]]
    replay = replay_of(task, [grows, "then", grows], FEW)
    assert replay.grids[0, :, 0, :3].tolist() == [[2, 0, 0], [2, 2, 0], [2, 2, 0], [2, 2, 2]]
    assert replay.layers[0, 3, 0, :3].tolist() == [-1, -1, 2]
    assert replay.correct


def test_a_crop_that_the_task_lacks_gives_no_grid():
    assert last_grids(TASK, ['take "object of colour 7"', "paint red", "then", "paint red"]) == [[]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("paint the colour lefft", "Did you mean the colour left"),
        ("paint the object's area", "not a colour"),
        ("where the colour include red, paint red", "not a set"),
        ("where it rains, paint red", "no condition"),
        ("paint by the colour (red, blue → red)", "a value for each key"),
        ("paint by the outline ([#/##] → red)", "differ in length"),
        ("take the biscuit", "no crop"),
        ("make it big by 3", "no measure or layer 'big'"),
        ("make it 3 by 3, as tile", "no colours"),
        ("take the drawing", "A view comes before its rules"),
        ("dance", "A line starts with"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, message):
    with pytest.raises(InputError, match=f"Line 2 .*{message}"):
        replay_of(TASK, ["paint red", line], FEW)
