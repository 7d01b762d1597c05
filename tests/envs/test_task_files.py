import json
import os
import sys

import pytest

from arcbase.envs import InputError, available_task_ids, make
from arcbase.envs.arc import task_files
from arcbase.envs.arc.task_files import read_tasks, task_hash
from arcbase.experiment.commands import tasks as tasks_command

PAIR = {"input": [[0, 1, 2], [3, 4, 5]], "output": [[9], [0]]}
TASK = {"train": [PAIR, PAIR], "test": [PAIR]}
TEXT = json.dumps(TASK, indent=1)


def write(path, content):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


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
        ({"train": [PAIR] * 1001}, "1001 pairs, over the limit of 1000"),
        ({"train": [], "test": [PAIR]}, "no demonstrations"),
        ([], "no demonstrations"),
        ({"train": [PAIR], "eval": [PAIR]}, 'only, not from "eval"'),
        ({"train": [PAIR], "test_input": [[1]]}, 'only, not from "test_input"'),
        (TASK | {"test": [{"input": [[1]], "answer": [[2]]}]}, 'a grid is under "answer"'),
        (f'{{"a": {TEXT}, "a": {TEXT.replace("9", "8")}}}'.encode(), 'the key "a" is repeated'),
        ([PAIR, {"input": [[1]]}], "pair 2, output: the grid is missing"),
        ([PAIR | {"input": [[0] * 31]}], "every pair is over the limit of 30 × 30"),
        ([PAIR] * 1001, "1001 pairs, over the limit of 1000"),
        (b'{"train":\n [,', "line 2, column 3: not valid JSON"),
        (b"", "not valid JSON"),
        (b"\xff\xd8\xff\xe0 a picture", "cannot be read as JSON"),
        (b"[" + b"1" * 5000 + b"]", "cannot be read as JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_with_the_place_of_the_fault(content, message, tmp_path):
    with pytest.raises(InputError) as caught:
        make("Custom", path=write(tmp_path / "faulty.json", content).parent)
    assert str(tmp_path / "faulty.json") in str(caught.value)
    assert message in str(caught.value)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(task_files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 100 MB"):
        read_tasks(tmp_path)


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
    (task,) = read_tasks(write(tmp_path / "x_challenges (1).json", {"x": challenge(1)}))
    assert task.tests[0].output.item() == 8
    with pytest.raises(InputError, match=r"could be x_solutions \(1\)\.json or x_solutions\.json"):
        read_tasks(write(tmp_path / "x_challenges (2).json", {"x": challenge(1)}))


def test_a_task_is_read_whatever_its_file_is_called(tmp_path):
    names = ["a_challenges", "a_solutions", "sample_submission"]
    for name in names:
        write(tmp_path / f"{name}.json", TASK)
    assert available_task_ids("Custom", path=tmp_path) == names


def test_kaggles_folder_gives_each_task_once_with_its_answer(tmp_path):
    def answers(test_file):
        write(tmp_path / "arc-agi_test_challenges.json", test_file)
        return [(task.name, task.tests[0].output) for task in read_tasks(tmp_path)]

    for split, name, colour in (("training", "t", 1), ("evaluation", "e", 2)):
        write(tmp_path / f"arc-agi_{split}_challenges.json", {name: challenge(colour)})
        write(tmp_path / f"arc-agi_{split}_solutions.json", {name: [[[colour + 5]]]})
    write(tmp_path / "sample_submission.json", {"t": [{"attempt_1": [[0]], "attempt_2": [[0]]}]})
    assert answers({"t": challenge(1)}) == [("e", 7), ("t", 6)]
    assert answers({"hidden": challenge(3)}) == [("e", 7), ("hidden", None), ("t", 6)]
    with pytest.raises(InputError, match="also has a task named t"):
        answers({"t": challenge(3)})


def test_a_bare_list_is_a_tasks_demonstrations_less_those_too_large(tmp_path):
    largest = {"input": [[1] * 30], "output": [[2]] * 30}
    write(tmp_path / "007bbfb7.json", [PAIR, PAIR | {"output": [[1]] * 31}, largest])
    with pytest.warns(UserWarning, match=r"007bbfb7\.json: 1 of 3 pairs are left out"):
        (task,) = read_tasks(tmp_path)
    assert (task.name, as_lists(task.demonstrations), task.tests) == (
        "007bbfb7",
        [PAIR, largest],
        (),
    )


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
