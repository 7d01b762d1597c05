"""gallery.html and inspect.html in a real browser, on a policy that fails."""

import json

import numpy as np
import pytest
from PIL import ImageColor
from playwright.sync_api import expect
from running import QUIET, train
from tiny import pair, same, write_tasks

from arcbase.analysis import inspection
from arcbase.analysis.gallery import Entry, gallery_page
from arcbase.envs.tasks.drawing import COLOURS
from arcbase.envs.tasks.replays import Replay
from arcbase.experiment import api
from arcbase.experiment.commands import inspect

pytestmark = pytest.mark.slow

NAME = "<img src=x onerror=document.title=1> & 課題"
SMALL = np.random.default_rng(0).integers(10, size=(3, 3))
LARGE = SMALL.repeat(10, 0).repeat(10, 1)
TASKS = {
    name: {"train": [own], "test": [pair(grid.tolist(), grid.T.tolist())]}
    for name, grid in ((NAME, SMALL), ("large", LARGE))
    for own in [same(*grid.tolist())]
}
PIXELS = (
    "canvas => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """It cannot submit, so it paints until it loops."""
    folder = tmp_path_factory.mktemp("pages")
    given = "env.scenario.name=Custom", f"env.scenario.path={write_tasks(folder / 'tasks', TASKS)}"
    given += "env.action.operations=[flood_2,flood_3]", "env.max_episode_steps=40"
    given += (
        "env.observation_wrappers.answer_grid=false",
        "env.observation_wrappers.contextual=false",
    )
    given += "arch.total_timesteps=1", "arch.total_num_envs=2", "agent.num_minibatches=1"
    train(*given, "network=cells_table", "network.depth=0", *QUIET, f"run_dir={folder}/mine")
    inspect.main([str(folder / "mine")])
    inspect.main([str(folder / "mine"), "evaluation.policy=sample", f"--out={folder}/sampled.html"])
    return folder / "mine"


def cells_of(canvas, side):
    """Each cell's colour at its corner, and whether anything is drawn on it."""
    expect(canvas).to_be_visible()
    canvas.evaluate("canvas => canvas.paint()")
    pixels = np.reshape(canvas.evaluate(PIXELS), (int(canvas.get_attribute("height")), -1, 4))
    cell = len(pixels) // side
    cells = pixels[1:, 1:, :3].reshape(side, cell, side, cell, 3)[:, :-1, :, :-1]
    corners = cells[:, 0, :, -1]
    palette = np.array([*map(ImageColor.getrgb, COLOURS)])
    colours = abs(corners[:, :, None] - palette).sum(-1).argmin(-1)
    return colours, (abs(cells - corners[:, None, :, None]).sum(-1) > 40).any((1, 3))


def test_the_gallery_marks_and_counts_wrong_cells_and_has_the_runs_name_and_scores(run, browse):
    page = browse(run / "gallery.html")
    expect(page.locator("h1")).to_have_text("mine, seed 0")
    expect(page.locator("#about")).to_contain_text("answer hidden: 0.0% right with one attempt")
    expect(page.locator("h2")).to_have_text([NAME, "large"])
    answers = json.loads((run / "submission.json").read_text()).values()
    for place, ((two,), truth) in enumerate(zip(answers, (SMALL.T, LARGE.T), strict=True)):
        n = len(truth)
        figure = page.locator("section").nth(place).locator(".wrong figure").nth(1)
        colours, marked = cells_of(figure.locator("canvas"), n)
        np.testing.assert_array_equal(marked, colours != truth)
        expect(figure).to_have_text(f"attempt 1, {n} × {n}, {marked.sum()} wrong cells")
        assert colours.tolist() == two["attempt_1"]


def test_the_gallery_searches_filters_and_opens_at_a_task(tmp_path, browse):
    def entry(name, verdict):
        return Entry(name, [(LARGE, LARGE)] * 3, [(LARGE, LARGE, LARGE, None, verdict)])

    entries = [entry(f"t{i}", "right" if i % 10 else "wrong") for i in range(60)]
    entries.insert(40, entry(NAME, "unknown"))
    (file := tmp_path / "gallery.html").write_text(gallery_page("run", "", entries), "utf-8")
    page = browse(file)
    page.select_option("#result", "wrong")
    expect(page.locator("h2:visible")).to_have_count(6)
    page.fill("#search", "T2")
    expect(page.locator("h2:visible")).to_have_text(["t20"])
    link = page.locator("h2 a").nth(40).get_attribute("href")
    for there in (page, browse(file, link)):
        there.evaluate("link => location.hash = link", link)
        expect(there.get_by_text(NAME)).to_be_in_viewport()
        there.wait_for_timeout(200)
        assert 0 <= there.get_by_text(NAME).bounding_box()["y"] < 100


@pytest.mark.parametrize(("place", "side"), [(0, 3), (1, 30)])
def test_a_loop_ends_on_the_scored_grid_and_the_likeliest_actions_are_in_view(
    run, browse, place, side
):
    page, episode = (
        browse(run / "inspect.html", f"#pair={place + 1}"),
        api.load_run(run).episodes()[place],
    )
    expect(page.locator("#heading")).to_contain_text("looped")
    expect(page.locator("#actions tr").nth(4)).to_be_in_viewport(ratio=1)
    expect(page.locator("#legend")).to_be_in_viewport(ratio=1)
    (row, column), colour = np.argwhere(episode.selections[0])[0], episode.operations[0][-1]
    words = f"flood {'red' if colour == '2' else 'green'}, row {row}, column {column}"
    expect(page.locator(".taken td").first).to_have_text(words)
    page.keyboard.press("End")
    expect(page.locator("#status")).to_contain_text("as it was scored")
    colours, _ = cells_of(page.locator("canvas").first, side)
    np.testing.assert_array_equal(colours, episode.grids[-1, :side, :side])


def test_an_unsure_policy_looks_unsure_and_a_sampled_action_is_explained(run, browse):
    page = browse(run.parent / "sampled.html", "#pair=2")
    expect(page.locator("#reason")).to_contain_text("it was sampled")
    expect(page.locator("#actions .taken")).to_be_in_viewport(ratio=1)
    expect(page.locator("#legend")).to_contain_text("from 0.9")
    page.locator("canvas").nth(1).evaluate("canvas => canvas.paint()")
    assert min(page.locator("canvas").nth(1).evaluate(PIXELS)) > 180  # Each cell has about 1 / 900.


def test_the_address_holds_the_pair_the_step_and_the_filters(run, browse):
    page = browse(run / "inspect.html")
    expect(page.locator("#previous")).to_be_disabled()
    page.click("#next")
    expect(page.locator("#status")).to_contain_text("Step 2 ")
    page.select_option("#outcome", "wrong cells")
    page.locator("#search").press_sequentially("large, test")
    expect(page.locator("#heading")).to_contain_text("large, test pair 1")
    page.click("#next")
    expect(page.locator("#status")).to_contain_text("Step 2 ")
    other = browse(run / "inspect.html", page.evaluate("location.hash"))
    for name in ("#heading", "#status", "#pairs"):
        expect(other.locator(name)).to_have_text(page.locator(name).text_content())
    expect(other.locator("#outcome")).to_have_value("wrong cells")
    page.click("#previous")
    for _ in range(3):
        page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("#pairs option")).to_have_count(4)
    expect(page.locator("#heading")).to_contain_text(f"{NAME}, pair 1")
    expect(page.locator("#status")).to_contain_text("Step 2 ")


def test_values_that_are_not_numbers_spoil_nothing_else(tmp_path, browse):
    grids, nan = np.stack([SMALL, SMALL.T]), float("nan")
    replay = Replay("a", True, False, SMALL, grids, [SMALL > 0], ["fill_1"], [nan])
    step = inspection.Step("fill blue", nan, (("fill blue", np.inf, True),), SMALL * nan)
    entries = [inspection.entry(replay, [step], scale := inspection.PROBABILITIES)]
    (file := tmp_path / "a.html").write_text(
        inspection.inspection_page("", "", scale, "", entries), "utf-8"
    )
    page = browse(file)
    expect(page.locator("#status")).to_contain_text("Its value is not a number.")
    np.testing.assert_array_equal(cells_of(page.locator("canvas").first, 3)[0], SMALL)
