import jax
import numpy as np
import pytest
from running import ROOT, metric_lines, short, train

from arcbase.experiment import trainer
from arcbase.experiment.composition import load_config
from arcbase.experiment.setup import prepare

MODES = {"ppo": ["point", "bbox", "mask"], "dqn": ["point", "bbox"], "pqn": ["point", "bbox"]}
PAIRINGS = [f"agent={a} env.action.mode={mode}" for a in MODES for mode in MODES[a]]
NETWORKS = [f"network={path.stem}" for path in sorted(ROOT.glob("configs/network/*.yaml"))]
NETWORKS.remove("network=cells")
NETWORKS = [name + " env=painting" * ("painter" in name) for name in NETWORKS]


def two_updates(overrides):
    setup = prepare(load_config(overrides.split()))
    given = setup.env_params, setup.agent
    carry = trainer.start(setup.env, *given, np.zeros(1, np.uint32), None)
    before = jax.tree.map(np.array, carry.agent.params)
    mesh = trainer.make_mesh(1, setup.agent.spec.num_envs)
    carry, update, finite = trainer.train(setup.env, mesh, *given, carry, 0, 2, 2)
    assert (update, finite) == (2, True)
    return before, jax.device_get(carry)


@pytest.mark.parametrize(
    "overrides", [*PAIRINGS, *NETWORKS, "network=mlp agent=pqn env.action.mode=bbox"]
)
def test_parameters_change_and_losses_are_finite(overrides):
    before, carry = two_updates(f"{overrides} arch.total_num_envs=8")
    moved = jax.tree.map(lambda a, b: np.abs(a - b).max(), before, carry.agent.params)
    for path, distance in jax.tree.leaves_with_path(moved):
        # A bias that a softmax cancels has no gradient.
        assert distance > 0 or path[-1].key == "bias", path
    assert np.isfinite(carry.totals.diagnostics["loss"])


@pytest.mark.parametrize("mode", MODES["ppo"])
def test_the_random_agent_uses_every_operation_alike(mode):
    _, carry = two_updates(f"agent=random env.action.mode={mode}")
    shares = np.ravel([*carry.totals.diagnostics.values()]) / 2
    assert shares == pytest.approx(np.full(35, 1 / 35), abs=0.012)


@pytest.fixture(scope="module")
def random_scores(tmp_path_factory):
    return train("agent=random", *short(tmp_path_factory.mktemp("random"), 2, 1))


@pytest.mark.slow
@pytest.mark.parametrize("agent", MODES)
def test_each_learning_agent_beats_the_random_one(agent, random_scores, tmp_path):
    scores = train(f"agent={agent}", *short(tmp_path, 90, 1))
    assert scores["accuracy"] >= random_scores["accuracy"] + 0.5
    assert scores["episode_return"] >= random_scores["episode_return"] + 5
    (row,) = metric_lines(tmp_path)
    assert {"train/loss", "train/explained_variance", "train/operations/submit"} <= row.keys()
    assert agent != "ppo" or {"train/entropy", "train/approx_kl", "train/value_loss"} <= row.keys()
