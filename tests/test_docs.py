"""The manual's code runs, its links lead somewhere, and its tables show the committed numbers."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import tables
from running import ROOT, saved_arrays

from arcbase.experiment.run_folder import RunFolder

PAGES = [*tables.PAGES, *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_random_agent_of_the_api_page_runs():
    names = {}
    exec("\n".join(blocks("docs/api.md", "python")), names)
    assert len(names["returns"]) >= 1
    assert names["batch"].last().any(1).all()


@pytest.mark.slow
def test_an_agent_a_network_a_scenario_and_a_reward_come_from_outside_the_checkout(tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    for name, text in re.findall(r"^`([\w/.]+)`\n\n```\w+\n(.*?)```", page, re.DOTALL | re.M):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    for program, *arguments in map(shlex.split, blocks("docs/extending.md", "sh")[0].splitlines()):
        subprocess.run(
            [Path(sys.executable).parent / program, *arguments], cwd=tmp_path, check=True
        )
    folder = RunFolder(tmp_path / "mine")
    assert list(folder.summary()["per_task"]) == ["swap"]
    assert "train/value_loss" not in folder.metrics()[0]
    assert folder.metrics()[0]["train/episode_return"] < -2  # The default reward is never this low.
    assert saved_arrays(folder.path)["agent.params.params.torso.Dense_0.bias"].shape == (1, 16)


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.parent.name)
def test_tables_are_those_of_the_committed_numbers(page):
    text = page.read_text()
    assert "<!-- table" in text
    assert tables.rebuilt(text) == text, "Run: pixi run python benchmarks/tables.py"


def test_links_lead_to_files():
    links = [(p, link) for p in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", p.read_text())]
    assert links
    assert [(page, link) for page, link in links if not (page.parent / link).exists()] == []
