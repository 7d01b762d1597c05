"""What programs are made of, on grids small enough to follow by hand."""

from pathlib import Path

import numpy as np
import pytest

from arcbase.envs.arc_rules.features import symmetries, views
from arcbase.envs.arc_rules.features.crops import crops
from arcbase.envs.arc_rules.features.layers import layers
from arcbase.envs.arc_rules.features.lookups import fit_lookups
from arcbase.envs.arc_rules.features.objects import dividers, find_objects
from arcbase.envs.arc_rules.features.rules import (
    FAMILIES,
    TESTS,
    Condition,
    Rule,
    describe,
    painted,
)
from arcbase.envs.arc_rules.features.views import Length, View, likely_views
from arcbase.envs.arc_rules.features.whole import summary
from arcbase.solvers.programs import induction
from arcbase.solvers.programs.evidence import Evidence


def grid(text):
    """Rows of digits, apart by spaces."""
    return np.array([[*map(int, row)] for row in text.split()], np.int8)


def text(cells):
    return " ".join("".join(str(int(cell)) for cell in row) for row in cells)


def features_of(cells, families=FAMILIES):
    return describe(cells, 0, summary(cells, 0, cells.shape), families)


def names():
    cells = grid("01234 56789")
    found = {"feature": features_of(cells)[0], "test": TESTS, "crop": crops(cells, 0)}
    found |= {"layer": layers(cells, 0, (3, 3)), "measure": views._measures(cells, 0, (2, 5))}
    return {f"{kind}\t{name}" for kind, own in found.items() for name in own}


def test_every_name_that_a_stored_program_may_hold_is_kept():
    """Of most kinds of object the file has a sample."""
    stored = Path(__file__).with_name("program_names.txt").read_text().splitlines()
    assert len(stored) > 500
    assert sorted({*stored} - names()) == []


SHAPES = "11002 10020 00333"


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("columns beyond", "100 020", "210 210"),
        ("ring", "0000 0000 0000", "0000 0110 0000"),
        ("colour left", "120 034", "012 003"),
        ("rolled down", "12 00 34", "34 12 00"),
        ("alike beside", "112 100", "210 111"),
        ("coloured around", "100 020", "121 211"),
        ("in a 2 × 2 block", "110 112", "110 110"),
        ("nearest colour", "1002 0000", "1122 1122"),
        ("distance", "1000 0000", "0123 1123"),
        ("rarest of enclosing colours", "3330 3030 3330", "3330 3330 3330"),
        ("first colour right", "0102 3000", "1220 0000"),
        ("between, straight", "4004 1002", "0440 0000"),
        ("run along its row", "1112 0330", "3331 1221"),
        ("region: area", "1102 1202", "3322 3122"),
        ("shape: area, rank from most", "11 23", "00 11"),
        ("object: minor colour", "112 000 000", "222 222 222"),
        ("object: mirrored left-right", "1200 3000", "2100 0300"),
        ("turned half", "120 003", "300 021"),
        ("drawing mirrored top-bottom", "012 030 000", "030 012 000"),
        ("rows continued", "012100 000000", "212121 000000"),
        ("cells fallen down", "12 03 00", "00 02 13"),
        ("objects fallen right", "1200 0100", "0012 0001"),
        ("drawn to 5", "1005 0005", "0015 0005"),
        ("the richest on each object", "121000 000000 000030", "000000 000000 000121"),
        ("panels overlaid", "10502 00530", "12512 30530"),
        ("colour facing colour 5", "1005 0000 0002", "0110 0002 0000"),
        ("colour facing colour 5", "200 000 500", "000 200 000"),
        ("colour beyond the largest shape", "00553 00550", "33300 00000"),
        ("mirrors round the rarest colour", "22000 00100 00000", "22022 00100 22022"),
        ("block: column", "1150050 0050050", "0001112 0001112"),
        ("block: colour left", "11500 00502", "00011 00011"),
        ("block: commonest in this place", "10510512 00500500", "10010010 00000000"),
        ("rarest of colours of centres in line", "33300 33300 33300", "03000 33333 03000"),
        ("rarest of colours of corners in line", "3300 0000 0000", "0000 0030 0003"),
        ("shape: neighbour's colour", "110200003", "222111222"),
        ("rarest of shape: others in its columns", "11 22", "22 11"),
        ("drawn to its own colour", "1001 0001 2000", "0011 0001 2000"),
        ("drawing continued", "0000000 0121000", "2121212 2121212"),
        ("ring of the drawing", "100 000 001", "000 010 000"),
        ("colours from the rarest, across", "1112 3300", "2310 2310"),
        ("corners stretched", "1002 3004", "1122 3344"),
        ("rarest colour", "112 000", "222 222"),
        ("number of objects", "102 002", "222 222"),
    ],
)
def test_a_feature(name, given, wanted):
    assert text(features_of(grid(given))[0][name]) == wanted


@pytest.mark.parametrize(
    ("kind", "areas"),
    [
        ("region", [3, 6, 1, 1, 1, 3]),
        ("shape", [3, 2, 3]),  # The 2s meet at a corner.
        ("object", [3, 5]),
        ("piece", [3, 1, 4]),
        ("colour", [3, 2, 3]),
    ],
)
def test_each_kind_of_object_joins_its_own_cells(kind, areas):
    assert sorted(find_objects(grid(SHAPES), 0, kind).measures["area"]) == sorted(areas)


def test_objects_are_measured_and_matched_in_any_orientation():
    objects = find_objects(grid("1110220 1010200 1110000 0000030 0000330"), 0, "shape")
    assert objects.colour.tolist() == [1, 2, 3]
    assert objects.edges.T.tolist() == [[0, 2, 0, 2], [0, 1, 4, 5], [3, 4, 4, 5]]
    wanted = {"holes": [1, 0, 0], "same outline": [1, 1, 1], "same turned outline": [1, 2, 2]}
    assert {name: objects.measures[name].tolist() for name in wanted} == wanted


def test_lines_of_one_colour_divide_a_grid_into_panels():
    cells = grid("1052 5555 0350")
    assert [text([lines]) for lines in dividers(cells, 0)] == ["010", "0010"]
    assert find_objects(cells, 0, "panel").measures["area"].tolist() == [2, 1, 2, 1]


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("the drawing", "0000 0120 0030", "12 03"),
        ("without dividers", "1052 5555 0350", "102 030"),
        ("without blank lines", "102 000 304", "12 34"),
        ("without repeated lines", "112 112 334", "12 34"),
        ("a cell for each panel", "1052 5555 0350", "12 30"),
        ("the repeating tile", "12121 34343 12121", "12 34"),
        ("object with most area", SHAPES, "002 020 333"),
        ("shape of colour 2, alone", "12 21 03", "02 20"),
        ("inside of shape with most holes", "11110 12310 11110", "23"),
    ],
)
def test_a_crop(name, given, wanted):
    assert text(crops(grid(given), 0)[name]) == wanted


@pytest.mark.parametrize(
    ("name", "given", "wanted"),
    [
        ("top left", "12", "120 000"),
        ("bottom right", "12", "000 012"),
        ("stretched", "12", "1122 1122"),
        ("tiled, mirrored left-right", "12", "21212"),
        ("kaleidoscope", "12 30", "1221 3003 3003"),
        ("edges drawn out", "12", "1122 1122"),
        ("part 1", "10502 00530", "02 30"),  # past the divider
        ("parts overlaid", "10502 00530", "12 30"),
        ("commonest drawn in its block", "1000 0002", "12"),
    ],
)
def test_a_layer(name, given, wanted):
    assert text(layers(grid(given), 0, grid(wanted).shape)[name]) == wanted


def test_the_likeliest_view_gives_a_new_input_its_outputs_size():
    pairs = [(grid("12"), grid("1122 1122")), (grid("3 4 5"), grid("33 33 44 44 55 55"))]
    view = next(iter(likely_views(pairs, 0)[0]))
    assert view == View(0, "the whole grid", Length("height", 2), Length("width", 2), "stretched")
    assert text(view(grid("607"))[0]) == "660077 660077"
    assert view(np.ones((16, 1), np.int8)) is None  # 32 rows


def test_a_patch_is_found_and_repaired_by_a_mirror_that_is_off_centre():
    whole = grid("12344321 56788765 34122143 78566587")[:, 1:]
    patched = whole.copy()
    patched[1:3, 1:3] = 9
    assert symmetries.hidden_colour(patched) == 9
    assert text(symmetries.repaired(patched, 9)) == text(whole)
    assert text(symmetries.Map(1, 0, -1)(whole, 0)) == "2344320 6788760 4122140 8566580"


def test_a_repeat_outvotes_a_stray_cell():
    whole = np.tile(grid("123 456"), (3, 3))
    noisy = whole.copy()
    noisy[2, 4] = 9
    assert text(symmetries.denoised(noisy)) == text(whole)


def test_a_lookup_maps_a_feature_to_colours_and_pays_for_what_one_pair_alone_shows():
    features = {"colour": np.int8([1] * 5), "size": np.array([1, 2, 1, 2, 3])}
    features |= {f"{colour}": np.int8([colour] * 5) for colour in (4, 5, 6)}
    target, pair = np.int8([4, 5, 4, 5, 6]), np.array([0, 0, 1, 1, 1])
    (table, bits), *_ = fit_lookups(features, dict.fromkeys(features, 2.0), target, pair).items()
    assert table == (("size",), (((1,), "4"), ((2,), "5"), ((3,), "6")))
    assert bits == 2 + 3 * 5 + 5  # its key, three entries, and size 3 unconfirmed
    assert table(features | {"size": np.array([3, 7, 1, 1, 2])}).tolist() == [6, 1, 4, 4, 5]


def test_later_rules_paint_over_earlier_ones_where_all_their_conditions_hold():
    coloured = Condition("colour", "is", "background", holds=False)
    rules = Rule("7", (coloured,)), Rule("8", (coloured, Condition("column", "has parity", 1)))
    assert text(painted(rules, features_of(grid("1203 0040"))[0])) == "7808 0070"


def test_induction_finds_a_short_rule_whose_variants_fit_as_well():
    inputs = grid("1020 2210 0102"), grid("221 012 102 120")
    outputs = [np.where(each == 2, 6, each) for each in inputs]
    each, bits = zip(*(features_of(one, ["position"]) for one in inputs), strict=True)
    evidence = Evidence(each, bits[0], outputs, lookups=False)
    assert induction.draft_of(evidence, ()).errors == 4 + 5  # the 2s
    best = induction.beam_search(evidence, 2, 100)[0]
    assert best.named(evidence) == (Rule("6", (Condition("colour", "is", 2),)),)
    assert best.bits == 3 + 4 + 1 + 3  # a rule, a constant, the feature "colour" and a value
    variant = next(induction.variants(evidence, best, np.random.default_rng(0)))
    assert text(painted(variant.named(evidence), each[1])) == text(outputs[1])
