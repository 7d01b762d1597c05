"""What a score is said to be: whose rule, beside what floor, and on which data."""

import copy
import json
import shutil

import numpy as np
import pytest
from running import contents, metric_lines, train
from tiny import TASKS, evaluated_on, pair, same, scores_of, settings, write_tasks

from arcbase.envs import InputError, available_task_ids
from arcbase.experiment import api
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.loggers.console import answer_notice
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training import trainer

pytestmark = pytest.mark.slow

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
    assert "test_accuracy_2 is the ARC Prize's rule" in printed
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


def test_contamination_follows_init_from_even_once_that_folder_is_gone(tasks, tmp_path, capsys):
    leak = write_tasks(tmp_path / "leak", {"other_name": {"train": TASKS["a"]["test"]}})
    first, second, third = (tmp_path / name for name in ("first", "second", "third"))
    train(*settings(first, leak))
    train(*settings(second, tasks), f"init_from={first}")
    shutil.rmtree(first)
    summary = train(*settings(third, tasks), f"init_from={second}")
    assert summary["test_pairs"]["contaminated"] == ["a"]
    assert summary["per_task"]["a"]["test_accuracy"] is None
    assert "among the training pairs (1): a" in capsys.readouterr().out


def learned(*overrides):
    setup = prepare(load_config(overrides))
    return [[grid.tolist() for grid in p] for t in setup.learned_tasks() for p in t.demonstrations]


def as_lists(pairs):
    return json.loads(json.dumps([[*each.values()] for each in pairs]))


def test_a_task_of_weight_0_is_not_seen(tasks, tmp_path):
    given = *settings(tmp_path / "run", tasks), "env.task_weights={a:0}"
    assert learned(*given) == as_lists(TASKS["b"]["train"])


def test_a_named_set_is_checked_hashed_and_scored_again_by_evaluate(tasks, tmp_path, capsys):
    run, own = tmp_path / "run", {"a": TASKS["a"], "c": {"train": [same([9])], "test": [same([8])]}}
    other = write_tasks(tmp_path / "other", own)
    given = *settings(run, tasks), f"evaluation.sets={{test:{{name:Custom,path:{other}}}}}"
    before = train(*given)["sets"]["test"]
    assert all("test: Tasks seen in training: 1 of the 2" in text for text in capsys.readouterr())
    assert (before["test_accuracy"], scores_of(run)["sets"]) == (1, {"test": before})
    assert "sets" not in scores_of(run, "evaluation.sets=null")
    replaced = scores_of(run, f"evaluation.sets={{new:{{name:Custom,path:{tasks}}}}}")
    assert [*replaced["sets"]] == ["new"]
    assert "have changed" not in capsys.readouterr().err

    write_tasks(other, {"c": own["c"] | {"test": [pair([[8]], [[7]])]}})
    assert scores_of(run)["sets"]["test"]["test_accuracy"] == 1 / 2
    assert "own test scores are stale" in capsys.readouterr().err
    after = train(*given)["sets"]["test"]
    assert after["test_accuracy"] == 1 / 2
    assert after["test_output_hash"] != before["test_output_hash"]

    write_tasks(other, {"c": own["c"] | {"train": [same([1])]}})
    scores_of(run)
    assert "The task files have changed" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*It is skipped")
def test_a_task_that_is_skipped_for_its_size_counts_as_wrong(tasks, tmp_path):
    write_tasks(tasks, {"wide": {"train": [same([1] * 31)], "test": [same([1]), same([2])]}})
    turned = f"evaluation.sets={{turned:{{name:Custom,path:{tasks},transform:rotate}}}}"
    summary = train(*settings(tmp_path / "run", tasks), turned)
    for scores in (summary, summary["sets"]["turned"], summary["do_nothing_overall"]):
        assert scores["test_accuracy"] == (1 + 0 + 0) / 3
        assert scores["test_accuracy_by_output"] == 1 / (1 + 3 + 2)
    assert (summary["test_pairs"]["too_large"], summary["accuracy"]) == (["wide"] * 2, 1 / 3)
    assert api.report(tmp_path / "run").frame("scores")["Mean"][0] == pytest.approx(1 / 3)


def test_with_the_answer_shown_there_is_no_test_score_and_the_run_says_why(tasks, tmp_path, capsys):
    summary = train(*settings(tmp_path / "run", tasks), "env.observation_wrappers.answer_grid=true")
    assert not [key for key in summary if key.startswith("test_")]
    assert not (tmp_path / "run/submission.json").exists()
    assert "test pairs are not scored" in capsys.readouterr().out


def test_a_score_on_mini_untouched_names_the_pairs_that_were_tuned_on():
    facts = {"answer_shown": False, "test_pairs": {"scored": 74, "total": 74}}
    notice = answer_notice(facts | {"per_task": available_task_ids("Mini-untouched")})
    assert "Mini-dev, on which the presets were tuned (2): diagonal_flip_l6abd" in notice
    assert "tuned" not in answer_notice(facts | {"per_task": available_task_ids("Mini-dev")})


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
