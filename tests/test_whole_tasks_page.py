"""The code of "Writing a paper on whole tasks" runs, from outside the checkout."""

import json
import re
import shlex
import sys
from importlib import metadata

import pytest
from running import ROOT, blocks, write_files_of

from arcbase.envs import run_program

PAGE = "docs/whole-tasks.md"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write_files_of(PAGE, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def test_its_lines_of_a_rule_list_run():
    table = (ROOT / PAGE).read_text().partition("| Line | Does |")[2].partition("\n\n")[0]
    lines = re.findall(r"^\| `(.*?)`", table, re.M)
    assert len(lines) == 8
    for line in lines:
        assert run_program(line, {"train": [{"input": [[1, 1]], "output": [[1]]}]}).actions == [
            line
        ]


@pytest.mark.slow
def test_its_python_runs(folder):
    exec("\n".join(x for x in blocks(PAGE, "python") if "from arcbase" in x), names := {})
    assert names["summary"]["unread_actions"] == 0


@pytest.mark.slow
@pytest.mark.exhaustive
def test_its_commands_end_with_a_table(folder, monkeypatch, capsys):
    scripts = metadata.entry_points(group="console_scripts")
    for command in map(shlex.split, "".join(blocks(PAGE, "sh")).splitlines()):
        monkeypatch.setattr(sys, "argv", command)
        scripts[command[0]].load()()
    assert "programs.jsonl has every program" in capsys.readouterr().out
    assert len((folder / "table/scores.csv").read_text().splitlines()) > 6
    assert "hand-made" in (folder / "table/table.tex").read_text()
    first = json.loads((folder / "paper/rules/programs.jsonl").read_text().splitlines()[0])
    again = run_program(first["program"], f"Mini-{first['task']}")
    assert (again.fits, again.correct) == (first["fits"], first["fits"] and first["right"])
