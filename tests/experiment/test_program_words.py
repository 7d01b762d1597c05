"""Programs as data: run by hand, typed into `play`, proposed by a model, and written by a run."""

import io
import json

import pytest
from tiny import write_tasks

from arcbase.envs import InputError, run_program, vocabulary
from arcbase.envs.programs import listed
from arcbase.experiment import api
from arcbase.experiment.answering.summary import _with_episodes
from arcbase.experiment.api.proposals import read_program
from arcbase.experiment.commands import play
from arcbase.experiment.evaluation.scores import Table
from arcbase.experiment.loggers import console


def task(*pairs):
    *train, test = ({"input": x, "output": y} for x, y in pairs)
    return {"train": train, "test": [test]}


BLUE_TO_RED = task(([[1, 0, 3]], [[2, 0, 3]]), ([[0, 1, 1]], [[0, 2, 2]]), ([[3, 1]], [[3, 2]]))
FEW = {
    "arc_rules": {"features": ["neighbours"]},
    "arc_task": {"operations": ["select blue", "paint red"], "canvas": 5},
}
RIGHT = {"arc_rules": "where the colour is blue, paint red", "arc_task": "select blue, paint red"}


def rows(path):
    return [*map(json.loads, path.read_text().splitlines())]


@pytest.mark.parametrize("env", FEW)
def test_a_program_runs_from_its_words(env):
    right, wrong = (run_program(x, BLUE_TO_RED, env, **FEW[env]) for x in (RIGHT[env], "paint red"))
    assert right.fits and right.correct and not wrong.fits
    assert [x.tolist() for x in right.grids_after()] == [[[2, 0, 3]], [[0, 2, 2]], [[3, 2]]]
    assert right.wrong_cells(0) == [1, 2]
    assert wrong.wrong_cells() == {"arc_rules": [2, 1], "arc_task": [1, 0]}[env]
    with pytest.raises(InputError, match=r"Did you mean (paint )?red"):
        run_program(["paint redd"], BLUE_TO_RED, env, **FEW[env])
    with pytest.raises(InputError, match="up to 100 lines"):
        run_program(["paint red"] * 101, BLUE_TO_RED, env, **FEW[env])


def test_every_word_of_the_vocabulary_runs():
    assert vocabulary("arc_task", **FEW["arc_task"]) == {
        "select": ["select blue"],
        "paint": ["paint red"],
    }
    words = vocabulary(**FEW["arc_rules"])
    forms = {
        "colours": "paint {}",
        "numbers": "where {} is at least 1, paint red",
        "sets": "where {} lack blue, paint red",
        "turns": "turn it so that {}",
        "crops": "take {}",
        "layers": "make it 2 by 3, as {}",
    }
    assert words.keys() == forms.keys() and "the colour left" in words["colours"]
    for group, own in words.items():
        for word in own[:: 1 + len(own) // 12]:
            run_program(forms[group].format(word), BLUE_TO_RED, **FEW["arc_rules"])


def test_a_long_list_is_folded():
    numbers = [*map(str, range(60))]
    phrases = [f"{a} of {b}" for a in "xy" for b in numbers] + ["z", "x of z"]
    assert listed(phrases) == f"{{x|y}} of {{{'|'.join(numbers)}}}; z; x of z"


def test_play_takes_a_programs_words(tmp_path, monkeypatch, capsys):
    (path := tmp_path / "task.json").write_text(json.dumps(BLUE_TO_RED))
    typed = "paint red", "undo", "paint mauve", RIGHT["arc_rules"], "submit"
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    play.main([str(path), "--env=arc_rules"])
    shown = capsys.readouterr().out
    assert "Demonstration 1 has 2 wrong cells." in shown and "no feature 'mauve'" in shown
    assert shown.endswith("It fits the demonstrations.\nRight.\n")


@pytest.mark.parametrize("env", FEW)
def test_a_model_is_told_where_its_program_failed_and_tries_again(env, tmp_path, capsys):
    misleading = BLUE_TO_RED | {"test": [{"input": [[3, 1]], "output": [[3, 4]]}]}
    hard = task(([[1, 3]], [[2, 5]]), ([[1, 3]], [[2, 5]]), ([[3, 1]], [[5, 2]]))
    path = write_tasks(tmp_path / "tasks", {"a": BLUE_TO_RED, "b": misleading, "c": hard})
    seen = []

    def model(request):
        seen.append(request)
        return ["Hard to say.", "```\npaint red\n```", f"So:\n```text\n{RIGHT[env]}\n```"][
            request.step
        ]

    given = [f"env={env}", "env.scenario.name=Custom", f"env.scenario.path={path}"]
    given += [f"env.{key}={value}" for key, value in FEW[env].items()]
    summary = api.score_agent(model, "model", run := tmp_path / "run", given)
    assert summary["test_accuracy"] == 1 / 3 and summary["fits_but_wrong"] == ["b"]
    assert any(key.startswith("hand_made_") for key in summary)
    assert {"arc_rules": "the colour left", "arc_task": "paint: paint red"}[env] in seen[0].prompt
    assert all(request.task.tests[0].output is None for request in seen)
    assert "no program that runs" in seen[1].prompt
    assert "Demonstration 1 has" in seen[2].prompt and "it gave:\n2 " in seen[2].prompt

    first = [row for row in rows(run / "programs.jsonl") if row["attempt"] == 1]
    assert [(x["fits"], x["right"]) for x in first] == [(True, True), (True, False), (False, False)]
    assert run_program(first[0]["program"], BLUE_TO_RED, env, **FEW[env]).correct
    facts = "task", "wrong_cells", "wrong_test_cells", "tries", "fitting_answers"
    assert [[row[x] for x in facts] for row in rows(run / "misses.jsonl")] == [
        ["b", [0, 0], [1], 4, 1],
        ["c", [1, 1], [1], 4, 0],
    ]
    console.show_summary(summary)
    assert "fits the demonstrations, but is wrong: 1." in capsys.readouterr().out


@pytest.mark.parametrize(
    "reply",
    [
        "paint red\nthen\npaint blue",
        "<think>```\npaint grey\n```</think>1. Paint red.\n2. then\n3. `paint blue`",
        "```\npaint grey\n```\nNo:\n```python\n# mine\npaint red\nthen\npaint blue\n```\nDone.",
        "```\npaint red\nthen\npaint blue\n```\nIt gives:\n```\n1 1\n```",
        "```\npaint red\nthen\npaint blue\n\ndemonstration 1 input:\n1 0 3\n\ndemonstration 2",
    ],
)
def test_a_program_is_read_from_a_reply(reply):
    assert read_program(reply) == ["paint red", "then", "paint blue"]


@pytest.mark.parametrize("reply", ["```\npaint red", "<think>paint red", " \n", "```\n```"])
def test_a_cut_off_or_empty_reply_is_unread(reply):
    with pytest.raises(InputError, match=r"cut off|thinking|empty"):
        read_program(reply)


@pytest.mark.parametrize("code", ["python\ndef draw(grid):\n    for i in", "\n#include <stdio.h>"])
def test_a_reply_in_a_programming_language_is_told_so(code):
    with pytest.raises(InputError, match="no programming language"):
        read_program(f"Here is the code:\n```{code}")


def test_accuracy_is_of_the_attempts_that_the_test_scores_are_of():
    fit = Table({"accuracy": 1.0, "task_accuracy": 1.0}, {"a": {"accuracy": 1.0}})
    played = Table({"accuracy": 0.0, "task_accuracy": 0.0}, {"a": {"accuracy": 0.0}})
    overall, per_task = _with_episodes(fit, played)
    assert overall == {"accuracy": 1, "task_accuracy": 1, "episode_accuracy": 0}
    assert per_task == {"a": {"accuracy": 1, "episode_accuracy": 0}}


@pytest.mark.parametrize("name", ["task.json", "TASK.JSON", "task.jsonl"])
def test_a_task_is_read_from_a_file_whatever_the_case_of_its_ending(tmp_path, name):
    (tmp_path / name).write_text(json.dumps(BLUE_TO_RED))
    assert run_program(RIGHT["arc_rules"], tmp_path / name, **FEW["arc_rules"]).correct
