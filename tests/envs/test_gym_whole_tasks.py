"""The Gymnasium ids of `env=arc_task` and `env=arc_rules`."""

import gymnasium
import numpy as np
import pytest

from arcbase.envs import InputError

TASK, RULES = (f"arcbase.envs.gym_arc:arcbase/ARC{name}-v0" for name in ("Task", "Rules"))
PAIRS = [([[1, 0, 2]], [[7, 0, 2]]), ([[2, 1, 1]], [[2, 7, 7]]), ([[0, 3, 1]], [[0, 3, 7]])]
PAIRS = [{"input": x, "output": y} for x, y in PAIRS]
SMALL = {"scenario": {"paint": {"train": PAIRS[:2], "test": PAIRS[2:]}}}
FEW = SMALL | {"operations": ["select blue", "paint orange"], "canvas": 5}


@pytest.mark.slow
def test_operations_are_taken_by_name_and_no_test_output_is_rendered():
    env = gymnasium.make(TASK, **FEW, training=None, render_mode="ansi")
    env.reset(options={"task": "paint"})
    assert env.unwrapped.action_names() == ["submit", "look", "select blue", "paint orange"]
    assert env.render().endswith("output 2:\n2 7 7\n\ngrid 3:\n0 3 1")
    with pytest.raises(InputError, match="Did you mean"):
        env.step("select blu")
    *_, (_, reward, terminated, _, _) = map(env.step, ["look", "select blue", "paint orange"])
    assert reward > 1 and terminated and env.render().endswith("grid 3:\n0 3 7")


def test_training_takes_its_keys_and_draws_its_own_tasks():
    training = {"random_programs": 0, "demonstrations": 2}
    env = gymnasium.make(TASK, **FEW, training=training)
    assert env.observation_space["grids"].shape == (2, 5, 5, 3)
    with pytest.raises(InputError, match="training=None"):
        env.reset(options={"task": "paint"})
    with pytest.raises(InputError, match="unknown key 'random'"):
        gymnasium.make(TASK, **FEW, training={"random": 0})


@pytest.mark.slow
def test_rules_are_picked_by_their_words_and_the_held_out_output_is_not_rendered():
    env = gymnasium.make(RULES, **SMALL, lookups=False, render_mode="ansi")
    env.reset(options={"task": "paint", "pair": 0})
    assert env.render() == "grid 1:\n1 0 2\n\noutput 1:\n7 0 2\n\ngrid 2:\n2 1 1"
    env.step(0)  # the only view
    for words in ("paint orange", "where the colour is blue"):
        names = env.unwrapped.action_names()
        assert [*map(bool, names)] == env.unwrapped.action_masks().tolist()
        env.step(words)
    assert env.render().endswith("grid 2:\n2 7 7")
    assert env.step("submit")[1:3] == (1, True)


@pytest.mark.slow
def test_a_vector_renders_each_of_its_episodes_in_frames_of_one_size():
    training = {"random_programs": 0, "hindsight": 0, "demonstrations": 2}
    many = gymnasium.make_vec(TASK, 2, **FEW, training=training, render_mode="rgb_array")
    many.reset(seed=0)
    assert many.action_names()[1][2] == "select blue"
    frames = np.array(many.render())
    assert frames.shape == (2, 320, 320, 3) and (frames[0] != frames[1]).any()
