"""What users wrote and stored with earlier releases. fixtures/*/make.py made the files."""

import json
import re
import shutil
from functools import reduce
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import yaml
from running import QUIET, ROOT, blocks, metric_lines, saved_arrays, train
from tiny import arcbase

from arcbase.envs import InputError
from arcbase.experiment import api, load_config, read_dataset, with_observations
from arcbase.experiment.commands import evaluate
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.resuming import kept_settings
from arcbase.experiment.launch.weights import initial_params
from arcbase.experiment.storage.run_folder import FORMAT_VERSION, RunFolder

FIXTURES = ROOT / "tests/fixtures"
OTHERS = "manual", "mini_ppo", "mini_dqn", "sweep", "outside_agent"
ANSWERING = "search", "vote", "vote_with_policy", "vote_with_programs"
ANSWERING += "task_policy", "task_planner", "task_search"
UPGRADES = (
    ("Metrics, Transition", "Metrics\nfrom arcbase.agents import Transition"),
    ("next_values", "next_state_values"),
    ("rollout.notes, self.spec.max_episode_steps", "rollout.aux"),
)
RUNS = [
    f"{path.parent.name}/{name}"
    for path in sorted(FIXTURES.glob("*/*.tar.xz"))
    if (name := path.name.removesuffix(".tar.xz")) not in OTHERS
]


def unpack(name, folder):
    shutil.unpack_archive(FIXTURES / f"{name}.tar.xz", folder, filter="data")
    return folder


def assert_scores(found, stored, names=None):
    for seed, tasks in stored["per_seed_and_task"].items():
        for task, scores in tasks.items():
            wanted = {name: scores[name] for name in names or scores}
            ours = {name: found["per_seed_and_task"][seed][task][name] for name in wanted}
            assert ours == pytest.approx(wanted, abs=1e-4), (seed, task)


def opened(name, folder, monkeypatch):
    """Its stored summary, which the report gives; today's scores; and its command."""
    monkeypatch.chdir(unpack(name, folder))
    monkeypatch.syspath_prepend(folder)
    for own in folder.glob("*.py"):  # A user's code takes the steps of CHANGELOG.md.
        own.write_text(reduce(lambda text, step: text.replace(*step), UPGRADES, own.read_text()))
    stored, command = RunFolder("finished").summary(), Path("command.txt").read_text().split()
    moved = [each for each in command if each.startswith("env.scenario.path")]
    evaluate.main(["finished", *moved, "--json=scores.json"])
    (row,) = api.report("finished", "episode_return").frame("scores").to_dict("records")
    assert row["Mean"] == pytest.approx(stored["episode_return"], abs=1e-3)
    if "experiment=heldout_context" in command:  # a preset that has gone
        command = moved
    return stored, json.loads(Path("scores.json").read_text()), [*command, *QUIET]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RUNS if name.split("/")[1] not in ANSWERING])
def test_a_stored_run_scores_as_it_did_and_resumes_and_is_reported(name, tmp_path, monkeypatch):
    stored, scores, command = opened(name, tmp_path, monkeypatch)
    sampled = {"test_accuracy_2"} | ({"test_accuracy"} if "plr" in name else set())
    names = next(iter(stored["per_task"].values())).keys() - sampled
    # On whole tasks the mask has changed, and with it the episodes that fail.
    assert_scores(scores, stored, {"accuracy", "test_accuracy"} if "task" in name else names)

    wanted = metric_lines(tmp_path / "finished")
    if name == "format_2/resumed":  # It goes back to its checkpoint of format 1.
        shutil.copytree("finished", "stopped", ignore=shutil.ignore_patterns("8192", "summary.*"))
    arcbase(*command, "run_dir=stopped")
    summary = RunFolder("stopped").summary()
    assert (summary["step"], summary["format_version"]) == (stored["step"], FORMAT_VERSION)
    # It goes on as the release did, up to rounding, which on some machines changes an action.
    for row, old in zip(metric_lines(tmp_path / "stopped"), wanted, strict=True):
        learned = {key: old[key] for key in ("step", "seed", "train/loss") if key in old}
        assert {key: row[key] for key in learned} == pytest.approx(learned, rel=0.2, abs=0.01)
    assert metric_lines(tmp_path / "stopped")[0] == wanted[0]
    assert {"seed", "totals.num_updates"} <= saved_arrays(tmp_path / "stopped").keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RUNS if name.split("/")[1] in ANSWERING])
def test_a_stored_solvers_run_keeps_its_scores_answers_again_and_goes_on(
    name, tmp_path, monkeypatch
):
    stored, scores, command = opened(name, tmp_path, monkeypatch)
    assert scores["test_accuracy_2"] >= stored["test_accuracy"]
    arcbase(*command, "run_dir=finished")
    assert RunFolder("finished").summary() == stored
    if not Path("stopped").exists():  # as a kill leaves it while it answers
        shutil.copytree("finished", "stopped", ignore=shutil.ignore_patterns("summary.*", "sub*"))
    arcbase(*command, "run_dir=stopped")
    summary = RunFolder("stopped").summary()
    assert (summary["format_version"], summary["per_task"]) == (FORMAT_VERSION, scores["per_task"])


def test_a_stored_outside_agent_is_reported_and_is_asked_only_for_what_is_missing(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(unpack("format_3/outside_agent", tmp_path))
    assert api.report("finished").frame("scores")["Mean"][0] == pytest.approx(1 / 3)
    asked, given = [], ["env.scenario.name=Custom", "env.scenario.path=tasks"]
    summary = api.score_agent(
        lambda x: asked.append(x) or x.input[:, ::-1], "mirror", "stopped", given
    )
    assert (summary["test_accuracy"], len(asked)) == (pytest.approx(1 / 3), 6 - 3)


@pytest.mark.slow
def test_a_stored_sweep_is_reported_and_its_command_skips_what_has_finished(sweep, tmp_path):
    unpack("format_2/sweep", tmp_path)
    runs = sorted(path.parent for path in tmp_path.glob("sweep/*/summary.json"))
    before = [RunFolder(path).summary() for path in runs]
    report = api.report("sweep")
    assert sorted(report.frame("scores")["Mean"]) == pytest.approx(
        sorted(each["episode_return"] for each in before), abs=1e-3
    )
    assert sum(note.startswith("Failed") for note in report.notes) == len(runs) == 2
    assert sweep(*Path("command.txt").read_text().split(), "run_dir=sweep") == 1
    assert [RunFolder(path).summary() for path in runs] == before


def test_a_stored_data_set_opens_and_its_actions_earn_what_they_did(tmp_path):
    dataset = read_dataset(unpack("format_2/dqn", tmp_path) / "episodes.npz")
    assert (len(dataset.episodes), [task.name for task in dataset.tasks]) == (96, ["mirror", "top"])
    episode = next(with_observations(dataset))
    first, last = episode.steps["observations"][0], episode.steps["next_observations"][-1]
    right = [(x[..., 0] == x[..., 1])[x[..., :2].max(-1) >= 0].mean() for x in (first, last)]
    rewards = episode.steps["rewards"]
    paid = right[1] - right[0] - 0.005 * len(rewards)
    paid += episode.terminated * np.where(right[1] == 1, 10, -1)
    assert rewards.sum() == pytest.approx(paid, abs=1e-4)


def test_the_heldout_preset_takes_up_a_stored_vote_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("format_1/vote", tmp_path))
    command = [*Path("command.txt").read_text().split(), "experiment=heldout", "run_dir=finished"]
    agent = kept_settings(load_config(command), command)["agent"]
    assert agent == RunFolder("finished").config()["agent"]


def test_a_run_with_an_older_default_keeps_it_and_another_setting_is_refused(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(unpack("format_1/random", tmp_path))
    config = yaml.safe_load(Path("finished/config.yaml").read_text())
    config["agent"]["rollout_steps"] = 32  # as if this had been the default
    Path("finished/config.yaml").write_text(yaml.safe_dump(config))
    folder = RunFolder("finished")
    folder.write_json("run.json", folder.record() | {"planned_updates": 8192 // (32 * 16)})
    command = *Path("command.txt").read_text().split(), "run_dir=finished"
    train(*command)
    assert "keeps its own: agent.rollout_steps=32" in capsys.readouterr().err
    for other in ("agent.rollout_steps=16", "reward=sparse", "agent=ppo"):
        with pytest.raises(InputError, match="holds a different experiment"):
            train(*command, other)


@pytest.mark.parametrize("release", ["format_2", "format_3"])
def test_what_a_releases_manual_imports_is_there_and_its_code_is_run(release, tmp_path):
    """test_docs.py runs today's blocks, so only those that have changed are run here."""
    pages = sorted(unpack(f"{release}/manual", tmp_path).glob("*.md"))
    code = {page.name: blocks(page, "python") for page in pages}
    imports = re.findall(r"^from arcbase.* import .*", "".join(chain(*code.values())), re.M)
    assert len(imports) > 10
    exec("\n".join(imports), {})
    for name, old in code.items():
        if old and not {*old} <= {*blocks(f"docs/{name}", "python")}:
            exec("\n".join(old), {})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mini_ppo", "mini_dqn"])
def test_a_stored_run_of_the_default_command_scores_as_it_did_and_is_extended(name, tmp_path):
    run = unpack(f"format_1/{name}", tmp_path / "run")
    stored = RunFolder(run).summary()
    evaluate.main([str(run), f"--json={tmp_path}/scores.json"])
    assert_scores(json.loads((tmp_path / "scores.json").read_text()), stored)
    arcbase(f"run_dir={run}", f"arch.total_timesteps={stored['step'] + 1}", *QUIET)
    (row,) = api.report(run, "accuracy").frame("scores").to_dict("records")
    assert RunFolder(run).summary()["step"] > stored["step"]
    assert row["Mean"] == pytest.approx(stored["accuracy"], abs=0.2)


def test_the_default_command_takes_the_network_of_a_run_that_it_starts_from(tmp_path):
    command = [f"init_from={unpack('format_1/mini_ppo', tmp_path)}"]
    config = load_config(command)
    setup = prepare(config | kept_settings(config, command))
    kernel = initial_params(setup, str(tmp_path))["params"]["torso"]["Dense_0"]["kernel"]
    assert (kernel == saved_arrays(tmp_path)["agent.params.params.torso.Dense_0.kernel"]).all()
