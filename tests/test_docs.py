"""The manual's code runs, its links lead somewhere, and its tables show the committed numbers."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import tables
from running import ROOT, saved_arrays

from arcbase.experiment.storage.run_folder import RunFolder

PAGES = [*tables.PAGES, *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_random_agent_of_the_api_page_runs():
    names = {}
    exec("\n".join(blocks("docs/api.md", "python")), names)
    assert len(names["returns"]) >= 1
    assert names["batch"].last().any(1).all()


def follow(page, folder):
    """Writes the files that a page shows, and runs its commands."""
    files = re.findall(r"^`([\w/.]+)`\n\n```\w+\n(.*?)```", (ROOT / page).read_text(), re.S | re.M)
    for name, text in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for program, *arguments in map(shlex.split, blocks(page, "sh")[0].splitlines()):
        subprocess.run([Path(sys.executable).parent / program, *arguments], cwd=folder, check=True)


def test_the_gymnasium_example_runs():
    names = {}
    exec("\n".join(blocks("docs/other-environments.md", "python")), names)
    assert 0 < names["info"]["approximation_ratio"] <= 1


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_tutorials_environment_is_learned_from_outside_the_checkout(tmp_path):
    follow("docs/new-environment.md", tmp_path)
    scores = RunFolder(tmp_path / "slippery").summary()["per_task"]
    assert scores["dry"]["episode_return"] == pytest.approx(0.7)
    assert scores["icy"]["episode_length"] > 4


@pytest.mark.slow
def test_an_agent_a_network_a_scenario_and_a_reward_come_from_outside_the_checkout(tmp_path):
    follow("docs/extending.md", tmp_path)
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
