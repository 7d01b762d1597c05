"""Trials, wrappers, mixtures, further sets, REINFORCE, and JaxARC's keys and experiment."""

import re
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import yaml
from running import QUIET, ROOT, contents, train
from tiny import TASKS, settings, write_tasks

from arcbase.agents.ppo import Sample
from arcbase.envs import InputError, Trials, Wrapper, make, make_env
from arcbase.envs.spaces import ArraySpace
from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment import api, load_config
from arcbase.experiment.commands import score
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.storage.run_folder import RunFolder

KEY = jax.random.key(0)


def test_a_trial_keeps_its_task_shows_the_last_step_and_scores_each_episode():
    env, params = make("Generated-hidden_colour", mode="point", max_episode_steps=2)
    env = Trials(env, 3)
    (state, timestep), step, steps = env.reset(KEY, params, 1), jax.jit(env.step), []
    assert timestep.observation.ravel().tolist() == [0, -1, -1, -1, -1, -1]
    assert timestep.observation.shape == env.observation_space(params).shape
    for operation in (1, 34, 3, 4, 2, 34):  # wrong, out of steps, and right
        state, timestep = step(state, {"operation": operation, "row": 0, "column": 0}, params)
        steps.append(timestep)
    assert [bool(each.last()) for each in steps] == [False] * 5 + [True]
    assert steps[1].observation.ravel().tolist() == [0, 3, 4, 1, 0, 1]
    metrics = steps[-1].extras["episode_metrics"]
    assert [metrics[f"accuracy_in_episode_{n}"] for n in (1, 2, 3)] == [0, 0, 1]
    returns = [metrics[f"return_in_episode_{n}"] for n in (1, 2, 3)]
    np.testing.assert_allclose(returns, [-1.01, -0.01, 10.99], atol=1e-5)
    again = env.import_state(env.export_state(state))
    jax.tree.map(np.testing.assert_array_equal, again, state)


@pytest.mark.parametrize("name", ["tmaze", "jumanji"])
def test_trials_go_round_other_environments(name):
    listed = "env.wrappers=[{_target_:arcbase.envs.Trials,episodes:2}]"
    (env, params), _ = make_env(load_config([f"env={name}", listed]))
    seen = jax.eval_shape(lambda: env.step(env.reset(KEY, params)[0], 0, params)[1].observation)
    assert jax.tree.map(np.shape, seen) == jax.tree.map(
        np.shape, env.observation_space(params).zeros()
    )


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_recurrent_ppo_finds_the_hidden_rule_within_a_trial(tmp_path):
    summary = train("experiment=trials", *QUIET, f"run_dir={tmp_path}")
    assert summary["accuracy_in_episode_4"] > summary["accuracy_in_episode_1"] + 0.3


@dataclass(frozen=True)
class Blind(Wrapper):
    size: int

    def observe(self, state, params):
        return jnp.zeros(self.size), self.env.observe(state, params)[1]

    def observation_space(self, params):
        return ArraySpace((self.size,), jnp.float32, 0, 1)


@pytest.mark.slow
def test_a_wrapped_arc_environment_keeps_its_test_scores_and_replays(tmp_path):
    listed = "env.wrappers=[{_target_:test_studies.Blind,size:2},arcbase.envs.FlatActions]"
    given = settings(tmp_path / "run", write_tasks(tmp_path / "tasks"))
    summary = train(*given, listed, "logger.pictures=true")
    assert (summary["test_accuracy"], (tmp_path / "run/replay.png").exists()) == (0.5, True)
    first = api.load_run(tmp_path / "run").episodes()[0]
    assert (first.operations, first.grids[-1, 0].tolist()) == (["submit"], [1, 2, -1])


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("env.wrappers=arcbase.envs.Trials", "is a list"),
        ("env.wrappers=[arcbase.envs.Trials]", "env.wrappers.0.episodes is missing"),
        ("env.wrappers=[json.loads]", "not a subclass of Wrapper"),
        ("experiment=heldout_search env.wrappers=[arcbase.envs.Wrapper]", "takes no env.wrappers"),
        ("env.scenario.name=Mixture", "sources in mix"),
        ("+env.scenario.mix={a:{name:Mini-dev}}", "the name Mixture"),
        ("env.scenario.name=Mixture +env.scenario.mix={a:{name:Generated-level1}}", "a count"),
        ("env.scenario.name=Mixture +env.scenario.mix={a:{name:Mini},b:{name:Mini}}", "second"),
        ("env=jaxarc/default", "Ours is env=arc"),
    ],
)
def test_what_cannot_work_is_refused(overrides, cause):
    with pytest.raises(InputError, match=cause):
        prepare(load_config(overrides.split()))


@pytest.mark.slow
def test_a_mixture_draws_its_sources_by_weight():
    mix = "{real:{name:Mini-easy,weight:3},made:{name:Generated-level1,count:40,canvas:7}}"
    parts = prepare(load_config(["env.scenario.name=Mixture", f"+env.scenario.mix={mix}"])).parts
    table, keys = parts.env_params.pairs, jax.random.split(KEY, 4000)
    drawn = table.task[jax.vmap(table.draw)(keys)]
    assert (parts.env.describe()["canvas"], len({*drawn.tolist()})) == (7, 43)
    assert (drawn < 3).mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.slow
def test_a_fixed_generated_set_has_larger_sizes():
    tasks = load_scenario(Scenario(name="Generated10-level1_instances"))
    assert (len(tasks), max(task.side for task in tasks)) == (500, 10)


@pytest.mark.slow
def test_saved_runs_are_scored_on_further_sets_with_no_training(tmp_path, capsys):
    own, runs = write_tasks(tmp_path / "tasks"), tmp_path / "runs"
    for seed in range(3):
        train(*settings(runs / str(seed), own), f"arch.seed={seed}")
    sets = {"only_a": {"a": TASKS["a"]}, "only_b": {"b": TASKS["b"]}, "both": TASKS}
    on = [f"{name}={write_tasks(tmp_path / name, tasks)}" for name, tasks in sets.items()]
    before = contents(runs)
    score.main([str(runs), "--on", *on])
    after = contents(runs)
    assert {path.name for path in after if after[path] != before.get(path)} == {"summary.json"}
    table = api.report(runs).frame("sets").set_index("Set")["Mean"]
    assert table.to_dict() == {"only_a": 1, "only_b": 0, "both": 0.5}

    score.main([str(runs / "2"), "--on", f"only_a={tmp_path}/only_b", f"late={own}"])
    found = api.report(runs)
    assert found.frame("sets").set_index("Set")["Mean"].to_dict() == {**table, "late": 0.5}
    assert any("other tasks than the rest: only_a" in note for note in found.notes)
    with pytest.raises(SystemExit):
        score.main([str(runs), "--on", "Mini-evl"])
    assert "Mini-evl" in capsys.readouterr().err
    assert RunFolder(runs / "0").summary()["sets"].keys() == sets.keys()


def test_reinforce_follows_the_gradient_of_log_probability_times_advantage():
    given = "env=corridor", "agent=reinforce", "agent.value_weight=0", "agent.entropy_weight=0"
    agent = prepare(load_config(given)).parts.agent
    assert (agent.epochs, agent.num_minibatches, agent.gae_lambda) == (1, 1, 1)
    observation = jax.random.normal(KEY, (3, *agent.spec.observation_space.shape))
    mask, action = np.stack([agent.spec.action_space.open_mask()] * 3), jnp.array([0, 1, 1])
    advantage = jnp.array([3.0, -2, 1])

    def log_prob(params):
        return agent.forward(params, observation, mask)[0].log_prob(action)

    @jax.jit
    def gradients():
        params = agent.init_params(KEY)
        batch = Sample(observation, mask, action, log_prob(params), advantage, advantage)
        wanted = jax.grad(lambda params: -(log_prob(params) * advantage).mean())(params)
        return jax.grad(lambda params: agent.loss(params, batch)[0])(params), wanted

    jax.tree.map(lambda *two: np.testing.assert_allclose(*two, atol=1e-6), *gradients())


def test_every_job_of_jaxarcs_experiment_has_its_settings(data):
    preset = yaml.safe_load((ROOT / "configs/experiment/jaxarc_paper.yaml").read_text())
    swept = {key: re.split(r",\s*", x) for key, x in preset["hydra"]["sweeper"]["params"].items()}
    assert [len(load_scenario(Scenario(name=x))) > 1 for x in swept["env.scenario.name"]] == [
        1
    ] * 22
    for agent in swept["agent"]:
        setup = prepare(load_config(["experiment=jaxarc_paper", f"agent={agent}"]))
        assert setup.parts.agent.spec.action_space.operations == (*range(10), 33, 34)
        assert setup.budget.final_step == pytest.approx(1e7, 1e-3)


def test_each_of_their_keys_is_answered_with_ours_as_the_page_has_it():
    rows = [*map(str.split, (ROOT / "configs/jaxarc_keys.txt").read_text().splitlines()[1:])]
    page, config = (ROOT / "docs/from-jaxarc.md").read_text(), load_config()
    for theirs, ours in rows:
        assert re.search(rf"^\|[^|]*`{theirs}`[^|]*\|[^|]*`{ours}\b", page, re.M), theirs
        section = config
        for name in ours.split("."):
            section = section[name]
    for theirs, ours in rows[:3] + rows[-2:]:
        with pytest.raises(InputError, match=f"Ours is {ours}:"):
            load_config([f"{theirs}=1"])


@pytest.mark.slow
def test_test_scores_have_a_curve_and_stay_out_of_the_metrics(tmp_path):
    tasks = write_tasks(tmp_path / "tasks")
    train(*settings(tmp_path / "run", tasks))
    assert api.report(tmp_path / "run").frame("curves")[["Steps", "Mean"]].values.tolist() == [
        [0, 0.5],
        [4, 0.5],
        [8, 0.5],
    ]
    assert "test_" not in (tmp_path / "run/metrics.jsonl").read_text()
    write_tasks(tasks, {"a": TASKS["a"] | {"test": [{"input": [[3, 4, 4]], "output": [[1]]}]}})
    train(*settings(tmp_path / "run", tasks))
    assert api.report(tmp_path / "run").frame("curves")[["Steps", "Mean"]].values.tolist() == [
        [8, 0]
    ]
