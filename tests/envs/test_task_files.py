import json
import os
import sys
from pathlib import Path

import pytest

from arcbase.envs import InputError, available_task_ids, make
from arcbase.envs.tasks.files import read_tasks, task_hash
from arcbase.envs.tasks.parsing import MAX_DEMONSTRATIONS, MAX_FILE_BYTES, MAX_TEST_INPUTS
from arcbase.experiment.commands import tasks as tasks_command

PAIR = {"input": [[0, 1, 2], [3, 4, 5]], "output": [[9], [0]]}
TASK = {"train": [PAIR, PAIR], "test": [PAIR]}
TEXT = json.dumps(TASK, indent=1)
WIDE = PAIR | {"output": [[1] * 31]}


def write(path, content):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def as_lists(pairs):
    return [{"input": pair.input.tolist(), "output": pair.output.tolist()} for pair in pairs]


@pytest.mark.parametrize(
    "content",
    [
        TASK,
        TASK | {"name": "extra", "notes": {"train": 1}},
        {"train": [PAIR | {"id": 1}, PAIR], "test": [PAIR]},
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("4", '"4"').replace("0", "null").replace("5", "5.0").encode(),
        TEXT.replace("test", "Test").encode(),
        TEXT.replace("test", "tests").encode(),
        TEXT.replace("test", "testing ").replace("train", "training").encode(),
        TEXT.upper().encode(),
        TASK | {"test": [{"input": PAIR["input"], "Output": PAIR["output"]}]},
        TASK | {"test": [], "Test": [PAIR]},
    ],
    ids=[
        *("clean", "extra keys", "extra pair keys", "bom", "utf-16", "crlf", "quotes and nulls"),
        *("Test", "tests", "testing", "capitals", "Output", "Test beside an empty test"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content, tmp_path):
    (task,) = read_tasks(write(tmp_path / "мои задачи" / "課題 [1].json", content))
    assert task.name == "課題 [1]"
    assert {"train": as_lists(task.demonstrations), "test": as_lists(task.tests)} == TASK


@pytest.mark.parametrize("output", [{}, {"output": None}, {"output": []}])
def test_a_test_pair_needs_no_output(output, tmp_path):
    (task,) = read_tasks(write(tmp_path / "a.json", TASK | {"test": [{"input": [[1]]} | output]}))
    assert task.tests[0].output is None


def test_test_outputs_decide_neither_the_canvas_nor_the_hash(tmp_path):
    large = write(tmp_path / "a.json", TASK | {"test": [PAIR | {"output": [[1] * 9] * 9}]})
    env, params = make("Custom", path=large)
    assert env.observation_space(params).shape == (3, 3, 1)
    assert task_hash(env.tasks) == task_hash(read_tasks(write(tmp_path / "b.json", TASK)))


def test_a_folder_gives_its_tasks_without_hidden_copies(tmp_path):
    for name in ("b.json", "a.JSON", "deeper/c.json", ".ipynb_checkpoints/b.json"):
        write(tmp_path / name, TASK)
    write(tmp_path / "._b.json", b"\0\5\26\7")
    assert available_task_ids("Custom", path=tmp_path) == ["a", "b", "c"]


def test_kaggle_challenges_load_with_or_without_solutions(tmp_path):
    unanswered = TASK | {"test": [{"input": [[1]]}]}
    challenges = write(tmp_path / "arc_challenges.json", {"x": unanswered, "y": unanswered})
    assert [task.tests[0].output for task in read_tasks(challenges)] == [None, None]
    write(tmp_path / "arc_solutions.json", {"y": [[[8]]], "x": [[[7]]]})
    for path in (challenges, tmp_path):
        assert {task.name: task.tests[0].output.item() for task in read_tasks(path)} == {
            "x": 7,
            "y": 8,
        }
    write(tmp_path / "arc_solutions.json", {"x": [[[7]]]})
    with pytest.raises(InputError, match=r"arc_solutions\.json, task y: expected 1 output"):
        read_tasks(challenges)


def with_output(grid):
    return {"train": [PAIR, PAIR | {"output": grid}]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_output([[1, 2], [3]]), "train pair 2, output, row 2: 1 cells, but row 1 has 2"),
        (with_output([[1], [10]]), "train pair 2, output, row 2: 10 is not a colour"),
        (with_output([[-1]]), "row 1: -1 is not a colour"),
        (with_output([[1.5]]), "row 1: 1.5 is not a colour"),
        (with_output([[True]]), "row 1: true is not a colour"),
        (with_output([["red"]]), 'row 1: "red" is not a colour'),
        (with_output([1, 2]), "row 1: expected a list of colours"),
        (with_output([]), "train pair 2, output: the grid is empty"),
        (with_output(None), "train pair 2, output: the grid is missing"),
        (with_output([[0] * 31]), "1 × 31 is over the limit of 30 × 30"),
        (TASK | {"test": [{"input": [[11]]}]}, "test pair 1, input, row 1: 11 is not"),
        ({"train": [], "test": [PAIR]}, "no demonstrations"),
        ([], "no demonstrations"),
        ({"train": [PAIR], "eval": [PAIR]}, 'only, not from "eval"'),
        ({"train": [PAIR], "test_input": [[1]]}, 'only, not from "test_input"'),
        (TASK | {"test": [{"input": [[1]], "answer": [[2]]}]}, 'a grid is under "answer"'),
        (f'{{"a": {TEXT}, "a": {TEXT.replace("9", "8")}}}'.encode(), 'the key "a" is repeated'),
        ([PAIR, {"input": [[1]]}], "pair 2, output: the grid is missing"),
        ([PAIR | {"input": [[0] * 31]}], "every pair is over the limit of 30 × 30"),
        ([PAIR | {"task_id": "a"}, PAIR | {"task_id": "b"}], 'the pairs differ in "task_id"'),
        ([PAIR | {"split": "train"}, PAIR | {"split": "test"}], 'the pairs differ in "split"'),
        ({"shown": [PAIR], "hidden": [PAIR]}, "no demonstrations"),
        ({"a": TASK, "b": {"train": []}}, "task b: no demonstrations"),
        (lines(TASK, {"id": "b"}), "task b: no demonstrations"),
        (lines(TASK, TASK)[:-9], "line 2, column"),
        (b'{"train":\n [,', "line 2, column 3: not valid JSON"),
        (b"", "not valid JSON"),
        (b"\xff\xd8\xff\xe0 a picture", "cannot be read as JSON"),
        (b"[" + b"1" * 5000 + b"]", "cannot be read as JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_with_the_place_of_the_fault(content, message, tmp_path):
    with pytest.raises(InputError) as caught:
        make("Custom", path=write(tmp_path / "faulty.json", content))
    assert str(tmp_path / "faulty.json") in str(caught.value)
    assert message in str(caught.value)


def test_what_is_over_a_limit_is_refused_alone_and_skipped_among_others(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 100 MB"):
        read_tasks(tmp_path)
    write(tmp_path / "wide.json", {"train": [WIDE], "test": [PAIR, PAIR]})
    write(tmp_path / "many.jsonl", lines(TASK, TASK | {"test": [WIDE]}))
    with pytest.warns(UserWarning, match="It is skipped") as notices:
        tasks = read_tasks(tmp_path)
    assert [task.name for task in tasks] == ["many_1"]
    assert tasks.skipped == {"large": 1, "many_2": 1, "wide": 2}
    assert all(name in str(n.message) for name, n in zip(tasks.skipped, notices, strict=True))


def test_a_faulty_task_among_others_is_not_skipped(tmp_path):
    write(tmp_path / "a.json", TASK)
    write(tmp_path / "b.json", {"trian": [PAIR], "test": [PAIR]})
    with pytest.raises(InputError, match=r"b\.json: no demonstrations"):
        read_tasks(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "names"),
    [
        ("x.jsonl", lines(TASK, TASK), ["x_1", "x_2"]),
        ("x.jsonl", lines(TASK | {"id": "a"}), ["a"]),
        ("x.json", lines(TASK | {"task_id": "a"}, TASK | {"id": 0}), ["a", "0"]),
        (
            "x.jsonl",
            b"\xef\xbb\xbf" + lines(TASK, TASK).replace(b"\n", b"\r\n\r\n"),
            ["x_1", "x_2"],
        ),
        ("x.jsonl", lines({"a": TASK}, {"b": TASK}), ["a", "b"]),
        ("x.json", [TASK | {"name": "a"}, TASK], ["a", "x_2"]),
        ("x.json", {"version": 2, "tasks": [TASK]}, ["tasks_1"]),
        ("x.json", {"train": {"a": TASK}, "eval": {"b": TASK}}, ["a", "b"]),
    ],
    ids=["lines", "one line", "lines in .json", "windows", "keyed", "list", "wrapped", "splits"],
)
def test_a_file_of_many_tasks_names_each(name, content, names, tmp_path):
    for path in (write(tmp_path / name, content), tmp_path):
        tasks = read_tasks(path)
        assert [task.name for task in tasks] == names
        for task in tasks:
            assert {"train": as_lists(task.demonstrations), "test": as_lists(task.tests)} == TASK


def test_barcs_examples_are_demonstrations_less_those_too_large(tmp_path):
    examples = [[pair["input"], pair["output"]] for pair in (PAIR, WIDE, PAIR)]
    record = {"source": "def main(grid): ...", "seeds": ["a.py"], "examples": examples}
    write(tmp_path / "heavy.jsonl", lines(record, record))
    write(tmp_path / "one.json", record)
    with pytest.warns(UserWarning, match="1 of 3 pairs are left out"):
        found = [(t.name, as_lists(t.demonstrations), t.tests) for t in read_tasks(tmp_path)]
    assert found == [(name, [PAIR, PAIR], ()) for name in ("heavy_1", "heavy_2", "one")]


@pytest.mark.parametrize("wrap", [list, lambda pairs: {"train": pairs}], ids=["bare", "train"])
def test_a_task_may_have_10000_pairs(wrap, tmp_path):
    pairs = [{"input": [[*map(int, f"{n:04}")]], "output": [[1]]} for n in range(10_000)]
    (task,) = read_tasks(write(tmp_path / "a.json", wrap(pairs)))
    assert as_lists(task.demonstrations) == pairs


def test_two_tasks_of_one_name_are_refused(tmp_path):
    write(tmp_path / "a.json", TASK)
    write(tmp_path / "more" / "a.json", TASK)
    with pytest.raises(InputError, match="has a task named a"):
        read_tasks(tmp_path)


def test_linked_folders_are_read_once_and_a_loop_ends(tmp_path):
    folder = write(tmp_path / "tasks" / "real" / "a.json", TASK).parents[1]
    write(tmp_path / "elsewhere" / "deeper" / "b.json", TASK)
    write(tmp_path / "not_ours.json", TASK)
    links = {"alias": "real", "z": "../elsewhere", "z2": "../elsewhere", "loop": ".", "up": ".."}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert available_task_ids("Custom", path=folder) == ["a", "b"]


def test_what_is_left_out_is_named(tmp_path):
    write(tmp_path / "a.json", TASK | {"extra": [PAIR]})
    write(tmp_path / "b.json.txt", TASK)
    (tmp_path / "unmounted").symlink_to("nowhere")
    with pytest.warns(UserWarning) as notices:
        assert available_task_ids("Custom", path=tmp_path) == ["a"]
    said = " ".join(str(notice.message) for notice in notices)
    assert all(name in said for name in ('"extra"', "b.json.txt", "unmounted"))


def challenge(colour):
    return {"train": [PAIR], "test": [{"input": [[colour]]}]}


@pytest.mark.parametrize(
    ("challenges", "solutions"),
    [
        ("x_challenges (1).json", "x_solutions (1).json"),
        ("x_challenges (1).json", "x_solutions.json"),
        ("x_challenges.json", "x_solutions(2).json"),
        ("x_challenges - Copy.json", "x_solutions copy 2.json"),
        ("X_Challenges.JSON", "x_solutions.json"),
        ("challenges_v2.json", "solutions_v2.json"),
    ],
)
def test_solutions_are_found_under_the_names_that_downloads_get(challenges, solutions, tmp_path):
    write(tmp_path / solutions, {"x": [[[7]]]})
    for path in (write(tmp_path / challenges, {"x": challenge(1)}), tmp_path):
        assert [task.tests[0].output.item() for task in read_tasks(path)] == [7]


def test_of_several_solutions_the_namesake_is_taken_and_none_is_guessed(tmp_path):
    write(tmp_path / "x_solutions.json", {"x": [[[7]]]})
    write(tmp_path / "x_solutions (1).json", {"x": [[[8]]]})
    write(tmp_path / "x_solutions (3).json", {"x": [[[9]]]})
    (task,) = read_tasks(write(tmp_path / "x_challenges (1).json", {"x": challenge(1)}))
    assert task.tests[0].output.item() == 8
    with pytest.raises(InputError, match=r"could be x_solutions \(3\)\.json or x_solutions\.json"):
        read_tasks(write(tmp_path / "x_challenges (2).json", {"x": challenge(1)}))


def test_a_task_is_read_whatever_its_file_is_called(tmp_path):
    names = ["a_challenges", "a_solutions", "sample_submission"]
    for name in names:
        write(tmp_path / f"{name}.json", TASK)
    assert available_task_ids("Custom", path=tmp_path) == names


def test_kaggles_folder_gives_the_tasks_that_are_to_be_answered(tmp_path):
    for split, name, colour in (("training", "t", 1), ("evaluation", "e", 2)):
        write(tmp_path / f"arc-agi_{split}_challenges.json", {name: challenge(colour)})
        write(tmp_path / f"arc-agi_{split}_solutions.json", {name: [[[colour + 5]]]})
    write(tmp_path / "sample_submission.json", {"t": [{"attempt_1": [[0]], "attempt_2": [[0]]}]})
    assert available_task_ids("Custom", path=tmp_path) == ["e", "t"]
    write(tmp_path / "arc-agi_test_challenges.json", {"t": challenge(1), "hidden": challenge(3)})
    with pytest.warns(UserWarning, match="only the test challenges are read") as notices:
        assert available_task_ids("Custom", path=tmp_path) == ["t", "hidden"]
    assert len(notices) == 1
    (task,) = read_tasks(tmp_path / "arc-agi_evaluation_challenges.json")
    assert (task.name, task.tests[0].output) == ("e", 7)


def test_each_task_may_have_its_own_solution_file_and_no_file_lists_the_folder(
    tmp_path, monkeypatch
):
    for n in range(1, 10):
        write(tmp_path / f"challenge_{n}.json", challenge(n) if n % 2 else {f"c{n}": challenge(n)})
        write(tmp_path / f"solution_{n}.json", [[[n - 1]]] if n % 2 else {f"c{n}": [[[n - 1]]]})
    listed = []
    monkeypatch.setattr(
        os, "scandir", lambda path, real=os.scandir: listed.append(path) or real(path)
    )
    found = [[grid.item() for grid in task.tests[0]] for task in read_tasks(tmp_path)]
    assert found == [[n, n - 1] for n in range(1, 10)]
    assert [*map(Path, listed)] == [tmp_path]


def test_re_arcs_folder_gives_demonstrations_less_those_too_large(tmp_path):
    largest = {"input": [[1] * 30], "output": [[2]] * 30}
    write(tmp_path / "tasks/007bbfb7.json", [PAIR, PAIR | {"output": [[1]] * 31}, largest])
    statistics = {"n_verified": 3, "rng_difficulties": [0.1, 0.5, 0.9], "runtime": 0.2}
    write(tmp_path / "metadata.json", {"007bbfb7": statistics})
    with pytest.warns(UserWarning) as notices:
        (task,) = read_tasks(tmp_path)
    assert (task.name, task.tests) == ("007bbfb7", ())
    assert as_lists(task.demonstrations) == [PAIR, largest]
    assert "metadata.json is left out" in str(notices[0].message)
    assert "007bbfb7.json: 1 of 3 pairs are left out" in str(notices[1].message)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows only UTF-8 names")
def test_names_in_latin_1_become_distinct_valid_text(tmp_path, capsys):
    folder, acute, grave = (os.fsdecode(name.encode("latin-1")) for name in ("tâches", "é", "è"))
    write(tmp_path / folder / f"{acute}.json", TASK)
    write(tmp_path / folder / f"{grave}.json", [PAIR])
    write(tmp_path / folder / "many.json", {f"x{acute}": TASK})
    names = available_task_ids("Custom", path=tmp_path / folder)
    assert sorted(names) == ["\\udce8", "\\udce9", "x\\udce9"]
    for asked in (acute, "\\udce9"):
        tasks_command.main([str(tmp_path / folder), asked])
        assert "\n\\udce9\ndemonstration 1" in capsys.readouterr().out


def test_control_characters_in_a_name_are_escaped_in_messages_too(tmp_path):
    tasks = {"a\x1b[2J\n": TASK, "b\x9b\u202e": TASK | {"test": [WIDE]}, "é\u3000課": TASK}
    write(tmp_path / "\x07.json", {"no": "task"})
    with pytest.warns(UserWarning) as notices:
        found = read_tasks(write(tmp_path / "\x1b.json", tasks).parent)
    assert [task.name for task in found] == [r"a\x1b[2J\n", "é\u3000課"]
    assert [*found.skipped] == [r"b\x9b\u202e"]
    assert [str(each.message).isprintable() for each in notices] == [True, True]
    with pytest.raises(InputError, match=r"\\x1b.json, line 1"):
        read_tasks(write(tmp_path / "\x1b.json", b"{"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([PAIR] * (MAX_DEMONSTRATIONS + 1), "10,001 demonstrations are over the limit of 10,000"),
        (TASK | {"train": [PAIR] * (MAX_DEMONSTRATIONS + 1)}, "10,001 demonstrations"),
        (TASK | {"test": [PAIR] * (MAX_TEST_INPUTS + 1)}, "1,001 test inputs"),
    ],
)
def test_a_task_with_too_many_pairs_is_refused(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_tasks(write(tmp_path / "task.json", content))
    assert len(read_tasks(write(tmp_path / "re.json", [PAIR] * 1000))[0].demonstrations) == 1000
