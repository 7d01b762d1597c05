"""What a score is said to be: whose rule, beside what floor, and on which data."""

import copy
import json
import shutil

import numpy as np
import pytest
from running import contents, metric_lines, train
from tiny import TASKS, evaluated_on, pair, same, scores_of, settings, write_tasks

from arcbase.envs import InputError
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import trainer

CORRECTED = copy.deepcopy(TASKS)
CORRECTED["b"]["test"][0] = same([5])


@pytest.fixture
def tasks(tmp_path):
    return write_tasks(tmp_path / "tasks")


def disguised(task, turn):
    colours = np.array([4, 9, 0, 1, 2, 3, 5, 6, 7, 8])
    return {
        part: [{side: colours[turn(np.array(g))].tolist() for side, g in p.items()} for p in pairs]
        for part, pairs in task.items()
    }


def test_both_rules_are_given_beside_the_score_of_doing_nothing(tasks, tmp_path, capsys):
    summary = train(*settings(tmp_path / "run", tasks))
    for scores in (summary, summary["per_seed"]["0"], summary["do_nothing_overall"]):
        assert scores["test_accuracy"] == scores["test_accuracy_2"] == (1 + 0) / 2
        assert scores["test_accuracy_by_output"] == scores["test_accuracy_2_by_output"] == 1 / 4
        assert scores["accuracy"] == 1 / 3
    assert summary["do_nothing"] == {
        "a": {"accuracy": 0.5, "test_accuracy": 1},
        "b": {"accuracy": 0, "test_accuracy": 0},
    }
    printed = capsys.readouterr().out
    assert "doing nothing" in printed
    assert "the ARC Prize's is test_accuracy_2_by_output" in printed
    assert scores_of(tmp_path / "run").items() <= summary.items()


def test_disguised_tasks_are_seen_through_init_from_apart_from_pairs(tasks, tmp_path, capsys):
    first, second = tmp_path / "first", tmp_path / "second"
    train(*settings(first, tasks))
    unrelated = {"train": [pair([[1, 1, 1]], [[2, 2, 3]])]}
    others = {
        "exact": TASKS["a"],
        "turned": disguised(TASKS["b"], np.rot90),
        "mirrored": disguised(TASKS["b"], np.fliplr),
        "part": {"train": TASKS["b"]["train"] + [pair([[1]] * 3, [[1]] * 2)]},
        # The input is mirrored and the output is not, which makes it another task.
        "new": {
            "train": [pair([[3, 2, 1], [0, 1, 1]], [[3, 2], [0, 1]])],
            "test": [same([8], [9])],  # a's first demonstration, turned and recoloured
        },
    }
    own = write_tasks(tmp_path / "own", {"unrelated": unrelated})
    new = evaluated_on(write_tasks(tmp_path / "others", others))
    summary = train(*settings(second, own), new, f"init_from={first}")
    assert summary["tasks_seen"] == ["exact", "mirrored", "turned"]
    assert (summary["tasks_seen_exactly"], summary["tasks_partly_seen"]) == (["exact"], ["part"])
    assert (summary["test_pairs"]["contaminated"], summary["copied_test_pairs"]) == ([], ["new"])
    printed = capsys.readouterr()
    assert all("3 of the 5 evaluated, 2 of them as mirrored" in text for text in printed)
    assert scores_of(first, new)["tasks_seen"] == summary["tasks_seen"]

    (first / "training_patterns.json").unlink()  # as in format 1
    assert scores_of(first, new)["tasks_seen"] is None
    assert "unknown, and at least 1 of the 5" in capsys.readouterr().out
    assert scores_of(first)["tasks_seen"] == ["a", "b"]
    assert (
        train(*settings(tmp_path / "third", own), new, f"init_from={first}")["tasks_seen"] is None
    )


def test_a_test_pair_that_is_its_own_tasks_demonstration_does_not_count(tasks, tmp_path):
    given = {"leak": {"train": [same([7, 7, 7])], "test": [same([7, 7, 7]), pair([[1]], [[2]])]}}
    summary = train(
        *settings(tmp_path / "run", tasks), evaluated_on(write_tasks(tmp_path / "new", given))
    )
    assert (summary["test_pairs"]["contaminated"], summary["test_accuracy"]) == (["leak"], 0)
    assert summary["tasks_seen"] == []


def test_an_output_beyond_the_canvas_is_listed(tmp_path):
    task = {"train": [same([1, 2])], "test": [pair([[1]], [[1] * 4]), pair([[2]], [[1] * 3])]}
    summary = train(*settings(tmp_path / "run", write_tasks(tmp_path / "tasks", {"wide": task})))
    assert (summary["test_pairs"]["too_large"], summary["test_accuracy"]) == (["wide"], 0)


def test_a_corrected_test_output_changes_the_hash_and_the_finished_runs_score(
    tasks, tmp_path, capsys
):
    run = tmp_path / "run"
    before = train(*settings(run, tasks))
    rows, checkpoints = metric_lines(run), contents(run / "checkpoints")
    write_tasks(tasks, CORRECTED)
    assert scores_of(run)["test_accuracy_by_output"] == 2 / 4
    assert "own test scores are stale" in capsys.readouterr().err

    after = train(*settings(run, tasks))
    assert (before["test_accuracy_by_output"], after["test_accuracy_by_output"]) == (1 / 4, 2 / 4)
    assert before["task_hash"] == after["task_hash"]
    assert before["test_output_hash"] != after["test_output_hash"]
    assert RunFolder(run).record()["data"]["test_output_hash"] == after["test_output_hash"]
    assert (metric_lines(run), contents(run / "checkpoints")) == (rows, checkpoints)


def test_task_files_are_read_once(tasks, tmp_path, monkeypatch):
    def meddling(*arguments, real=trainer.train):
        shutil.rmtree(tasks)
        write_tasks(tasks, {"renamed": CORRECTED["b"]})
        return real(*arguments)

    monkeypatch.setattr(trainer, "train", meddling)
    assert train(*settings(tmp_path / "run", tasks))["test_accuracy_by_output"] == 1 / 4
    assert [*json.loads((tmp_path / "run/submission.json").read_text())] == ["a", "b"]


def test_nothing_is_written_among_the_tasks(tasks, tmp_path, monkeypatch, capsys):
    before, other = contents(tasks), write_tasks(tmp_path / "other")
    monkeypatch.chdir(tasks)
    for given in (
        settings(tasks / "runs/one", tasks),
        settings("null", "."),
        [*settings("run", other), evaluated_on(tasks)],
    ):
        with pytest.raises(InputError, match="inside the task folder"):
            train(*given)
    train(*settings(tmp_path / "run", tasks))
    with pytest.raises(SystemExit, match="2"):
        scores_of(tmp_path / "run", "--answers=answers")
    assert "inside the task folder" in capsys.readouterr().err
    assert contents(tasks) == before
