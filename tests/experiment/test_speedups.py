"""What makes a command fast changes no result: skipped rounds, and what a GPU does otherwise."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage
from speed.gpu import launches

from arcbase.envs import make, make_task_env
from arcbase.envs.arc.boards import RowLayout
from arcbase.envs.arc_task import images, operations
from arcbase.envs.arc_task.operations import objects
from arcbase.envs.arc_task.scene import Scene
from arcbase.envs.rows import update_if
from arcbase.experiment import load_config
from arcbase.experiment.launch.prepare import prepare


@pytest.mark.slow
def test_skipping_the_rounds_of_a_loop_gives_what_playing_them_does():
    setup = prepare(load_config(["env.scenario.name=Mini-dev", "env.max_episode_steps=61"]))
    params = jax.jit(setup.parts.agent.init_params)(jax.random.key(0))
    params["params"]["kind"]["bias"] = jnp.array([9.0, 0, 0, 0])  # It edits and never submits.

    def ends(record):
        batches = [batch[:3] for batch in setup.evaluator.play(params, 0, record)]
        index, *rest = jax.tree.map(lambda *x: np.concatenate(x), *batches)
        return jax.tree.map(lambda x: x[np.argsort(index)], rest)

    played, skipped = ends(True), ends(False)
    assert played[0]["was_truncated"].all() and len({*played[0]["episode_return"]}) > 5
    jax.tree.map(lambda *two: np.testing.assert_allclose(*two, atol=1e-5), played, skipped)


def test_a_large_batch_is_reset_in_a_few_parts_and_only_where_needed():
    needed, calls = np.arange(1024) % 5 == 0, []

    def double(x):
        jax.debug.callback(lambda _: calls.append(1), x)
        return 2 * x

    result = jax.vmap(lambda *two: update_if(two[0], double, two[1]))(needed, jnp.arange(1024))
    np.testing.assert_array_equal(result, np.arange(1024) * (1 + needed))
    assert len(calls) == 256


@pytest.mark.slow
def test_the_branches_for_a_gpu_give_the_cpus_results(monkeypatch):
    def results():
        tasks, table = make_task_env("Mini-easy", operations=["select", "paint"], canvas=5)
        scenes = jax.jit(tasks.reset)(jax.random.key(0), table)[0].scenes
        edited = jax.jit(jax.vmap(lambda action: tasks.operations.apply(scenes, action)))
        return edited(jnp.arange(32)), jax.jit(jax.vmap(make("Generated-level1")[0].generate))(
            seeds
        )

    seeds = jnp.arange(8)
    on_cpu = results()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    operations._apply.clear_cache()
    jax.tree.map(np.testing.assert_array_equal, results(), on_cpu)
    operations._apply.clear_cache()


@pytest.mark.parametrize("n", [6, 16, 17, 30])
def test_a_gpus_flood_fills_the_connected_cells(n, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    layout, chances = RowLayout(n), np.random.default_rng(n).random((2, 64, n, n))
    seeds, regions = chances[0] < 2 / n**2, chances[1] < np.linspace(0.5, 1, 64)[:, None, None]
    wanted = [
        ndimage.binary_propagation(s & r, mask=r) for s, r in zip(seeds, regions, strict=True)
    ]
    found = jax.jit(jax.vmap(layout.flood))(layout.pack(seeds), layout.pack(regions))
    assert np.any(wanted) and np.array_equal(found, layout.pack(np.array(wanted)))


@pytest.mark.parametrize("patches", [False, True])
def test_a_gpu_finds_the_same_regions(patches, monkeypatch):
    rng = np.random.default_rng(0)
    layers = rng.integers(2, size=(32, 30, 30), dtype=np.int8) * np.arange(32)[:, None, None] % 2
    layers[rng.random(layers.shape) > np.linspace(0, 1, 32)[:, None, None]] = -1

    def regions():
        def of(layer):
            return objects._regions(Scene(None, images.pack(layer), None, None), patches)

        return jax.jit(jax.vmap(of))(np.int8(layers))

    on_cpu = regions()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert on_cpu.area.max() > 500
    jax.tree.map(np.testing.assert_array_equal, regions(), on_cpu)


def test_launches_are_multiplied_by_the_lengths_of_their_loops():
    def program(x):
        return jax.lax.scan(lambda x, _: (jnp.sort(x), None), x, None, 100)[0]

    assert 100 <= launches(jax.jit(program).lower(jnp.ones(4)).compile().as_text()) <= 500
