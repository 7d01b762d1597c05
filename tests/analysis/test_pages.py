"""gallery.html and inspect.html in a real browser, on runs that fail.

test_workbench.py has a Q-learner, and holds the page's numbers to those of the Python API.
"""

import json
import re
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import ImageColor
from playwright.sync_api import expect
from running import QUIET, train
from tiny import pair, same, write_tasks

from arcbase.analysis import pages
from arcbase.envs import programs
from arcbase.envs.arc_rules.replays import steps_of
from arcbase.envs.spaces import PointSpace
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.drawing import COLOURS, live
from arcbase.envs.tasks.files import tasks_in_memory
from arcbase.envs.tasks.replays import Replay
from arcbase.experiment.answering.choices import greedy_reason
from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.answering.files import write_answers
from arcbase.experiment.answering.loop import Answer
from arcbase.experiment.answering.scorer import AnswerKey
from arcbase.experiment.commands import evaluate, inspect, replay
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow

NAME = "<img src=x onerror=document.title=1> & #課題"
FITS = "fits the demonstrations, wrong on the test"
SMALL = np.random.default_rng(0).integers(10, size=(3, 3))
LARGE = SMALL.repeat(10, 0).repeat(10, 1)
PIXELS = """canvas => {
  canvas.fill();
  return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.join();
}"""


def at(**address):
    return "#" + urlencode(address)


def cells_of(figure):
    """Each cell's colour beside its middle, and whether a cross lies on it. From the pixels."""
    height, width = map(int, re.search(r"(\d+)\s×\s(\d+)", figure.text_content()).groups())
    canvas = figure.locator("canvas")
    pixels = np.fromstring(canvas.evaluate(PIXELS), int, sep=",")
    pixels = pixels.reshape(int(canvas.get_attribute("height")), -1, 4)[..., :3]
    cell, palette = (len(pixels) - 1) // height, np.array([*map(ImageColor.getrgb, COLOURS)])
    middles = pixels[cell // 2 :: cell, cell // 2 :: cell][:height, :width]
    beside = pixels[cell // 2 :: cell, max(1, cell // 6) :: cell][:height, :width]
    colours = abs(beside[:, :, None] - palette).sum(-1).argmin(-1)
    return colours.tolist(), abs(middles - beside).sum(-1) > 40


def frames(page, name=""):
    """The grid of each pair at this step."""
    pairs = page.locator("#grids .pair", has_text=name)
    expect(pairs.first).to_be_visible()
    return [cells_of(each.locator("figure").first)[0] for each in pairs.all()]


def column(page, name):
    expect(page.locator("#steps th", has_text=name)).to_be_visible()
    place = page.locator("#steps th").all_text_contents().index(name)
    return page.locator(f"#steps td:nth-child({place + 1})").all_text_contents()


def submitted(run):
    tasks = json.loads((run / "submission.json").read_text())
    return {name: [[*two.values()] for two in tests] for name, tests in tasks.items()}


def on(folder, tasks):
    path = write_tasks(folder / "tasks", tasks)
    return "env.scenario.name=Custom", f"env.scenario.path={path}", f"run_dir={folder}/mine", *QUIET


# Programs that are written here. Rule lists run in NumPy, so nothing is compiled.

RED, GREEN = "where the colour is blue, paint red", "where the colour is green, paint yellow"
HARM, WIDER = "where the colour is grey, paint sky", "make it 2 by 2"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    shown, settings = [pair([[1, 3, 0]], [[2, 4, 0]])], programs.settings_of("arc_rules", {})
    grey, plain = pair([[1, 3, 5, 5]], [[2, 4, 5, 5]]), pair([[3, 1]], [[4, 2]])
    cases = {
        NAME: (
            [plain, grey],
            [[RED, HARM, GREEN], [RED, GREEN, "where the colour is grey, paint red"], [RED]],
        ),
        "second try": ([grey], [[RED, HARM, GREEN], [RED, GREEN]]),
        "Most_common_colour_of_a_rather_long_name_l6ab0lf3xztbyxsu3p": (
            [plain],
            [[RED, WIDER][::-1]],
        ),
        "no output": ([{"input": LARGE.tolist()}], [[RED]]),
        **{f"t{i}": ([plain], [[RED, GREEN]]) for i in range(30)},
    }
    tasks = tasks_in_memory({name: {"train": shown, "test": x} for name, (x, _) in cases.items()})
    solver = SimpleNamespace(env=settings, describe=dict)
    solver.replay = lambda task, own: programs.replayed(settings, task, own.program)

    def attempt(task, lines):
        ran = programs.replayed(settings, task, lines)
        return Attempt(ran.grids_after()[1:], lines, ran.fits, 0.25 * len(lines))

    answers = {x.name: Answer([attempt(x, lines) for lines in cases[x.name][1]]) for x in tasks}
    folder = tmp_path_factory.mktemp("written")
    key = AnswerKey(tasks, TrainedOn(set(), None))
    write_answers(RunFolder(folder), "mine", tasks, key, {0: answers}, solver, {})
    return folder / "gallery.html"


def test_a_program_that_fits_and_is_wrong_has_its_label_and_filter(written, browse):
    page = browse(written)
    expect(page.locator("#result option")).to_have_text(
        [
            *("all", "does not fit the demonstrations (2)", "fits the demonstrations (30)"),
            *(f"{FITS} (2)", "not scored (1)", "partly right (1)", "right (30)"),
            *("right on the second attempt (1)", "wrong (1)", "wrong size (1)"),
        ]
    )
    page.select_option("#result", FITS)
    expect(page.locator("#tasks h2:visible a")).to_have_text([NAME, "second try"])
    expect(page.locator("#tasks h2:visible").first).to_contain_text(FITS)
    assert page.title() == "mine, seed 0"


def test_wrong_cells_are_marked_and_counted_at_every_step_and_the_harmful_one_stands_out(
    written, browse
):
    page = browse(written, at(task=NAME, step=0))
    assert column(page, "Wrong on demonstrations") == [
        "2 cells",
        "1 cell −1",
        "1 cell",
        "0 cells −1",
    ]
    assert column(page, "Wrong on the test") == [
        "4 cells",
        "2 cells −2",
        "4 cells +2",
        "2 cells −2",
    ]
    expect(page.locator("#steps .harmful")).to_have_text([re.compile(HARM)])
    for grid in [1, 3, 5, 5], [2, 3, 5, 5], [2, 3, 8, 8], [2, 4, 8, 8]:
        figure = page.locator("#grids .pair").last.locator("figure").first
        colours, marked = cells_of(figure)
        assert colours == [grid]
        np.testing.assert_array_equal(marked[0], np.not_equal(grid, [2, 4, 5, 5]))
        expect(figure).to_contain_text(f"{marked.sum()} wrong cell")
        page.keyboard.press("ArrowRight")


def test_every_submitted_grid_has_its_program_even_if_that_is_the_third(written, browse):
    """The first two programs agree on the first test input."""
    page = browse(written, at(task=NAME))
    expect(page.locator("#episodes a")).to_have_text(["program 1", "program 2", "program 3"])
    (_, from_third), (_, from_second) = submitted(written.parent)[NAME]
    for key, test, grid, sure in (("]", 2, from_second, 0.75), ("]", 1, from_third, 0.25)):
        page.keyboard.press(key)
        assert frames(page, f"test {test}: submitted as attempt 2") == [grid]
        expect(page.locator("#remark")).to_contain_text(f"Its confidence is {sure}.")
    expect(page.locator("#grids")).to_contain_text("test 2: not in the submission")


def test_a_wrong_size_is_no_wrong_cells_and_the_list_has_whole_names(written, browse):
    page = browse(written, at(result="wrong size"))
    item = page.locator("#list a:visible")
    assert item.evaluate("a => a.scrollWidth <= a.clientWidth") and "xsu3p" in item.inner_text()
    item.click()
    assert column(page, "Wrong on the test") == ["2 cells", "1 wrong size", "1 wrong size"]
    expect(page.locator("#steps .harmful")).to_have_text([re.compile(WIDER)])
    for figure in (
        page.locator("#grids .pair:last-child figure:first-of-type"),
        page.locator("#overview figure", has_text="attempt 1"),
    ):
        expect(figure).to_contain_text("2 × 2 wrong size")
        assert not cells_of(figure)[1].any()


def test_the_address_holds_the_search_the_filter_the_task_and_the_step(written, browse):
    page = browse(written)
    page.select_option("#result", "right")
    page.locator("#search").press_sequentially(" 2  T ")
    names = ["t2", "t12", *(f"t{i}" for i in range(20, 30))]
    expect(page.locator("#tasks h2:visible a")).to_have_text(names)
    link = page.locator("#tasks").get_by_role("link", name="t25")
    link.scroll_into_view_if_needed()
    link.click()
    expect(page.locator("#heading")).to_be_in_viewport()
    page.click("#previous")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#heading")).to_contain_text("t26")
    page.go_back()
    for each in page, browse(written, page.evaluate("location.hash")):
        expect(each.locator("#heading")).to_contain_text("t25")
        expect(each.locator("#status")).to_have_text(f"Step 1 of 2: {RED}")
        expect(each.locator("#search")).to_have_value(" 2  T ")
        expect(each.locator("#result")).to_have_value("right")
    page.go_back()
    page.go_back()
    expect(link).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("#all")).to_have_text("30 of 34 tasks")
    expect(browse(written, at(task="gone")).locator("#missing")).to_contain_text("no task “gone”")


def test_a_loop_is_shown_once_and_numbers_that_are_not_finite_spoil_nothing(tmp_path, browse):
    grids, nan = np.stack([SMALL, SMALL.T] * 3), float("nan")
    played = Replay("a", True, False, SMALL, grids, [SMALL > 9] * 5, ["turn"] * 5, [nan] * 5)
    heat = pages.PROBABILITIES.shades(SMALL * nan)
    choice = pages.Choice(nan, [("turn", np.inf, True)], "", heat)
    task = {"name": "a", "labels": [], "tests": [], "programs": []}
    task["demonstrations"] = [[pages.rows(SMALL)] * 2]
    task["episodes"] = [pages.pair_episode("one", 0, played, ["turn"] * 2, [choice] * 2)]
    data = {"other": "", "tasks": [task], **pages.PROBABILITIES._asdict()}
    (file := tmp_path / "a.html").write_text(pages.page(data), "utf-8")
    page = browse(file, at(task="a"))
    assert column(page, "Value before") == ["", "nan", "nan", ""]
    expect(page.locator("#status")).to_contain_text("Step 5 of 5: the end, after 3 more")
    assert frames(page) == [SMALL.T.tolist()]
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#status")).to_have_text("Step 2 of 5: turn")
    assert frames(page) == [SMALL.tolist()]


# Cell by cell.


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """An autoregressive policy that cannot submit. Its samples go on to the step limit."""
    folder = tmp_path_factory.mktemp("cells")
    tasks = {
        name: {"train": [same(*x.tolist())], "test": [pair(y.tolist(), x.tolist()) for y in tests]}
        for name, x, tests in ((NAME, SMALL, [SMALL.T, SMALL[::-1]]), ("large", LARGE, [LARGE.T]))
    }
    given = "agent=frozen", "agent.untrained=true", "network=cells", "network.depth=0"
    given += "network.width=4", "network.neighbour_width=1"
    given += "env.action.operations=[fill_2,fill_3]", "env.max_episode_steps=120"
    given += "env.observation_wrappers.answer_grid=false", "evaluation.samples=3"
    given += "evaluation.policy=sample", "evaluation.episodes=1"
    train(*given, "env.observation_wrappers.contextual=false", *on(folder, tasks))
    inspect.main([str(folder / "mine")])
    return folder / "mine"


def test_the_last_frames_of_a_run_with_samples_are_its_submission(cells, browse):
    page = browse(cells / "inspect.html")
    expect(page.locator("#about")).to_contain_text("best of up to 3 episodes, all sampled")
    expect(page.locator("#changed")).to_be_empty()
    for name, tests in submitted(cells).items():
        for test, number in np.ndindex(len(tests), 2):
            episode = f"test {test + 1}, attempt {number + 1}"
            page.evaluate("x => location.hash = x", at(task=name, episode=episode))
            expect(page.locator("#episodes [aria-current]")).to_contain_text(episode)
            assert frames(page, f"submitted as attempt {number + 1}") == [tests[test][number]]


def test_a_long_episode_is_stepped_through_and_its_grid_enlarged(cells, browse):
    page = browse(cells / "inspect.html", at(task="large", episode="test 1, attempt 2", step=100))
    expect(page.locator("#status")).to_contain_text("Step 100 of 120: fill")
    for part in "#steps [aria-current]", "#choices .taken", "#grids canvas >> nth=2":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    expect(page.locator("#remark")).to_contain_text("This episode is sampled.")
    chance = float(page.locator("#choices .taken td").nth(1).text_content())
    assert 1e-4 < chance < 2e-3  # It is unsure, and that is not rounded to 0.
    page.locator("#grids button").first.click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#large")).to_contain_text("Step 101 of 120")
    expect(canvas := page.locator("#large canvas").first).to_be_in_viewport(ratio=1)
    assert canvas.bounding_box()["width"] > 30 * 18
    words = page.locator("#status").text_content()
    colour, row, place = re.search(r"fill (\w+), row (\d+), column (\d+)", words).groups()
    colours, marked = cells_of(page.locator("#large figure").first)
    assert colours[int(row)][int(place)] == {"red": 2, "green": 3}[colour]
    np.testing.assert_array_equal(marked, colours != LARGE)


def test_the_pages_link_to_each_other_and_label_alike(cells, browse):
    page = browse(cells / "gallery.html", at(task=NAME, search="img"))
    labels = page.locator("#heading .label").all_text_contents()
    assert labels == ["wrong", "does not fit the demonstrations"]
    for name in "inspect.html", "gallery.html":
        page.get_by_role("link", name=name).click()
        page.wait_for_url(re.compile(name))
        expect(page.locator("#heading")).to_contain_text(NAME + "".join(labels))
        expect(page.locator("#search")).to_have_value("img")


def test_other_settings_are_named_and_their_grids_are_not_said_to_be_submitted(cells, browse):
    other = str(cells), "env.action.mode=point", "evaluation.samples=2", "evaluation.policy=greedy"
    evaluate.main([*other, f"--answers={cells.parent}"])
    inspect.main([*other, f"--out={cells.parent}/other.html"])
    for name in "gallery.html", "other.html":
        page = browse(cells.parent / name, at(task=NAME, episode="test 2, attempt 1"))
        expect(page.locator("#about")).to_contain_text("up to 2 episodes, one greedy")
        expect(page.locator("#changed")).to_contain_text(
            "These differ from the run: evaluation.policy=greedy (the run has sample); "
            "evaluation.samples=2 (the run has 3)."
        )
    expect(page.locator("#changed")).to_contain_text("At 3 test input(s), the attempts differ")
    greedy, sampled = submitted(cells.parent)[NAME][1]
    assert frames(page, "test 2: not in the submission") == [greedy]
    expect(page.locator("#episodes [aria-current]")).to_contain_text("looped")
    page.keyboard.press("]")
    expect(page.locator("#remark")).to_contain_text("This episode is sampled.")
    assert frames(page) == [sampled]
    page.click("#other")
    expect(page.locator("#about")).to_contain_text("up to 3 episodes")


def test_replay_draws_the_test_episode_that_was_scored(cells, monkeypatch):
    drawn = []
    monkeypatch.setattr(replay, "save_replay", lambda own, *_: drawn.append(own) or [])
    replay.main([str(cells), "--tests", f"--task={NAME}"])
    firsts = [first for first, _ in submitted(cells)[NAME]]
    assert [live(own.grids[-1]).tolist() for own in drawn] == firsts


@pytest.mark.parametrize(
    ("autoregressive", "submit", "reason"),
    [
        (
            True,
            0.1,
            "its operations: row 0, column 1 has 0.5, and row 0, column 0 has 0.4.",
        ),
        (
            True,
            0.45,
            "kind of action, summed over all its cells: editing has 0.55, and submit has 0.45.",
        ),
        (False, 0.1, "operation, summed over its cells: fill red has 0.5, and fill blue has 0.4."),
    ],
)
def test_the_reason_for_a_greedy_action_follows_from_its_table(autoregressive, submit, reason):
    table = np.zeros((4, 3))
    table[0] = 0.5 - submit, 0, submit
    table[1, :2] = (0.2, 0.3) if autoregressive else (0, 0.3)
    table[2, 1] = 0 if autoregressive else 0.2
    space = PointSpace(2, (1, 2, 34), ("fill_1", "fill_2", "submit"))
    assert greedy_reason(space, table, 1 * 3 + 1, autoregressive).endswith(reason)


# experiment=solve, with rule lists and with the planner's programs.


@pytest.fixture(scope="module")
def solve(tmp_path_factory):
    """With so few features the rule policy cannot tell the largest patch. The planner can."""
    folder, rng = tmp_path_factory.mktemp("solve"), np.random.default_rng(0)
    grids = rng.integers(4, size=(5, 5, 5))
    recoloured = [pair(x.tolist(), np.array([0, 7, 2, 5])[x].tolist()) for x in grids]
    recoloured[4]["output"][0][0] = 9
    noise = [pair(x.tolist(), rng.integers(3, size=(5, 5)).tolist()) for x in grids[:4]]
    objects = []
    for row, length in (0, 3), (2, 4), (4, 2), (2, 5), (0, 4):
        given = np.zeros((5, 5), int)
        given[row, :length] = given[(row + 2) % 6, rng.integers(length)] = 1
        objects.append(
            pair(given.tolist(), (given * np.where(np.arange(5) == row, 2, 1)[:, None]).tolist())
        )
    tasks = {"rules": recoloured, "noise": noise, "planner": objects}
    tasks = {name: {"train": own[:3], "test": own[3:]} for name, own in tasks.items()}
    rules = "experiment=rules_policy", "env.features=[position]", "evaluation.samples=8"
    rules += ("env.lookups=false",)
    planner = "experiment=task_planner", "env.canvas=5", "env.max_episode_steps=5"
    planner += "env.operations=[select,by_patch,paint]", "agent.beam_width=16"
    stages = f"agent.stages={[[*rules], [*planner]]}"
    train("experiment=solve", stages, *on(folder, tasks))
    inspect.main([str(folder / "mine")])
    return folder / "mine"


def programs_of(run, task):
    rows = map(json.loads, (run / "programs.jsonl").read_text().splitlines())
    return [row for row in rows if row["task"] == task]


@pytest.mark.parametrize("task", ["rules", "planner"])
def test_step_n_has_the_same_grids_on_both_pages_and_the_last_is_submitted(solve, browse, task):
    both = [
        browse(solve / name, at(task=task, step=0)) for name in ("gallery.html", "inspect.html")
    ]
    first = programs_of(solve, task)[0]
    for step, words in enumerate(["the start", *first["program"]]):
        for page in both:
            page.locator("#steps tbody tr").nth(step).click()
            expect(page.locator("#status")).to_have_text(
                f"Step {step} of {len(first['program'])}: {words}"
            )
        assert frames(both[0]) == frames(both[1])
    assert frames(page, "submitted as attempt 1") == [two[0] for two in submitted(solve)[task]]
    expect(page.locator("#about")).to_contain_text("hand-made features and operations")
    expect(page.locator("#about")).to_contain_text("up to 8 episodes")
    expect(page.locator("#about")).to_contain_text("beam search of width 16")


def test_each_rule_has_its_likeliest_actions_its_value_and_its_confidence(solve, browse):
    page, first = browse(solve / "inspect.html", at(task="rules")), programs_of(solve, "rules")[0]
    assert RunFolder(solve).summary()["fits_but_wrong"] == ["rules"]
    expect(page.locator("#heading")).to_contain_text(FITS)
    where, paint = first["program"][-1].split(", ")
    taken = page.locator("#choices .taken td:first-child")
    expect(taken).to_have_text([paint, where])
    assert all(column(page, "Value before"))
    *_, before, last = map(float, column(page, "Confidence after"))
    assert before < 0.5 < min(last, first["confidence"])


def test_every_program_that_is_shown_has_the_choices_that_made_it(solve, browse):
    page = browse(solve / "inspect.html", at(task="noise"))
    for number, row in enumerate(programs_of(solve, "noise")[:2], 1):
        page.locator("#episodes").get_by_text(f"program {number}").click()
        expect(page.locator("#episodes [aria-current]")).to_have_text(f"program {number}")
        values = column(page, "Value before")[1:]
        assert all(x for x, line in zip(values, row["program"], strict=True) if "paint" in line)


def test_a_planners_step_has_its_likeliest_actions_and_the_layer_lies_beside_the_grid(
    solve, browse
):
    page = browse(solve / "inspect.html", at(task="planner", step=1))
    first = programs_of(solve, "planner")[0]["program"]
    expect(page.locator("#remark")).to_contain_text("experiment=task_planner")
    expect(page.locator("#choices .taken td:first-child")).to_have_text([first[0]])
    assert page.locator("#choices tr").count() > 5 and all(column(page, "Value before")[1:])
    figures = page.locator("#grids .pair").first.locator("figure")
    expect(figures).to_have_text([re.compile(x) for x in ("grid", "layer", "output")])
    given = json.loads((solve.parent / "tasks/planner.json").read_text())["train"][0]["input"]
    assert frames(page)[0] == given


def test_actions_that_a_rule_list_leaves_out_go_with_the_next_line():
    program = ["take the top half", "where A and C, paint red", "paint blue"]
    taken = ["take the top half", "paint red", "where D", "paint red", "where A", "where B"]
    taken += "where C", "paint blue", "add no further condition", "paint sky", "end the list"
    steps, kept = zip(*steps_of(program, taken), strict=True)
    assert steps == (1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3)
    assert [t for t, own in enumerate(kept) if not own] == [1, 2, 5, 9]
