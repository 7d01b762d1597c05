"""What makes a command fast changes no result: kept programs, skipped rounds, a GPU's sizes."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from running import train
from scipy import ndimage
from speed.gpu import launches

from arcbase.envs import make, make_task_env
from arcbase.envs.arc.boards import RowLayout, layout_for
from arcbase.envs.arc_task import images, operations
from arcbase.envs.arc_task.operations import objects
from arcbase.envs.arc_task.scene import Scene
from arcbase.envs.rows import update_if
from arcbase.experiment import compiling, load_config
from arcbase.experiment.launch import sizes
from arcbase.experiment.launch.prepare import prepare


@dataclasses.dataclass(frozen=True)
class Mine:
    n: int


def test_a_program_is_traced_again_only_if_it_may_have_changed(tmp_path, monkeypatch):
    def traces(static, x=2.0):
        seen = []

        def times(layout, x):
            seen.append(layout)
            return {"product": getattr(layout, "n", 3) * x}

        with compiling.keeping_programs():
            result = compiling.jit(static="layout")(times)(static, x)
        np.testing.assert_array_equal(result["product"], getattr(static, "n", 3) * x)
        return len(seen)

    monkeypatch.setattr(compiling, "_SOURCES", [1])
    monkeypatch.setattr(compiling, "_folder", tmp_path.resolve)
    assert [traces(layout_for(n)) for n in (4, 4, 9, 4)] == [1, 0, 1, 0]
    assert traces(layout_for(4), np.ones(2, np.float32)) == 1
    assert [traces(x) for x in (Mine(4), Mine(4), "mine.operation", "mine.operation")] == [1] * 4
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert [traces(layout_for(4)) for _ in range(2)] == [1, 0]
    monkeypatch.setattr(compiling, "_SOURCES", [2])
    assert traces(layout_for(4)) == 1
    monkeypatch.setattr(compiling, "helper", Mine, raising=False)
    assert traces(layout_for(4)) == 1


@pytest.mark.parametrize("choice", ["", "agent=dqn", "agent=pqn network=mlp", "env=corridor"])
def test_our_own_runs_can_be_kept(choice):
    parts = prepare(load_config(choice.split())).parts
    other = parts.replace(agent=parts.agent.replace(rollout_steps=3))
    assert len({repr(compiling._described(jax.tree.structure(x))) for x in (parts, other)}) == 2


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


@pytest.mark.parametrize(
    ("overrides", "room", "wanted"),
    [
        ("", 1000, (8192, 3_200_000)),
        ("env.scenario.name=Mini-all agent.gamma=0.5", 13, (1024, 400_000)),
        ("", 0.5, None),
        ("arch.total_timesteps=1e6", 1000, (512, 1e6)),
        ("arch.total_num_envs=128", 1000, None),
        ("experiment=arcle_arc", 1000, None),
    ],
)
def test_sizes_follow_a_gpus_memory_unless_they_are_given(overrides, room, wanted, monkeypatch):
    monkeypatch.setattr(sizes, "memory_of", lambda device: room)
    monkeypatch.setattr(sizes, "compiled_update", lambda *_: None)
    monkeypatch.setattr(sizes, "bytes_needed", lambda program: 1)
    arch = sizes.for_device(load_config(overrides.split()), overrides.split()).get("arch")
    assert wanted == (arch and (arch["total_num_envs"], arch["total_timesteps"]))


def test_a_run_records_a_gpus_sizes_and_resumes_with_them_on_a_cpu(tmp_path, monkeypatch):
    def begin(setup, *_):
        raise SystemExit((setup.parts.agent.spec.num_envs, setup.budget.num_updates))

    monkeypatch.setattr("arcbase.experiment.launch.run._train", begin)
    monkeypatch.setattr(sizes, "compiled_update", lambda *_: None)
    monkeypatch.setattr(sizes, "bytes_needed", lambda program: 1)
    for memory in (80e9, None):
        monkeypatch.setattr(sizes, "memory_of", lambda device, memory=memory: memory)
        with pytest.raises(SystemExit, match="8192, 49"):
            train(f"run_dir={tmp_path}")
        assert "total_num_envs: 8192" in (tmp_path / "config.yaml").read_text()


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
