"""No command destroys a file that it did not write."""

import argparse
import importlib
import io
import json
import os
import pkgutil
import shutil
import sys
from unittest.mock import patch

import numpy as np
import pytest
import reproduce
import tiny
from matplotlib.figure import Figure
from running import contents

from arcbase.envs import InputError
from arcbase.experiment import api, commands, read_dataset, write_dataset
from arcbase.experiment.commands.arguments import output_path
from arcbase.experiment.evaluation.episodes import Evaluator

pytestmark = pytest.mark.slow

# `train` has Hydra's parser, and the tests of run folders cover its run_dir.
NAMES = {each.name for each in pkgutil.iter_modules(commands.__path__)} - {"arguments", "train"}
MAINS = {name: importlib.import_module(f"{commands.__name__}.{name}").main for name in NAMES}
MAINS["reproduce"] = reproduce.main
SAVEFIG = Figure.savefig  # Drawing is slow, so `here` leaves it out.

# Each output argument: a command that uses it, and for a folder the files that it writes there.
REPORT = "report.tex", "table.tex", "report.md", "scores.csv", "curves.pdf", "curves.png"
OUTPUTS = {
    "evaluate json": ("evaluate run --json {}", ()),
    "evaluate npz": ("evaluate run --npz {}", ()),
    "evaluate dataset": ("evaluate run --dataset {}", ()),
    "evaluate answers": ("evaluate run --answers {}", ("submission.json", "gallery.html")),
    "inspect out": ("inspect run --out {}", ()),
    "replay out": ("replay run --episodes 1 --out {}", ("seed0_1_a.png", "seed0_1_a.gif")),
    "play save": ("play tasks/a.json --save {}", ()),
    "report out": ("report run --out {}", REPORT),
    "tasks out": ("tasks tasks --out {}", ("b.json",)),
    "dataset people out": ("dataset people {}", ()),
    "dataset join out": ("dataset join {} steps.npz", ()),
    "dataset from-minari out": ("dataset from-minari arc/none-v0 {}", ()),
    "reproduce out": ("reproduce arcle --out {}", ("arcle.jsonl", "arcle")),
}
# No path that is written. `id` is a name in Minari's store, which refuses one that is taken.
# Kaggle's `folder` must be new or empty, and test_studies.py has it.
OTHER_ARGUMENTS = {
    *("where", "rows", "columns", "best_on", "on", "folder"),
    *("run", "runs", "overrides", "checkpoint", "seed", "episodes", "task", "pair", "custom"),
    *("metric", "label", "baseline", "x", "width", "scenario", "count", "canvas", "table"),
    *("file", "files", "recordings", "id", "env"),
}


def call(line):
    name, *arguments = line.split()
    with patch.object(sys, "stdin", io.StringIO("submit\n")):
        MAINS[name](arguments)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    tiny.arcbase(*tiny.settings(folder / "run", tiny.write_tasks(folder / "tasks")))
    call(f"evaluate {folder}/run --dataset {folder}/steps.npz")
    return folder


@pytest.fixture
def here(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Figure, "savefig", lambda _, path, **__: path.write_text("Matplotlib"))
    return tmp_path


def refused(line, folder, capsys):
    """With nothing changed, and before any episode is played."""
    before = contents(folder), {*folder.rglob("*")}
    with patch.object(Evaluator, "play_these", None), pytest.raises(SystemExit, match="2"):
        call(line)
    assert (contents(folder), {*folder.rglob("*")}) == before, line
    message = capsys.readouterr().err
    assert "Cannot write" in message, line
    return message


def test_every_argument_of_every_parser_is_accounted_for(monkeypatch):
    def arguments(name, parser):
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for word, own in action.choices.items():
                    yield from arguments(f"{name} {word}", own)
            elif action.nargs != 0:
                yield f"{name} {action.dest}", action

    def stop(parser, *_):
        raise SystemExit(parser)

    for method in ("parse_args", "parse_intermixed_args"):
        monkeypatch.setattr(argparse.ArgumentParser, method, stop)
    found = {}
    for name, main in MAINS.items():
        with pytest.raises(SystemExit) as stopped:
            main([])
        found |= arguments(name, stopped.value.code)
    assert {name for name, action in found.items() if action.type is output_path} == {*OUTPUTS}
    assert {found[name].dest for name in found.keys() - OUTPUTS} == OTHER_ARGUMENTS


@pytest.mark.parametrize("argument", OUTPUTS)
def test_a_users_file_a_run_folder_and_a_task_file_are_refused(argument, here, capsys):
    line, inside = OUTPUTS[argument]
    (here / "notes.txt").write_text("mine")
    (here / "link").symlink_to("notes.txt")
    np.savez(here / "mine.npz", rewards=[1])
    shutil.copytree(here / "run", here / "other")
    of_runs = "run", "other", "other/summary.json", "other/checkpoints/new", "other/replay.png"
    for target in ("notes.txt", "link", "mine.npz", "tasks/a.json", *of_runs):
        refused(line.format(target), here, capsys)
    for number, name in enumerate(inside):
        (here / f"folder{number}").mkdir()
        shutil.copy(here / "tasks/a.json", here / f"folder{number}" / name)
        assert name in refused(line.format(f"folder{number}"), here, capsys)


@pytest.mark.parametrize(
    "argument",
    [each for each in OUTPUTS if not {"people", "from-minari", "reproduce"} & {*each.split()}],
)
def test_our_own_earlier_output_is_replaced(argument, here):
    line = OUTPUTS[argument][0].format("out")
    call(line)
    written = [p for p in (here / "out", *here.glob("out/*")) if p.is_file()]
    for path in written:
        os.utime(path, (0, 0))
    call(line)
    assert written and all(path.stat().st_mtime for path in written)


def test_an_output_of_another_kind_is_refused(here, capsys):
    call("evaluate run --json scores.json --npz plain.npz")
    shutil.copy("run/summary.json", "summary.json")
    for line in (
        "evaluate run --npz steps.npz",
        "evaluate run --dataset plain.npz",
        "evaluate run --json summary.json",
        "inspect run --out scores.json",
        "dataset join steps.npz plain.npz",  # which forgets to name the output
    ):
        refused(line, here, capsys)


@pytest.mark.parametrize(
    "arguments",
    ["--json x --npz x", "--json x --dataset X", "--answers x --json x/submission.json"],
)
def test_two_outputs_cannot_share_a_file(arguments, here, capsys):
    assert "collide" in refused(f"evaluate run {arguments}", here, capsys)


@pytest.mark.parametrize("names", [("a/b", "a_b"), ("task", "TASK"), ("\xe9", "e\u0301")])
def test_two_tasks_cannot_share_a_file(names, tmp_path, capsys):
    file = tmp_path / "own_challenges.json"
    file.write_text(json.dumps(dict(zip(names, tiny.TASKS.values(), strict=True))))
    assert "collide" in refused(f"tasks {file} --out {tmp_path}/out", tmp_path, capsys)


def test_another_submission_beside_our_gallery_is_the_users(here, capsys):
    call("evaluate run --answers new/out --json new/out/scores.json")
    assert {*os.listdir("new/out")} == {"submission.json", "gallery.html", "scores.json"}
    file = here / "new/out/submission.json"
    file.write_text(file.read_text().replace("[[5]]", "[[6]]"))
    refused("evaluate run --answers new/out", here, capsys)


def test_a_report_removes_only_what_an_earlier_one_left(here):
    shutil.copytree("run", "other")
    for name in ("run.json", "config.yaml"):
        file = here / "other" / name
        file.write_text(file.read_text().replace("random", "other"))
    api.report(["run", "other"]).save("paper")
    assert (here / "paper/differences.csv").exists()
    (here / "paper/sets.csv").write_text("mine")
    (here / "paper/improvement.pdf").write_text("Mine, by Matplotlib too")
    api.report("run").save("paper")
    left = {path.name for path in here.glob("paper/*")}
    assert {"sets.csv", "improvement.pdf"} <= left
    assert not {"differences.csv", "improvement.svg"} & left


@pytest.mark.parametrize("checksums", [True, False])
def test_a_table_that_was_edited_is_the_users(checksums, here, capsys):
    with patch.object(Figure, "savefig", Figure.savefig if checksums else SAVEFIG):
        call("report run --out paper")
    table = here / "paper/table.tex"
    ours, then = table.read_text(), table.stat().st_mtime
    if not checksums:
        (here / "paper/.arcbase-report").unlink()
    table.write_text(ours + "% Mine.\n")
    os.utime(table, (then + 5, then + 5))
    assert "table.tex" in refused("report run --out paper", here, capsys)
    table.unlink()
    call("report run --out paper")
    assert table.read_text() == ours


def test_python_keeps_the_same_rule(here):
    (here / "table.tex").write_text("mine")
    before = contents(here)
    with pytest.raises(InputError, match=r"table\.tex: it exists already"):
        api.report("run").save(here)
    with pytest.raises(InputError, match=r"a\.json: it exists already"):
        write_dataset("tasks/a.json", read_dataset("steps.npz"))
    assert contents(here) == before


def test_a_report_drops_no_file_without_a_word(here, capsys):
    call("evaluate run --json scores.json")
    with pytest.raises(InputError, match=r"scores\.json has scores from `evaluate`"):
        api.report(["run", "scores.json"])
    assert api.report(["run", "steps.npz", "tasks"]).notes[:2] == [
        f"Left out: {name} is no run folder, and holds none." for name in ("steps.npz", "tasks")
    ]
    (here / "jobs.json").write_text('["run"]')  # As a sweep's folder, it can be given as sweep/*.
    notes = "".join(api.report(sorted(here.iterdir())).notes)
    assert "scores.json is no run" in notes and "jobs.json" not in notes


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("report run --x seconds", "only --out writes"),
        ("report run --label agent=random A --label agent=random B", "the same settings"),
        ("report run --label agent=random A --label env.canvas=3 B", "Put 'B' first"),
        ("inspect run evaluation.policy=sample evaluation.episodes=3", "is for scoring"),
        ("replay run evaluation.sets={test:Mini-easy}", "is for scoring"),
        ("reproduce --quick", "need a table"),
    ],
)
def test_an_argument_that_would_do_nothing_is_refused(line, cause, here, capsys):
    with pytest.raises(SystemExit, match="2"):
        call(line)
    assert cause in capsys.readouterr().err
