"""Runs on env=arc_task, and `evaluation.samples`."""

import json

import jax
import numpy as np
import pytest
from playwright.sync_api import expect
from running import QUIET, assert_same_run, train
from tiny import write_tasks

from arcbase.agents.heads import action_scorer
from arcbase.envs import InputError
from arcbase.experiment import api, load_config
from arcbase.experiment.commands import inspect, replay
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.trainer import start

FEW = "env=arc_task", "env.operations=[select,paint]", "env.canvas=5", "env.max_episode_steps=5"
FEW += "arch.num_evaluation=1", "network.width=16", *QUIET


def task(colours, seed=0):
    grids = np.random.default_rng(seed).integers(4, size=(4, 3, 4))
    outputs = np.vectorize(lambda x: colours.get(x, x))(grids)
    pairs = [
        {"input": a.tolist(), "output": b.tolist()} for a, b in zip(grids, outputs, strict=True)
    ]
    return {"train": pairs[:3], "test": pairs[3:]}


TASKS = {"one": task({1: 7}), "two": task({2: 5}, 1)}


def on(tasks, folder):
    path = write_tasks(folder / "tasks", tasks)
    return f"evaluation.scenario={{name:Custom,path:{path}}}", f"run_dir={folder}/run"


def answers(folder):
    return json.loads((folder / "run/submission.json").read_text())


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_ppo_answers_new_tasks_and_noise_for_their_test_outputs_changes_nothing(tmp_path, capsys):
    settings = *FEW, "arch.total_timesteps=4e4", "evaluation.samples=8"
    settings += "env.training.random_programs=1", "agent.learning_rate=1e-2"
    tasks = TASKS | {"two": task({1: 5}, 1)}  # So short a run learns some colours before others.
    summary = train(*settings, *on(tasks, tmp_path / "true"))
    assert (summary["test_accuracy"], summary["test_oracle"], summary["tasks_seen"]) == (1, 1, [])
    assert summary["programs"]["one"] == {"actions": ["select blue", "paint orange"], "fits": True}
    assert "one: select blue, paint orange" in (shown := capsys.readouterr().out)
    assert "30 hand-made operations" in shown
    assert "hidden (hand-made operations)" in str(api.report(tmp_path / "true/run"))

    noisy = {k: t | {"test": [t["test"][0] | {"output": [[9] * 20]}]} for k, t in tasks.items()}
    other = train(*settings, *on(noisy, tmp_path / "noisy"))
    assert (other["test_oracle"], other["programs"]) == (0, summary["programs"])
    assert_same_run(tmp_path / "true/run", tmp_path / "noisy/run")
    assert answers(tmp_path / "true") == answers(tmp_path / "noisy")

    replay.main([str(tmp_path / "noisy/run"), "--task=one", "--failed"])
    assert [path.name for path in (tmp_path / "noisy/run/replays").iterdir()] == ["seed0_1_one.png"]
    replay.main([str(tmp_path / "true/run"), "--failed"])
    assert "None of these" in capsys.readouterr().out
    longer = train(*settings, "arch.total_timesteps=4.1e4", *on(tasks, tmp_path / "true"))
    assert longer["step"] > summary["step"]
    policy, new = api.load_run(tmp_path / "true/run"), task({1: 7}, 2)
    assert policy.solve(new)[0][0].tolist() == new["test"][0]["output"]
    ((first, second),) = policy.solve(task({0: 4, 1: 2, 2: 1, 3: 8}))  # It has too few steps.
    assert not np.array_equal(first, second)


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent", ["beam agent.beam_width=512 agent.value_weight=100", "search agent.beam_width=64"]
)
def test_a_beam_that_is_wide_enough_finds_the_shortest_programs_untrained(agent, tmp_path):
    settings = *f"agent={agent}".split(), "evaluation.samples=1"
    summary = train(*FEW, *settings, *on(TASKS | {"two": task({2: 5, 3: 8}, 1)}, tmp_path))
    assert (summary["test_accuracy"], summary["edits"]) == (1, 3)
    assert [len(program["actions"]) for program in summary["programs"].values()] == [2, 4]


@pytest.mark.slow
def test_both_pages_show_a_programs_words_and_all_the_grids_at_each_step(tmp_path, browse):
    settings = "agent=search", "agent.beam_width=64"
    train(*FEW, *settings, *on(TASKS | {"two": task({1: 2, 2: 1, 3: 8, 0: 4}, 1)}, tmp_path))
    page = browse(tmp_path / "run/gallery.html")
    expect(page.locator("#about")).to_contain_text("hand-made operations: 50.0% right")
    page.get_by_text("Program: select blue, paint orange").click()
    expect(page.locator("h3")).to_have_text(["The start", "1. select blue", "2. paint orange"])
    expect(page.locator("details .pair")).to_have_count(3 * 4)

    inspect.main([str(tmp_path / "run")])
    page = browse(tmp_path / "run/inspect.html", "#pair=1&step=1")
    expect(page.locator("#program [aria-current]")).to_have_text("paint orange")
    page.select_option("#outcome", "wrong")
    expect(page.locator("#heading")).to_have_text("two: wrong")
    page.locator("#pairs").press("End")
    expect(page.locator("#grids .pair")).to_have_count(4)
    expect(page.locator("#grids")).to_contain_text("wrong cell")


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["dqn", "pqn", "grpo", "ppo_rnn", "alphazero", "random"])
def test_the_other_agents_trace_an_update(agent):
    reads = "network.reads=[fit,grids]"
    parts = prepare(load_config([*FEW, f"agent={agent}", reads])).parts
    state = jax.eval_shape(start.__wrapped__, parts, np.zeros(1, np.uint32), None)
    assert ("loss" in state.totals.diagnostics) == (agent != "random")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_shipped_policy_answers_a_users_task(tmp_path):
    mirrored = task({}, 3)
    for pair in mirrored["train"] + mirrored["test"]:
        pair["output"] = [row + row[::-1] for row in pair["input"]]
    tasks = TASKS | {"unfold": mirrored}
    settings = "experiment=task_policy", "evaluation.samples=1", "env.canvas=8", *QUIET
    summary = train(*settings, *on(tasks, tmp_path))
    assert (summary["test_accuracy"], summary["tasks_seen"]) == (1, [])
    assert summary["programs"]["unfold"]["actions"] == ["unfold right"]


def test_the_shipped_weights_are_small_and_what_they_learned_from_counts_as_seen():
    assert len(action_scorer.WEIGHTS.read_bytes()) <= 1e6
    learned = prepare(load_config(["experiment=task_policy"])).learned_tasks()
    assert len(learned) == 400 + 75
    assert not prepare(load_config(["env=arc_task", "agent=frozen"])).learned_tasks()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("network=action_scorer", "needs env=arc_task"),
        ("env=arc_task env.operations=[paint] env.fit=false", "network.reads"),
        ("env=arc_task env.operations=[paint] network=mlp", "any size"),
        ("experiment=task_policy env.operations=[paint]", "shipped weights"),
        ("experiment=task_policy network.width=8", "shipped weights"),
        ("agent=beam", "discrete"),
        ("agent=grpo agent.group_size=3", "groups of"),
    ],
)
def test_settings_that_cannot_work_are_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        prepare(load_config(overrides.split()))


@pytest.mark.slow
def test_where_nothing_can_choose_the_attempts_are_the_two_commonest_samples(tmp_path):
    """An episode submits the black cell or paints it blue, so the red answer is never had."""
    pairs = [{"input": [[0]], "output": [[colour]]} for colour in (5, 0, 1, 2)]
    path = write_tasks(tmp_path / "tasks", {"a": {"train": pairs[:1], "test": pairs[1:]}})
    settings = "agent=random", "env.action.operations=[fill_1,submit]", "env.max_episode_steps=1"
    settings += (
        "env.observation_wrappers.answer_grid=false",
        "env.canvas=1",
        "evaluation.samples=24",
    )
    settings += "env.scenario.name=Custom", f"env.scenario.path={path}", "arch.total_timesteps=1"
    train(*settings, *QUIET, f"run_dir={tmp_path}/run")
    summary = RunFolder(tmp_path / "run").summary()
    assert summary["test_accuracy_2"] == summary["test_oracle"] == pytest.approx(2 / 3)
    by_count = {k: x["test_accuracy_2"] for k, x in summary["by_samples"]["0"].items()}
    assert [*by_count] == ["1", "2", "4", "8", "16", "24"] and by_count["1"] < by_count["24"]
    assert all(sorted(two.values()) == [[[0]], [[1]]] for two in answers(tmp_path)["a"])
