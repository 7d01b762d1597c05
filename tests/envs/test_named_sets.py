import json

import pytest
from tiny import BUNDLED_MINI_ARC, write_tasks

from arcbase.envs import InputError, available_task_ids
from arcbase.experiment.commands import tasks as tasks_command

TASK = json.dumps({"train": [{"input": [[1]], "output": [[2]]}]})


@pytest.fixture
def mini(tmp_path, monkeypatch):
    """A copy of Mini-ARC to damage, and the tasks of its whole sets."""
    whole = {name: available_task_ids(f"Mini-{name}") for name in ("all", "dev", "untouched")}
    monkeypatch.setenv("ARCBASE_DATA", str(tmp_path))
    return write_tasks(tmp_path / "MiniARC", json.loads(BUNDLED_MINI_ARC.read_bytes())), whole


def test_a_missing_task_refuses_its_sets_and_shifts_no_other(mini, capsys):
    folder, whole = mini
    assert (whole["dev"], whole["untouched"]) == (whole["all"][::2], whole["all"][1::2])
    (folder / f"{whole['dev'][0]}.json").unlink()
    for name in ("Mini", "Mini-all", "Mini-dev"):
        with pytest.raises(InputError, match=f"lacks 1 of .*{whole['dev'][0].split('_')[-1]}"):
            available_task_ids(name)
    assert available_task_ids("Mini-untouched") == whole["untouched"]
    tasks_command.main([])
    assert "148 of 149" in capsys.readouterr().out


def test_an_extra_task_joins_no_set(mini):
    folder, whole = mini
    (folder / "a_task_of_mine.json").write_text(TASK)
    with pytest.warns(UserWarning, match="a_task_of_mine, are not in the published data set"):
        assert {name: available_task_ids(f"Mini-{name}") for name in whole} == whole
    assert available_task_ids("Mini-a_task_of_mine") == ["a_task_of_mine"]


def test_one_id_under_two_names_is_refused(mini):
    (mini[0] / "Renamed_l6ab0lf3xztbyxsu3p.json").write_text(TASK)
    with pytest.raises(InputError, match=r"one task twice, as .* and Renamed_"):
        available_task_ids("Mini-dev")


def test_a_concept_is_its_ten_tasks(tmp_path, monkeypatch):
    corpus = tmp_path / "ConceptARC" / "corpus"
    corpus.mkdir(parents=True)
    for name in [f"Copy{n}" for n in range(1, 12)] + [f"Count{n}" for n in range(1, 10)]:
        (corpus / f"{name}.json").write_text(TASK)
    monkeypatch.setenv("ARCBASE_DATA", str(tmp_path))
    with pytest.warns(UserWarning, match="such as Copy11"):
        assert set(available_task_ids("Concept-Copy")) == {f"Copy{n}" for n in range(1, 11)}
    with pytest.raises(InputError, match=r"Concept-Count is incomplete: .*\(Count10\)"):
        available_task_ids("Concept-Count")
    with pytest.raises(InputError, match="lacks 141 of its 160"):
        available_task_ids("Concept-all")
