import json
import subprocess
import sys
from importlib import metadata

import jax
import numpy as np
import pytest
from reference import live
from tiny import BUNDLED_MINI_ARC

from arcbase.envs import InputError, available_task_ids, make, make_env
from arcbase.envs.tasks.files import task_hash
from arcbase.envs.tasks.scenarios import TUNED_ON, Scenario, largest_side, load_scenario
from arcbase.experiment.answering.contamination import fingerprint
from arcbase.experiment.launch.composition import load_config


def tasks_of(name):
    return load_scenario(Scenario(name=name))


def installed(package, path):
    return metadata.distribution(package).locate_file(f"{package}/{path}")


def files_in(folder):
    return {path.stem: json.loads(path.read_bytes()) for path in folder.rglob("*.json")}


def snapshot(name):
    splits = json.loads(installed("arckit", f"data/{name}.json").read_bytes())
    return splits["train"] | splits["eval"]


def plain(pairs):
    grids = (pair[side] for pair in pairs for side in ("input", "output"))
    return [[[int(cell or 0) for cell in row] for row in grid] for grid in grids]


def assert_equal_to_files(name, files, count, wanted_hash):
    tasks = tasks_of(name)
    assert (len(tasks), len(files), task_hash(tasks)) == (count, count, wanted_hash)
    for task in tasks:
        for split, pairs in (("train", task.demonstrations), ("test", task.tests)):
            assert [grid.tolist() for p in pairs for grid in p] == plain(files[task.name][split])
    sides = (max(grid.shape) for t in tasks for p in t.demonstrations + t.tests for grid in p)
    assert max(sides) <= largest_side(Scenario(name=name)) == (5 if "Mini" in name else 30)


def test_the_environment_shows_every_demonstration_as_it_is_and_holds_no_test_output():
    env, params = make("AGI1-dev", channels=["answer_grid"])
    assert all(pair.output is None for task in env.tasks for pair in task.tests)
    reset = jax.jit(jax.vmap(lambda i: env.reset(jax.random.key(0), params, i)[1].observation))
    seen = np.asarray(reset(np.arange(len(env.episode_names()))))
    shown = [live(pair[..., side]).tolist() for pair in seen for side in range(2)]
    assert shown == [g.tolist() for t in tasks_of("AGI1-dev") for p in t.demonstrations for g in p]


def test_the_test_pairs_that_mini_arcs_halves_share_are_those_that_a_run_names():
    dev = {fingerprint(p) for t in tasks_of("Mini-dev") for p in t.demonstrations + t.tests}
    shared = [t.name for t in tasks_of("Mini-untouched") if fingerprint(t.tests[0]) in dev]
    assert tuple(name.rpartition("_")[2] for name in shared) == TUNED_ON


def test_bundled_mini_arc():
    files = json.loads(BUNDLED_MINI_ARC.read_bytes())
    assert_equal_to_files("Mini", files, 149, "10a98527940cf117")


def test_arc_agi_1():
    assert_equal_to_files("AGI1-all", snapshot("arcagi_aa922be"), 800, "200a6f9f45edaa08")


def test_arc_agi_2():
    assert_equal_to_files("AGI2-all", snapshot("arcagi2_f3283f7"), 1120, "55d3ac0bc0ce225d")


def test_published_mini_arc(data):
    assert_equal_to_files("Mini-all", files_in(data / "MiniARC"), 149, "907608492f41b048")


def test_concept_arc(data):
    assert_equal_to_files("Concept-all", files_in(data / "ConceptARC"), 160, "b8680a2c2af53521")
    assert len(available_task_ids("Concept-Copy")) == 10
    assert available_task_ids("Concept-Copy10") == ["Copy10"]


def test_a_mini_arc_task_is_found_by_its_id_and_by_either_name(data, monkeypatch):
    published = available_task_ids()
    monkeypatch.delenv("ARCBASE_DATA")
    bundled = available_task_ids()
    assert sum(a != b for a, b in zip(published, bundled, strict=True)) == 15
    for new, old in zip(published, bundled, strict=True):
        for name in (new, old, old.rpartition("_")[2]):
            assert available_task_ids(f"Mini-{name}") == [old]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("Mini-easy", 3),
        ("Mini-single_easy", 1),
        ("AGI1-train", 400),
        ("AGI1-eval", 400),
        ("AGI1-entry", 33),
        ("AGI1-easy_train", 210),
        ("AGI1-hard_eval", 47),
        ("AGI1-d037b0a7", 1),
        ("AGI2-train", 1000),
        ("AGI2-eval", 120),
        ("AGI2-new", 233),
    ],
)
def test_scenario_sizes(name, count):
    assert len(tasks_of(name)) == count


def test_a_subset_keeps_ids_that_read_as_numbers():
    ids = ["00576224", "5117e062", "20818e16", "007bbfb7", "11852cab"]
    config = load_config(["env.scenario.name=AGI1", f"env.scenario.tasks=[{','.join(ids)}]"])
    assert [task.name for task in make_env(config)[0][0].unwrapped.tasks] == ids


def test_training_and_evaluation_share_a_canvas():
    config = load_config(["env.scenario.name=AGI1-single_easy", "evaluation.scenario=Mini-easy"])
    training, evaluation = (env.describe() for env, _ in make_env(config))
    assert (training["num_tasks"], evaluation["num_tasks"]) == (1, 3)
    assert training["canvas"] == evaluation["canvas"] == 5


def test_missing_concept_arc_gives_the_clone_command():
    with pytest.raises(InputError, match="git clone"):
        make("Concept-all")


@pytest.mark.slow
def test_importing_touches_no_device_and_loading_imports_no_game_engine():
    program = """
import sys, arcbase.envs, arcbase.experiment.commands.train
from jax._src.xla_bridge import backends_are_initialized
arcbase.envs.available_task_ids()
assert not backends_are_initialized() and not {"pygame", "arcle", "wandb"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
