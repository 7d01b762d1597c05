"""The manual's code runs, its links lead somewhere, and its tables show the committed numbers."""

import re
import runpy
import sys
import traceback
from importlib import import_module
from pathlib import Path

import jax
import nbclient
import nbformat
import numpy as np
import pytest
import tables
from running import QUIET, ROOT, blocks, follow, saved_arrays, write_files_of

from arcbase import agents, envs, experiment
from arcbase.agents.ppo import PPO
from arcbase.experiment import api
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.update import first_carry, update

KEY = jax.random.key(0)
PAGES = [*tables.PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_random_agent_of_the_api_page_runs():
    names = {}
    exec("\n".join(blocks("docs/api.md", "python")), names)
    assert len(names["returns"]) >= 1
    assert names["batch"].last().any(1).all()


def test_the_example_of_an_operation_on_whole_tasks_runs(tmp_path, monkeypatch):
    (tmp_path / "diagonals.py").write_text(blocks("docs/arc-task.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    env, params = envs.make_task_env("Mini-easy", operations=["diagonals.keep_diagonal"])
    state = jax.jit(lambda: env.step(env.reset(KEY, params)[0], 2, params))()[1]
    layer = state.observation["grids"][..., 1]
    assert (layer >= 0).any() and (layer[:, ~np.eye(env.canvas, dtype=bool)] < 0).all()


def test_the_gymnasium_example_runs():
    names = {}
    exec("\n".join(blocks("docs/other-environments.md", "python")), names)
    assert 0 < names["info"]["approximation_ratio"] <= 1


@pytest.mark.slow
def test_the_tutorials_environment_is_learned_from_outside_the_checkout(tmp_path):
    follow("docs/new-environment.md", tmp_path)
    scores = RunFolder(tmp_path / "slippery").summary()["per_task"]
    assert scores["dry"]["episode_return"] == pytest.approx(0.7)
    assert scores["icy"]["episode_length"] > 4


@pytest.mark.slow
def test_networks_scenarios_rewards_operations_and_samplers_come_from_outside_the_checkout(
    tmp_path,
):
    follow("docs/extending.md", tmp_path)
    folder = RunFolder(tmp_path / "mine")
    assert list(folder.summary()["per_task"]) == ["swap"]
    assert saved_arrays(folder.path)["sampler"].max() < 1
    assert folder.metrics()[0]["train/episode_return"] < -2  # The default reward is never this low.
    assert saved_arrays(folder.path)["agent.params.params.torso.Dense_0.bias"].shape == (1, 16)
    summary = RunFolder(tmp_path / "inverted").summary()
    assert (summary["step"], summary["edits"], summary["test_accuracy"]) == (70_656, 1, 1)
    assert len(list(tmp_path.glob("inverted/replays/*test_pair_1.png"))) == 1


@pytest.mark.slow
def test_the_tutorial_runs_with_public_names(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    check = "assert attempts[0][0].tolist() == [[0, 0, 2], [0, 4, 4], [9, 0, 0]]\n"
    check += "assert comparison.frame()['Method'].tolist() == ['PPO', 'Mirror script']\n"
    check += "assert summary['test_accuracy'] > 0"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) >= 4


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.parent.name)
def test_tables_are_those_of_the_committed_numbers(page):
    text = page.read_text()
    assert "<!-- table" in text
    assert tables.rebuilt(text) == text, "Run: pixi run python benchmarks/tables.py"


def test_links_lead_to_files_and_headings():
    def leads(page, file, heading):
        if not (target := page.parent / file if file else page).exists() or not heading:
            return target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
        return heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]

    pattern = r"\]\(([\w./-]*)#?([\w-]*)\)"
    links = [(page, *link) for page in PAGES for link in re.findall(pattern, page.read_text())]
    assert links
    assert [link for link in links if not leads(*link)] == []


@pytest.mark.slow
def test_three_kinds_of_agent_are_added_from_outside_the_checkout(tmp_path, monkeypatch):
    follow("docs/new-agent.md", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    a2c, memory, predictor = (RunFolder(tmp_path / name) for name in ("a2c", "memory", "predictor"))
    assert a2c.summary()["episode_return"] == pytest.approx(0.7)  # the best there is
    assert memory.summary()["success_rate"] == 1
    losses = [row["train/reward_loss"] for row in predictor.metrics()]
    assert losses[-1] < losses[0] / 2

    # What the recurrent agent gives at the junction is what it remembers of the cue.
    policy, turns = api.load_run(memory.path), []
    for cue in range(2):
        (state, timestep), hidden = policy.env.reset(KEY, policy.env_params, cue), None
        while not timestep.last():
            chances, value = policy.probabilities(timestep, hidden), policy.value(timestep, hidden)
            action, hidden = policy.act(timestep, hidden)
            assert action == chances.argmax() and np.isfinite(value)
            state, timestep = policy.env.step(state, action, policy.env_params)
        turns.append(int(action))
    assert turns[0] != turns[1]


@pytest.mark.slow
def test_the_agent_with_an_auxiliary_loss_gives_level_replay_its_advantages(tmp_path, monkeypatch):
    write_files_of("docs/new-agent.md", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    own = "agent._target_=predictor.Predictor", "+agent.reward_weight=1", "sampler=plr"
    parts = prepare(experiment.load_config(own)).parts
    carry = jax.eval_shape(lambda: first_carry(parts, KEY, parts.agent.init_params(KEY)))
    totals = jax.eval_shape(update, parts, KEY, carry, 0.0)[1]
    assert "reward_loss" in totals.diagnostics


@pytest.mark.slow
def test_the_code_map_names_the_files_between_the_command_and_ppos_loss(tmp_path, monkeypatch):
    stacks, loss = [], PPO.loss

    def noting(*given):
        stacks.append([Path(frame.filename).resolve() for frame in traceback.extract_stack()])
        return loss(*given)

    monkeypatch.setattr(PPO, "loss", noting)
    given = "env=corridor", "agent.rollout_steps=3", "arch.total_timesteps=1", f"run_dir={tmp_path}"
    monkeypatch.setattr(sys, "argv", ["", *given, *QUIET])
    runpy.run_path(str(ROOT / "run_experiment.py"), run_name="__main__")
    named = re.findall(r"^\d\. \[.*?\]\((.*?)\)", (ROOT / "docs/code.md").read_text(), re.M)
    ours = (path for path in stacks[-1] if path.is_relative_to(ROOT) and path.suffix == ".py")
    aside = {"tests", ".pixi", "jit.py"}  # That is the decorator round jax.jit.
    files = dict.fromkeys(path for path in ours if not aside & {*path.parts})
    assert [*files] == [(ROOT / "docs" / name).resolve() for name in named]
    assert len(named) <= 8


def test_the_api_page_lists_what_is_public_and_the_manual_imports_nothing_else():
    listed = {
        (module, name)
        for module, names in re.findall(
            r"^\| `(arcbase[\w.]*)` \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.M
        )
        for name in re.findall(r"`(\w+)", names)
    }
    assert all(hasattr(import_module(module), name) for module, name in listed)
    assert {
        (p.__name__, name) for p in (agents, envs, experiment, api) for name in p.__all__
    } <= listed
    code = "".join(text for page in PAGES for text in blocks(page, "python"))
    code += "\n".join(cell.source for cell in nbformat.read(ROOT / "docs/tutorial.ipynb", 4).cells)
    imports = re.findall(r"^from (arcbase[\w.]*) import (.*)", code, re.M)
    assert {(module, name) for module, names in imports for name in names.split(", ")} <= listed


@pytest.mark.slow
def test_a_wrapper_comes_from_outside_the_checkout(tmp_path, monkeypatch):
    follow("docs/wrappers.md", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    policy = api.load_run(tmp_path / "blind")
    submit = {"operation": 34, "row": 0, "column": 0}
    state, _ = jax.jit(policy.env.reset)(KEY, policy.env_params)
    _, timestep = jax.jit(policy.env.step)(state, submit, policy.env_params)
    assert timestep.observation.ravel().tolist() == [0, 3, 4, 1, -1, 1]


@pytest.mark.slow
def test_the_example_of_a_language_model_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("docs/notebooks.md", "python")[0], names := {})
    assert (names["summary"]["unread_actions"], names["summary"]["test_pairs"]["scored"]) == (0, 3)
    assert len((tmp_path / "copier/transcript.jsonl").read_text().splitlines()) == 6
