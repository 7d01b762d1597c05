"""Test pairs: who may see them, how they are scored, and who can solve them."""

import json
import shutil

import numpy as np
import pytest
from running import QUIET, assert_same_run, exhaustive_with, metric_lines, train

from arcbase.envs import InputError
from arcbase.experiment.commands import evaluate
from arcbase.experiment.launch.run import run
from arcbase.experiment.storage.run_folder import RunFolder

pytestmark = pytest.mark.slow

FEW = ["env.scenario.tasks=[mirror,half]", "env.test_canvas=5"]
PRESETS = {
    "heldout": ["arch.total_timesteps=4"],
    "heldout_imitation": ["arch.num_evaluation=2", "env.test_canvas=5"],
    "heldout_search": [],
    "heldout_ppo": ["arch.total_timesteps=1.2e4", *FEW],
    "heldout_pqn": ["arch.total_timesteps=1.6e4", *FEW],
    "in_context": FEW,
    "heldout_with_policy": ["arch.total_timesteps=1", "agent.networks=[]", "agent.policy_steps=1"],
}
PRESETS["heldout_with_policy"] += ["env.scenario.tasks=[mirror]", "agent.policy_weight=1e6"]
PRESETS["heldout_with_policy"] += ["env.test_canvas=4", "env.context_pairs=4"]


def make_tasks():
    rng = np.random.default_rng(0)

    def task(rule, shape, num_tests=1):
        grids = rng.integers(1, 6, (4 + num_tests, *shape))
        pairs = [{"input": grid.tolist(), "output": rule(grid).tolist()} for grid in grids]
        return {"train": pairs[:4], "test": pairs[4:]}

    tasks = {
        "mirror": task(np.fliplr, (3, 4)),
        "double": task(lambda grid: grid.repeat(2, 0).repeat(2, 1), (2, 2)),
        "faulty": task(np.flipud, (4, 3)),
        "half": task(np.fliplr, (3, 4), num_tests=2),
        "unknown": task(np.flipud, (4, 3)),
        "seen": task(np.flipud, (3, 3)),
    }
    tasks["faulty"]["train"][1]["output"][2][1] = 9
    tasks["half"]["test"][1]["output"] = [[1] * 7] * 7
    del tasks["unknown"]["test"][0]["output"]
    tasks["seen"]["test"] = tasks["faulty"]["train"][:1]
    return tasks


def saved(tasks, folder):
    folder.mkdir(parents=True)
    for name, task in tasks.items():
        (folder / f"{name}.json").write_text(json.dumps(task))
    return ["env.scenario.name=Custom", f"env.scenario.path={folder}", *QUIET]


@pytest.fixture(scope="module")
def custom(tmp_path_factory):
    return saved(make_tasks(), tmp_path_factory.mktemp("custom") / "tasks")


@pytest.fixture(scope="module")
def trained(custom, tmp_path_factory):
    def folder_of(preset):
        folder = tmp_path_factory.getbasetemp() / preset
        train(f"experiment={preset}", *PRESETS[preset], *custom, f"run_dir={folder}")
        return folder

    return folder_of


def lines(file):
    return file.read_text().splitlines()


def scores(folder):
    return {task: s["test_accuracy"] for task, s in RunFolder(folder).summary()["per_task"].items()}


@pytest.mark.parametrize("preset", exhaustive_with(PRESETS, "pqn", "ppo", "with_policy"))
def test_noise_for_test_outputs_changes_no_parameter_and_no_answer(preset, trained, tmp_path):
    """test_in_context.py does the same for test-time training."""
    rng, tasks = np.random.default_rng(1), make_tasks()
    for task in tasks.values():
        noise = (rng.integers(10, size=rng.integers(1, 31, 2)).tolist() for _ in task["test"])
        task["test"] = [pair | {"output": next(noise)} for pair in task["test"]]
    noisy = tmp_path / "run"
    settings = *PRESETS[preset], *saved(tasks, tmp_path / "tasks"), f"run_dir={noisy}"
    assert train(f"experiment={preset}", *settings)["test_accuracy_2"] == 0

    clean = trained(preset)
    assert scores(clean)["mirror"] == 1
    assert metric_lines(noisy) == metric_lines(clean)
    if (clean / "checkpoints").exists():
        assert_same_run(noisy, clean)
    assert sorted(lines(noisy / "answers.jsonl")) == sorted(lines(clean / "answers.jsonl"))
    assert (noisy / "submission.json").read_bytes() == (clean / "submission.json").read_bytes()


def test_the_vote_resizes_survives_a_faulty_demonstration_and_counts_as_the_arc_prize(trained):
    summary = RunFolder(trained("heldout")).summary()
    wanted = {"mirror": 1, "double": 1, "faulty": 1, "half": 0.5, "unknown": None, "seen": 1}
    assert scores(trained("heldout")) == wanted
    assert summary["test_accuracy"] == summary["test_accuracy_2"] == (1 + 1 + 1 + 0.5 + 1) / 5
    assert summary["test_pairs"] == {
        "total": 7,
        "scored": 6,
        "without_output": ["unknown"],
        "contaminated": [],  # No task sees another's demonstrations.
        "too_large": [],
    }


def test_the_submission_has_two_attempts_for_every_test_input(trained):
    submission, tasks = (
        json.loads((trained("heldout") / "submission.json").read_text()),
        make_tasks(),
    )
    assert {name: len(tests) for name, tests in submission.items()} == {
        name: len(task["test"]) for name, task in tasks.items()
    }
    assert all([*two] == ["attempt_1", "attempt_2"] for each in submission.values() for two in each)
    assert submission["unknown"][0]["attempt_1"] == tasks["unknown"]["test"][0]["input"][::-1]


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore:Of Kaggle's files")
def test_kaggles_folder_gets_a_submission_at_full_size(tmp_path):
    rng, folder = np.random.default_rng(0), tmp_path / "kaggle"

    def task(side):  # The output is the drawing, cut out.
        outputs = [rng.integers(1, 10, rng.integers(2, 9, 2)) for _ in range(4)]
        inputs = [
            np.pad(x, [(n, side - n - own) for own in x.shape]) for n, x in enumerate(outputs)
        ]
        pairs = [
            {"input": a.tolist(), "output": b.tolist()}
            for a, b in zip(inputs, outputs, strict=True)
        ]
        return {"train": pairs[:3], "test": [{"input": pairs[3]["input"]}]}, pairs[3]["output"]

    (known, known_output), (hidden, hidden_output) = task(30), task(24)
    files = {
        "arc-agi_evaluation_challenges": {"known": known},
        "arc-agi_evaluation_solutions": {"known": [known_output]},
        "arc-agi_test_challenges": {"copy": known, "hidden": hidden},
        "sample_submission": {"hidden": [{"attempt_1": [[0]], "attempt_2": [[0]]}]},
    }
    summary = train("experiment=heldout", *saved(files, folder), f"run_dir={tmp_path / 'run'}")
    assert summary["test_pairs"]["without_output"] == ["copy", "hidden"]
    submission = json.loads((tmp_path / "run/submission.json").read_text())
    firsts = {name: [two["attempt_1"] for two in tests] for name, tests in submission.items()}
    assert firsts == {"copy": [known_output], "hidden": [hidden_output]}


def test_evaluate_repeats_the_scores_and_the_answers(trained, tmp_path):
    folder = trained("heldout")
    evaluate.main([str(folder), f"--answers={tmp_path}", f"--json={tmp_path}/scores.json"])
    again = json.loads((tmp_path / "scores.json").read_text())
    assert again.items() <= RunFolder(folder).summary().items()
    for name in ("submission.json", "gallery.html"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


def test_policies_per_task_resume_exactly(trained, tmp_path):
    whole = trained("heldout_imitation")
    cut = RunFolder(shutil.copytree(whole, tmp_path / "run"))
    shutil.rmtree(cut.path / "checkpoints" / "1200")
    cut.mark(finished=False)
    run(cut.config() | {"run_dir": str(cut.path)})
    assert_same_run(cut.path, whole)


@pytest.mark.exhaustive
def test_tasks_in_a_batch_learn_as_they_do_one_by_one(trained, custom, tmp_path):
    batched = "arch.tasks_at_once=4", "arch.num_evaluation=2", f"run_dir={tmp_path}"
    train("agent=imitation", *custom, *batched, "env.test_canvas=5")
    alone = trained("heldout_imitation")
    assert scores(tmp_path) == scores(alone)
    loss = metric_lines(alone)[0]["train/loss"]
    assert metric_lines(tmp_path)[0]["train/loss"] == pytest.approx(loss, rel=0.05)


def test_imitation_warm_starts_ppo(trained, custom, tmp_path):
    source = trained("heldout_imitation")
    still = "arch.total_timesteps=1", "agent.learning_rate=1e-12", f"init_from={source}"
    train("experiment=heldout_ppo", *custom, *still, "env.test_canvas=5", f"run_dir={tmp_path}")
    assert scores(tmp_path) == scores(source)
    assert scores(source)["double"] == 1


@pytest.mark.exhaustive
def test_a_vector_per_task_tells_tasks_with_the_same_inputs_apart(tmp_path):
    tasks = make_tasks()
    upended = {
        part: [{"input": pair["input"], "output": pair["input"][::-1]} for pair in pairs]
        for part, pairs in tasks["mirror"].items()
    }
    settings = saved({"mirror": tasks["mirror"], "upend": upended}, tmp_path / "tasks")
    settings += ["experiment=heldout_vectors", "arch.total_timesteps=5e3", "env.test_canvas=5"]
    assert train(*settings, f"run_dir={tmp_path / 'run'}")["test_accuracy"] == 1
    with pytest.raises(InputError, match="knows the training tasks only"):
        train(*settings, "evaluation.scenario=Mini-easy")
