import json
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import permutations

import jax
import jax.numpy as jnp
import numpy as np
import primitive_reference as reference
import pytest

from arcbase.agents.random import RandomAgent
from arcbase.envs import AutoReset, InputError, Op, make
from arcbase.envs.generated import primitive, programs
from arcbase.envs.generated import sets as generated_sets
from arcbase.envs.generated.generator import Generator, is_reserved, make_generator
from arcbase.envs.generated.primitives import HELD_OUT, LEVEL_1
from arcbase.envs.rows import update_if, update_rows
from arcbase.envs.tasks.files import read_tasks, task_hash
from arcbase.envs.tasks.scenarios import MAX_SAMPLE, Scenario, load_scenario
from arcbase.experiment.answering.contamination import TrainedOn, tasks_seen
from arcbase.experiment.answering.scorer import AnswerKey
from arcbase.experiment.commands import evaluate, replay, tasks
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.run import run

CHANNELS = "answer_grid", "contextual"
# A change in these is a change in what published scores mean.
SET_HASHES = {
    "level1_instances": "31c144c9e3afae30",
    "level2_instances": "e375b5a2555ce2b5",
    "new_instances": "ebbd07641586cfb5",
    "new_compositions": "2379ea1e049dc97d",
    "new_families": "6657d17720a65c98",
}


@primitive(styles=["dense"], any_direction=False)
def clear_top_row(grid, arguments):
    return grid.at[0].min(0)


def does_nothing(grid, arguments):
    return grid


def gives_one_row(grid, arguments):
    return grid[0]


def keys(count):
    return jax.random.split(jax.random.key(0), count)


def live(grid):
    return grid[grid[:, 0] >= 0][:, grid[0] >= 0]


def fixed_set(name):
    return load_scenario(Scenario(name=f"Generated-{name}"))


def family(task):
    return task.name.split("_", 3)[3]


@cache
def level_3_tasks():
    """6,000 and their programs' names, from the program that is compiled for the fixed sets."""
    held_out = programs.new_compositions(), programs.new_families()
    generator = Generator((*make_generator(3).groups, *held_out))
    groups = np.resize(programs.LEVEL_CYCLES[3], 1000) - 1
    seeds = np.arange(6000, dtype=np.uint32).reshape(6, -1)
    batches = [generated_sets._generate(generator, False, each, groups)[0] for each in seeds]
    made = jax.tree.map(lambda *parts: np.concatenate(parts), *batches)
    return generator, made, [generator.name_of(program) for program in made.program]


@pytest.mark.slow
def test_every_pair_shows_a_change_and_no_input_comes_twice():
    _, (inputs, outputs, places), _ = level_3_tasks()
    assert (inputs != outputs).any((2, 3)).all()
    assert ((inputs[:, :, None] == inputs[:, None]).all((3, 4)).sum((1, 2)) == 5).all()
    assert (places >= 0).all()
    for grids in (inputs, outputs):
        is_live = grids >= 0
        assert (is_live == is_live[..., :1] & is_live[..., :1, :]).all()
        assert (grids > 0).any((2, 3)).all()
        assert grids.max() == 9
    assert 0.8 < (inputs >= 0).all((1, 2, 3)).mean() < 0.92


@pytest.mark.slow
def test_every_primitive_gets_its_share():
    generator, _, names = level_3_tasks()
    counts = Counter(names)
    # Level 2 has 3,600 of the tasks and 47 primitives: 77 each.
    assert all(40 < counts[step.name] < 115 for (step,) in generator.groups[1])
    assert sum("_then_" in name for name in names) == 1800


def test_training_takes_the_levels_in_turn_with_a_users_primitive_and_no_reserved_task():
    env, _ = make("Generated-level3", generator={"primitives": [f"{__name__}.clear_top_row"]})
    first, second, third = env.generator.groups
    assert any(clear_top_row in program for program in third)
    env = replace(env, generator=Generator((first[:1], second[-1:], first[1:2])))
    made = jax.device_get(jax.jit(jax.vmap(env.generate))(jnp.arange(400)))
    assert (made.program + 1).tolist() == [*programs.LEVEL_CYCLES[3]] * 40
    own = made.program == 1
    assert np.array_equal(made.outputs[own][:, :, 1:], made.inputs[own][:, :, 1:])
    assert made.outputs[own][:, :, 0].max() == 0
    assert not is_reserved(made.inputs).any()  # Unchecked, one in 16 would be.


@pytest.mark.slow
def test_no_evaluation_task_can_be_drawn_in_training():
    for name in SET_HASHES:
        inputs = np.full((500, 5, 6, 6), -1, np.int8)  # in another order, and on another canvas
        for task, grids in zip(fixed_set(name), inputs, strict=True):
            for pair, grid in zip(task.tests + task.demonstrations, grids, strict=True):
                grid[: len(pair.input), : pair.input.shape[1]] = pair.input
        assert is_reserved(inputs).all()

    trained = {frozenset(step.name for step in program) for program in make_generator(3).programs}
    for task in fixed_set("new_compositions"):
        steps = family(task).split("_then_")
        assert frozenset(steps) not in trained
        assert all(frozenset([step]) in trained for step in steps)
    new = {*map(family, fixed_set("new_families"))}
    assert new == {each.name for each in HELD_OUT}
    assert not new & frozenset.union(*trained)


@pytest.mark.slow
def test_the_fixed_sets_are_the_same_everywhere():
    assert {name: task_hash(fixed_set(name)) for name in SET_HASHES} == SET_HASHES
    assert {(len(t.demonstrations), len(t.tests)) for t in fixed_set("new_instances")} == {(4, 1)}
    task = fixed_set("new_families")[7]
    assert fixed_set(task.name) == [task]


def test_level_1_is_ten_equally_likely_families_on_full_grids():
    counts = Counter(map(family, fixed_set("level1_instances")))
    assert counts.keys() == {each.name for each in LEVEL_1}
    assert len(counts) == 10
    assert all(30 < count < 70 for count in counts.values())
    for task in fixed_set("level1_instances"):
        for before, after in task.demonstrations + task.tests:
            assert before.shape == (5, 5)
            if family(task) != "recolour":
                assert np.array_equal(after, reference.ONE_LINERS[family(task)](before, None))


@pytest.mark.slow
def test_a_task_in_any_direction_is_its_primitive_in_one_of_them():
    _, made, names = level_3_tasks()
    ways = Counter()
    for row in np.flatnonzero(np.array(names) == "swap_commonest_and_rarest")[:20]:
        for before, after in zip(made.inputs[row], made.outputs[row], strict=True):
            assert np.array_equal(live(after), reference.swap_commonest_and_rarest(live(before), 0))
    for row in np.flatnonzero(np.array(names) == "fall"):
        pairs = [
            (live(x), live(y)) for x, y in zip(made.inputs[row], made.outputs[row], strict=True)
        ]
        assert all(np.array_equal(np.sort(x, None), np.sort(y, None)) for x, y in pairs)
        for k in range(4):
            fallen = [reference.ONE_LINERS["gravity"](np.rot90(x, k), None) for x, _ in pairs]
            ways[k] += all(map(np.array_equal, fallen, [np.rot90(y, k) for _, y in pairs]))
    assert min(ways.values()) > 2


def test_a_primitive_that_changes_nothing_gives_way_to_a_task_that_does():
    task = jax.jit(Generator((((primitive(any_direction=False)(does_nothing),),),)).task)(0, 0)
    assert np.array_equal(task.outputs, np.roll(task.inputs, -1, 1))
    assert (task.inputs != task.outputs).any()
    assert not is_reserved(task.inputs)


@pytest.mark.slow
def test_an_episode_shows_two_to_four_other_pairs_of_its_own_task():
    env, params = make(
        "Generated-level1", mode="point", channels=CHANNELS, canvas=7, generator={"num_tasks": 13}
    )
    env = AutoReset(env)

    @jax.jit
    def play(keys):
        state, first = jax.vmap(env.reset, (0, None))(keys, params)
        operation = jnp.where(jnp.arange(len(keys)) % 3 == 0, Op.SUBMIT, Op.COPY)
        action = {"operation": operation, "row": 0 * operation, "column": 0 * operation}
        state, second = jax.vmap(env.step, (0, 0, None))(state, action, params)
        return first, second, state.inner.pair

    first, second, numbers = jax.device_get(play(keys(300)))
    assert {*numbers} == {*range(13)}
    stayed = (first.observation == second.observation).all((1, 2, 3))
    assert stayed[~second.last()].all()
    assert stayed[second.last()].mean() < 0.1

    pairs, counts = {number: set() for number in range(13)}, set()
    for number, observation in zip(numbers, second.observation, strict=True):
        slots = observation.transpose(2, 0, 1).reshape(6, 2, 7, 7)
        shown = [pair.tobytes() for pair in slots if pair.max() >= 0]
        assert len({*shown}) == len(shown)
        assert (slots[len(shown) :] == -1).all()
        pairs[number].update(shown)
        counts.add(len(shown) - 1)
    assert counts == {2, 3, 4}
    assert {*map(len, pairs.values())} == {5}
    assert {live(grid).shape for grid in first.observation[..., 0]} == {(5, 5), (6, 6), (7, 7)}


def test_random_context_is_any_other_demonstrations_in_any_order(tmp_path):
    def task(colours):
        pairs = [{"input": [[c]], "output": [[c, c]]} for c in colours]
        return json.dumps({"train": pairs, "test": [{"input": [[0]]}]})

    (tmp_path / "a.json").write_text(task([1, 2, 3, 4]))
    (tmp_path / "b.json").write_text(task([5, 6]))
    settings = {"channels": ["contextual"], "context_pairs": 2, "augmentation": {"context": True}}
    env, params = make("Custom", path=tmp_path, **settings)

    def shown(params, index=None):
        seen = jax.jit(jax.vmap(lambda key: env.example(key, params, index)[0]))(keys(800))
        assert np.array_equal(seen[:, 0, 0, 1::2], seen[:, 0, 1, 2::2])
        return {*map(tuple, seen[:, 0, 0, [0, 1, 3]].tolist())}

    assert shown(params) == {*permutations([1, 2, 3, 4], 3), (5, 6, -1), (6, 5, -1)}
    assert shown(env.only_task(params, 1)) == {(5, 6, -1), (6, 5, -1)}
    assert shown(params, 7) == {(0, 5, 6), (0, 6, 5)}  # b's test input


def test_only_the_rows_that_need_it_are_computed():
    computed, needed = [], np.arange(10) % 3 == 0

    def double(x):
        jax.debug.callback(lambda x: computed.extend(np.ravel(x)), x)
        return 2 * x

    values, expected = jnp.arange(10), [0, 1, 2, 6, 4, 5, 12, 7, 8, 18]
    assert update_rows(needed, double, values, values, chunk_size=3).tolist() == expected
    assert computed == [0, 3, 6, 9, 9, 9]
    computed.clear()
    one = jax.vmap(
        lambda needed, x, y: update_if(needed, lambda x, y: double(x) + y, x, y), (0, 0, None)
    )
    assert one(needed, values, 0).tolist() == expected
    assert computed == [0, 3, 6, 9]
    by_seed = jax.vmap(one, (0, None, 0))(np.stack([needed, needed & False]), values, jnp.arange(2))
    assert by_seed.tolist() == [expected, [*range(10)]]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("arch.policy_per_task=true", "policy_per_task cannot be used with an endless"),
        ("env.observation_wrappers.task_index=true", "Choose a fixed set"),
        ("env.task_weights={a:2}", "env.task_weights cannot"),
        ("env.scenario.tasks=[a]", "env.scenario.tasks cannot"),
        ("env.canvas=4", "canvas of 4 is too small"),
        ("evaluation.scenario=Generated-level2", "Its fixed set is Generated-level2_instances"),
        ("evaluation.scenario=Generated-new_familes", "Did you mean Generated-new_families"),
        ("sampler=levels", "needs a scenario with levels"),
        (f"env.generator.primitives=[{__name__}.does_nothing]", "join level 2"),
    ],
)
def test_what_cannot_work_on_an_endless_scenario_is_refused(overrides, words):
    with pytest.raises(InputError, match=words):
        prepare(load_config(["env.scenario.name=Generated-level1", overrides]))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (f"{__name__}.gives_one_row", r"must return int8\[5, 5\]"),
        (f"{__name__}.live", "cannot be traced"),
        (f"{__name__}.absent", "env.generator.primitives"),
        ("arcbase.envs.generated.primitives.geometry.swap_ends", "already one named swap_ends"),
    ],
)
def test_a_faulty_primitive_is_refused(path, words):
    with pytest.raises(InputError, match=words):
        make("Generated-level2", generator={"primitives": [path]})


def test_tasks_writes_a_scenario_as_arc_files(tmp_path):
    tasks.main(["Generated-level1_instances", f"--out={tmp_path}/fixed"])
    written, original = read_tasks(tmp_path / "fixed"), fixed_set("level1_instances")
    assert task_hash(written) == task_hash(original)
    assert np.array_equal(written[9].tests[0].output, original[9].tests[0].output)


def test_the_first_tasks_are_seen_by_a_run_that_trains_on_them_and_by_no_other(tmp_path):
    tasks.main(["Generated-level1", "--count=6", f"--out={tmp_path}"])
    written = read_tasks(tmp_path)
    given = "env.scenario.name=Generated-level1", "agent=random"
    setup = prepare(load_config([*given, "env.generator.num_tasks=6"]))
    others = [*written, *fixed_set("level1_instances")]
    trained_on = TrainedOn.gathered(setup.learned_tasks(), None)
    names = [task.name for task in written]
    assert tasks_seen(others, trained_on)["tasks_seen_exactly"] == names
    assert AnswerKey(others, trained_on).describe(5)["test_pairs"]["contaminated"] == names
    endless = prepare(load_config(given))
    assert not endless.learned_tasks()
    assert task_hash(endless.scored.tasks) == SET_HASHES["level1_instances"]


def test_without_an_end_training_draws_no_task_that_can_be_written():
    env, params = make("Generated-level1")
    draw = jax.jit(jax.vmap(lambda key: env.reset(key, params)[1].extras["task"]))
    assert draw(keys(400_000)).min() >= MAX_SAMPLE  # Unchecked, about 19 are less.


class Remembering(RandomAgent):
    def initial_state(self, params, observation, training):
        return observation[..., 2:]

    def advantages(self, params, rollout):
        """-7, if the policy state is always that of the present episode."""
        return jnp.where(
            (rollout.policy_state == rollout.observation[..., 2:]).all((2, 3, 4)), -7.0, 0
        )


@pytest.mark.slow
def test_an_endless_run_resumes_exactly_and_is_evaluated_and_replayed(tmp_path, capsys):
    from arcbase.experiment.storage.checkpoints import Checkpoints
    from arcbase.experiment.storage.run_folder import RunFolder

    def train(name, steps):
        overrides = "env.scenario.name=Generated-level1 agent=random sampler=plr"
        overrides += f" agent._target_={__name__}.Remembering agent.rollout_steps=4"
        overrides += " env.max_episode_steps=3 env.observation_wrappers.answer_grid=false"
        overrides += " arch.total_num_envs=16 arch.num_evaluation=1 logger.pictures=false"
        overrides += " evaluation.episodes=1 sampler.buffer_size=32"
        overrides += f" evaluation.scenario=Generated-{fixed_set('level1_instances')[0].name}"
        own = f"arch.total_timesteps={steps}", f"run_dir={tmp_path / name}"
        summary = run(load_config([*overrides.split(), *own]))
        return summary, Checkpoints(RunFolder(tmp_path / name)).load().arrays

    train("parts", 128)
    (summary, resumed), (_, whole) = train("parts", 256), train("whole", 256)
    for name in (name for name in whole if name.startswith(("env.", "sampler."))):
        assert np.array_equal(resumed[name], whole[name]), name
    assert (whole["sampler.scores"] == 7).all()
    assert (summary["tasks_seen"], summary["test_pairs"]["scored"]) == ([], 1)

    capsys.readouterr()
    evaluate.main([str(tmp_path / "whole"), f"--json={tmp_path}/scores.json"])
    assert json.loads((tmp_path / "scores.json").read_text())["per_task"] == summary["per_task"]
    replay.main([str(tmp_path / "whole"), "--episodes=1"])
    assert [*(tmp_path / "whole/replays").glob("*level1_instances_000*.gif")]
    assert "Warning" not in capsys.readouterr().err
