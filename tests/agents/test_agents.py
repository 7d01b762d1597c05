from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from running import ROOT, exhaustive_with, metric_lines, short, train

from arcbase.agents import Transition
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.training import trainer
from arcbase.experiment.training.devices import make_mesh, placed

pytestmark = pytest.mark.slow

KEY = jax.random.key(0)
MODES = {"ppo": ["point", "bbox", "mask"], "dqn": ["point", "bbox"], "pqn": ["point", "bbox"]}
NETWORKS = [f"network={path.stem}" for path in sorted(ROOT.glob("configs/network/*.yaml"))]
NETWORKS.remove("network=cells")
NETWORKS.remove("network=action_scorer")  # test_whole_tasks.py trains it.
NETWORKS.remove("network=rule_scorer")  # So do the tests of env=arc_rules.
NETWORKS = [name + " env=painting" * ("painter" in name) for name in NETWORKS]
NETWORKS[NETWORKS.index("network=in_context")] += " env=in_context network.width=12 network.depth=1"
NETWORKS += ["experiment=yardstick", "network=mlp agent=pqn env.action.mode=bbox"]
SLOW_NETWORKS = "painter", "deep_cnn", "resnet", "residual", "yardstick"


def assert_all_moved(before, after):
    moved = jax.tree.map(lambda a, b: np.abs(a - b).max(), before, after)
    for path, distance in jax.tree.leaves_with_path(moved):
        # A bias that a softmax cancels has no gradient.
        assert distance > 0 or path[-1].key == "bias", path


def test_q_learning_with_boxes_changes_its_parameters_with_a_finite_loss():
    """PQN has the same head and loss, and test_workbench.py trains it with boxes."""
    parts = prepare(load_config(["agent=dqn", "env.action.mode=bbox"])).parts
    mesh = make_mesh(1, parts.agent.spec.num_envs)
    state = placed(mesh, trainer.start(parts, np.zeros(1, np.uint32), None))
    before = jax.tree.map(np.array, state.carry.agent.params)
    state, update, finite = trainer.train(parts, mesh, state, 0, 2, 2)
    assert (update, finite) == (2, True)
    assert np.isfinite(state.totals.diagnostics["loss"])
    assert_all_moved(before, jax.device_get(state.carry.agent.params))


@partial(jax.jit, static_argnums=(0, 2))
def first_steps(env, env_params, count):
    return jax.vmap(lambda key: env.reset(key, env_params)[1])(jax.random.split(KEY, count))


@pytest.mark.parametrize("overrides", exhaustive_with(NETWORKS, *SLOW_NETWORKS))
def test_every_architecture_changes_its_parameters_with_a_finite_loss(overrides):
    """On first steps with made-up rewards, which spares compiling an environment for each."""
    sizes = "arch.total_num_envs=16", "agent.rollout_steps=1", "agent.num_minibatches=2"
    setup = prepare(load_config([*overrides.split(), *sizes]))
    agent, first = setup.parts.agent, first_steps(setup.parts.env, setup.parts.env_params, 16)

    # Quick to compile; it also rounds differently from kernel to kernel, which `largest` must bear.
    @partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def update(key, seen):
        state = agent.init(agent.init_params(key))
        action, aux = agent.act(state.params, *seen, key, 0.0)
        reward = np.linspace(-0.1, 0.1, 16, dtype=np.float32)
        step = Transition(*seen, action, reward, 0 * reward, reward < 1, *seen, aux, None, reward)
        rollout = jax.tree.map(lambda x: jnp.asarray(x)[None], step)
        return state.params, *agent.learn(state, rollout, key, 0.0)

    before, state, metrics = jax.device_get(update(KEY, (first.observation, first.action_mask)))
    assert np.isfinite(metrics["loss"])
    assert_all_moved(before, state.params)


@pytest.mark.parametrize("mode", MODES["ppo"])
def test_the_random_agent_uses_every_operation_alike(mode):
    setup = prepare(load_config(["agent=random", f"env.action.mode={mode}"]))
    first = first_steps(setup.parts.env, setup.parts.env_params, 4096)
    action, _ = jax.jit(setup.parts.agent.act)({}, first.observation, first.action_mask, KEY, 0.0)
    shares = [*setup.parts.agent.spec.action_space.usage(jax.device_get(action)).values()]
    assert shares == pytest.approx([1 / 35] * 35, abs=0.012)


@pytest.fixture(scope="module")
def random_scores(tmp_path_factory):
    return train("agent=random", *short(tmp_path_factory.mktemp("random"), 2, 1))


@pytest.mark.parametrize("agent", exhaustive_with(MODES, "dqn", "pqn"))
@pytest.mark.usefixtures("optimised")
def test_each_learning_agent_beats_the_random_one(agent, random_scores, tmp_path):
    scores = train(f"agent={agent}", *short(tmp_path, 90, 1))
    assert scores["accuracy"] >= random_scores["accuracy"] + 0.5
    assert scores["episode_return"] >= random_scores["episode_return"] + 5
    (row,) = metric_lines(tmp_path)
    assert {"train/loss", "train/explained_variance", "train/operations/submit"} <= row.keys()
    assert agent != "ppo" or {"train/entropy", "train/approx_kl", "train/value_loss"} <= row.keys()
