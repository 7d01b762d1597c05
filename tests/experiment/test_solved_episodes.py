"""Keeping a data set's solved episodes, and cloning them on whole tasks."""

from dataclasses import replace

import pytest
from running import QUIET, train
from test_datasets import A, B, played
from test_fine_tuning import TASKS
from tiny import pair, write_tasks

from arcbase.envs import InputError
from arcbase.envs.datasets.minari_store import export, imported
from arcbase.experiment import load_config, read_dataset, with_observations, write_dataset
from arcbase.experiment.commands import dataset, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


def marked(*solved):
    data = played((A, 0), (A, 1), (B, 0))
    return replace(data, episodes=[x._replace(solved=y) for x, y in zip(data.episodes, solved)])  # noqa: B905


def test_joining_keeps_the_solved_episodes_and_so_does_minari(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    export(data := marked(0, 1, 1), with_observations(data), "marked-v0")
    write_dataset(tmp_path / "all.npz", imported("marked-v0"))
    dataset.main(["join", f"{tmp_path}/solved.npz", f"{tmp_path}/all.npz", "--solved"])
    kept = read_dataset(tmp_path / "solved.npz").episodes
    assert [(each.task.name, each.pair) for each in kept] == [("a", 1), ("b", 0)]


@pytest.mark.parametrize(
    ("solved", "message"), [((0, 0), "No episode is solved."), ((1, -1), "does not say which")]
)
def test_no_solved_episode_or_an_unmarked_one_is_refused(solved, message, tmp_path, capsys):
    write_dataset(tmp_path / "all.npz", marked(*solved))
    with pytest.raises(SystemExit, match="2"):
        dataset.main(["join", f"{tmp_path}/solved.npz", f"{tmp_path}/all.npz", "--solved"])
    assert message in capsys.readouterr().err


RULES = {"name": "arc_rules", "features": ["all", "-lines"], "candidates": 16, "scenario": "Other"}


def env_of_clone(data, folder, *overrides):
    write_dataset(folder / "data.npz", data)
    return load_config(["agent=bc", f"agent.dataset={folder}/data.npz", *overrides])["env"]


def test_a_clone_takes_the_recorded_settings_that_its_command_does_not_name(tmp_path):
    data = replace(marked(1), settings=None, env=RULES)
    env = env_of_clone(data, tmp_path)
    assert env == load_config(["env=arc_rules"])["env"] | RULES | {"scenario": env["scenario"]}
    assert env["scenario"]["name"] == "Mini-dev"
    env = env_of_clone(data, tmp_path, "env=arc_rules", "env.candidates=8")
    assert (env["candidates"], env["features"]) == (8, RULES["features"])
    assert env_of_clone(data, tmp_path, "env=arc_task") == load_config(["env=arc_task"])["env"]
    with pytest.raises(InputError, match="not plain values"):
        env_of_clone(replace(data, env=RULES | {"views": "${arch.seed}"}), tmp_path)


def test_a_clone_on_one_pair_takes_the_recorded_action_mode(tmp_path):
    assert env_of_clone(marked(1), tmp_path, "env=boxes")["action"]["mode"] == "point"


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("env", "teacher"),
    [
        ("env=arc_task env.operations=[select,paint]", "agent=blind agent.beam_width=16"),
        ("env=arc_rules", "experiment=rules_policy"),
    ],
)
def test_a_clone_of_the_programs_that_were_found_answers(env, teacher, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hard = {"hard": {"train": [pair([[1, 1]], [[2, 3, 4]]), pair([[1, 1]], [[5]])]}}
    shared = "env.scenario.name=Custom", "env.scenario.path=tasks", "arch.num_evaluation=1", *QUIET
    write_tasks(tmp_path / "tasks", TASKS | hard)
    train(*env.split(), *teacher.split(), *shared, "run_dir=teacher")
    evaluate.main(["teacher", "--dataset", "all.npz"])
    dataset.main(["join", "solved.npz", "all.npz", "--solved"])
    assert [len(read_dataset(f"{name}.npz").episodes) for name in ("all", "solved")] == [3, 2]
    sizes = "arch.total_num_envs=8", "agent.num_minibatches=1", "arch.total_timesteps=6400"
    clone = "agent=bc", "agent.dataset=solved.npz", "evaluation.samples=1", *sizes, *shared
    assert train(*clone)["test_accuracy"] == 1
