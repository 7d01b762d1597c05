"""The statistics, and the report of run folders that are written by hand."""

import csv
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from running import ROOT
from scipy.stats import trim_mean

from arcbase.analysis import formats, intervals
from arcbase.experiment.commands import report
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.storage.sweep_folder import SweepFolder


def write_run(path, seed, scores, agent="ppo", rate=0.1, shown=True, finished=True, tasks="t"):
    folder = RunFolder(path)
    folder.path.mkdir(parents=True)
    config = {
        "run_dir": str(path),
        "arch": {"seed": seed, "num_seeds": 1},
        "env": {"name": "arc", "observation_wrappers": {"answer_grid": shown}},
        "agent": {"name": agent, "learning_rate": rate, "own_default": len(agent) * agent},
    }
    folder.create(config, {"answer_shown": shown, "evaluation_task_hash": tasks}, 1, set())
    names = ["accuracy"] if shown else ["accuracy", "test_accuracy"]
    by_task = {task: dict.fromkeys(names, score) for task, score in scores.items()}
    folder.write_metrics([{"step": 10, "seed": seed, "accuracy": 0.5}])
    per_seed = {"per_seed": {seed: dict.fromkeys(names, 0.5)}, "per_seed_and_task": {seed: by_task}}
    folder.write_json(
        "summary.json", {"step": 10, "answer_shown": shown, "per_task": by_task} | per_seed
    )
    folder.mark(finished)


def reported(folder, *arguments):
    report.main([str(folder), "--out", str(folder / "report"), *arguments])
    return {
        path.stem: list(csv.DictReader(path.open(newline="", encoding="utf-8")))
        for path in folder.glob("report/*.csv")
    }


def test_the_interquartile_mean_is_scipys_trimmed_mean():
    for shape in [(1, 1), (1, 3), (5, 7), (4, 10)]:
        scores = np.random.default_rng(0).normal(size=shape)
        assert intervals.interquartile_mean(scores).value == pytest.approx(
            trim_mean(scores, 0.25, None)
        )


def test_a_stratified_interval_has_the_width_of_theory_and_ignores_how_tasks_differ():
    noise = np.random.default_rng(0).normal(size=(10, 30))
    value, low, high = intervals.mean(noise + 100 * np.arange(30))
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(noise.var(0).sum() / 10) / 30, rel=0.1)
    assert low < value < high
    assert intervals.mean(noise[:1]).low is None


def test_a_paired_difference_resamples_the_same_tasks_on_both_sides():
    solved = (np.arange(74) % 2)[None].astype(float)
    assert intervals.paired_difference(solved + 0.1, solved) == pytest.approx((0.1, 0.1, 0.1))
    _, low, high = intervals.paired_difference(solved, 0 * solved)
    assert (high - low) / 2 == pytest.approx(1.96 * 0.5 / np.sqrt(74), rel=0.1)


def test_with_one_task_a_difference_resamples_the_seeds():
    seeds = np.arange(5.0)[:, None]
    _, low, high = intervals.paired_difference(seeds, seeds)
    assert low < -1 < 1 < high
    assert intervals.paired_difference(seeds[:1], seeds).low is None


def test_seeds_are_pooled_under_the_fewest_keys_that_differ(tmp_path, capsys):
    for agent, rate, gain in [("dqn", 0.1, 0.0), ("ppo", 0.1, 0.25), ("ppo", 0.2, 0.5)]:
        for seed in (0, 1):
            scores = {"a": gain + seed / 2, "b": gain}
            write_run(tmp_path / "runs" / f"{agent}{rate}{seed}", seed, scores, agent, rate)
    tables = reported(tmp_path)
    assert [list(row.values())[:8] for row in tables["scores"]] == [
        [agent, rate, "shown", "10", "accuracy", "2", "2", mean]
        for agent, rate, mean in [
            ("dqn", "0.1", "0.125"),
            ("ppo", "0.1", "0.375"),
            ("ppo", "0.2", "0.625"),
        ]
    ]
    assert [row["Difference"] for row in tables["differences"]] == ["0.25", "0.5"]
    printed = capsys.readouterr().out
    assert "0.125 [0.000, 0.250]" in printed
    assert "These keys differ too: agent.own_default." in printed
    assert Image.open(tmp_path / "report" / "curves.png").size[0] > 500


def test_a_shown_answer_or_other_tasks_are_neither_pooled_nor_subtracted(tmp_path):
    write_run(tmp_path / "a", 0, {"a": 1.0})
    write_run(tmp_path / "b", 1, {"a": 0.0}, shown=False)
    write_run(tmp_path / "c", 2, {"a": 0.5}, tasks="edited")
    for metric in ([], ["--metric", "accuracy"]):
        tables = reported(tmp_path, *metric)
        scores = [(row["Answer"], row["Seeds"], row["Mean"]) for row in tables["scores"]]
        assert scores == [("shown", "1", "1.0"), ("hidden", "1", "0.0"), ("shown", "1", "0.5")]
        assert tables["scores"][1]["Metric"] == ("accuracy" if metric else "test_accuracy")
        assert "differences" not in tables


def test_whatever_is_left_out_is_flagged(tmp_path, capsys):
    sweep = SweepFolder(tmp_path)
    sweep.begin(["good", "absent", "failed"])
    sweep.note_failure("failed", "Traceback\nValueError: no luck\n")
    write_run(tmp_path / "good", 0, {"a": 1.0, "b": None})
    write_run(tmp_path / "good_again", 0, {"a": 0.0, "b": None})
    write_run(tmp_path / "running", 1, {"a": 0.0}, finished=False)
    write_run(tmp_path / "torn", 2, {"a": 0.0})
    (tmp_path / "torn" / "summary.json").write_text("{")
    for seed in (0, 1):
        write_run(tmp_path / f"other{seed}", seed, {"a": 0.5, "b": 0.5}, agent="dqn")
    assert [row["Mean"] for row in reported(tmp_path)["scores"]] == ["1.0", "0.5"]
    notes = [line for line in capsys.readouterr().out.splitlines() if line.startswith("- ")]
    for words in [
        ("Missing", "absent"),
        ("Failed", "no luck"),
        ("repeating seed 0", "good_again"),
        ("Unfinished", "running"),
        ("Cannot read", "torn"),
        ("Seeds for agent.name=ppo: 1", "have 2"),
        ("Tasks with no accuracy", "left out: 1"),
    ]:
        assert any(all(word in note for word in words) for note in notes), words


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "does not exist"),
        ("empty", "no finished run"),
        ("run --metric acuracy", "Did you mean accuracy"),
        ("run --out run/run.json", "Cannot write"),
    ],
)
def test_a_report_that_cannot_be_made_says_why(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    write_run(tmp_path / "run", 0, {"a": 1.0})
    with pytest.raises(SystemExit, match="2"):
        report.main(arguments.split())
    assert message in capsys.readouterr().err


def test_names_stay_text_in_every_format(tmp_path):
    names = ["=1+1", "@SUM(A1)", "<script>x</script>", "a_b & 5% \\input{x} $y$", "p|q\nr", "課題"]
    write_run(tmp_path / "a", 0, dict.fromkeys(names, -0.5), agent="$\\nonsense$")
    write_run(tmp_path / "b", 0, dict.fromkeys(names, -0.5))
    rows = reported(tmp_path)["tasks"][: len(names)]
    assert [row["Task"] for row in rows] == ["'=1+1", "'@SUM(A1)", *names[2:]]
    assert {row["Mean"] for row in rows} == {"-0.5"}

    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((tmp_path / "report" / "report.html").read_text("utf-8"))
    assert "script" not in tags
    assert {name.replace("\n", " ") for name in names} <= set(texts)

    latex = (tmp_path / "report" / "report.tex").read_text("utf-8")
    assert r"a\_b \& 5\% \textbackslash{}input\{x\} \$y\$" in latex
    markdown = (tmp_path / "report" / "report.md").read_text("utf-8")
    assert r"p\|q r" in markdown
    assert r"\<script\>" in markdown


def test_a_latex_line_cannot_begin_with_an_argument_of_the_line_before():
    text = formats.as_latex([formats.Table("t", ["name"], [["[1cm]"], ["*a--b"]])], [])
    assert "{[}1cm{]} \\\\\n{*}a-{}-b" in text


def test_the_fixture_of_format_1_is_reported(tmp_path):
    shutil.unpack_archive(
        ROOT / "tests/fixtures/format_1_ppo.tar.xz", tmp_path / "run", filter="data"
    )
    tasks = json.loads((tmp_path / "run" / "summary.json").read_text())["per_task"].values()
    (row,) = reported(tmp_path)["scores"]
    assert float(row["Mean"]) == pytest.approx(np.mean([task["accuracy"] for task in tasks]))
