"""Puts environments in chosen states, and draws random states and actions."""

from functools import cache, partial
from typing import NamedTuple

import jax
import numpy as np
import reference

from arcbase.envs.arc.build import ArcConfig
from arcbase.envs.tasks.files import parse_task


class Case(NamedTuple):
    grid: np.ndarray
    input: np.ndarray
    target: np.ndarray
    clipboard: np.ndarray
    action: dict


def task_of(*pairs, name="task"):
    train = [{"input": np.array(a).tolist(), "output": np.array(b).tolist()} for a, b in pairs]
    return parse_task(name, {"train": train}, name)


def env_of(*tasks, mode="mask", channels=(), **settings):
    values = {
        "scenario": {"name": "Custom"},
        "action": {"mode": mode},
        "observation_wrappers": dict.fromkeys(channels, True),
    }
    config = ArcConfig.check(values | settings)
    return config.for_training(tasks, config.canvas_for(tasks))


@cache
def blank_env(canvas, mode):
    return env_of(task_of(([[0]], [[1]])), mode=mode, canvas=canvas, channels=["clipboard"])


def stack(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


@partial(jax.jit, static_argnums=0)
def _step(env, params, fields, actions):
    def one(fields, action):
        state = env.import_state(env.export_state(env.reset(jax.random.key(0), params)[0]) | fields)
        return env.observe(state, params)[1], env.step(state, action, params)[1]

    return jax.vmap(one)(fields, actions)


def step_cases(canvas, mode, cases):
    """The action mask before each case's action, and the timestep after it."""
    fields = [
        {name: reference.padded(getattr(case, name), canvas) for name in Case._fields[:4]}
        | {"similarity": np.float32(reference.similarity(case.grid, case.target))}
        for case in cases
    ]
    actions = stack([case.action for case in cases])
    return jax.device_get(_step(*blank_env(canvas, mode), stack(fields), actions))


def selection_of(action, canvas):
    if "selection" in action:
        return action["selection"]
    rows = [value for name, value in action.items() if name.startswith("row")]
    columns = [value for name, value in action.items() if name.startswith("column")]
    cells = np.zeros((canvas, canvas), bool)
    cells[min(rows) : max(rows) + 1, min(columns) : max(columns) + 1] = True
    return cells


def one_of(rng, options):
    """`rng.choice`, which takes several times as long."""
    return options[rng.integers(len(options))]


def random_grid(rng, canvas, shape=None):
    """Often of few colours, so that regions are large."""
    if shape is None:
        shape = (canvas, canvas) if rng.random() < 0.3 else rng.integers(1, canvas + 1, 2)
    colours = rng.permutation(10)[: one_of(rng, [2, 3, 10])]
    return colours[rng.integers(len(colours), size=shape)].astype(np.int8)


def random_action(rng, canvas, mode, operation):
    row1, column1, row2, column2 = rng.integers(canvas, size=4)
    shape = one_of(rng, ["cell", "square", "box"])
    if shape == "cell":
        row2, column2 = row1, column1
    elif shape == "square":
        side = rng.integers(canvas - max(row1, column1))
        row2, column2 = row1 + side, column1 + side
    if mode == "point":
        return {"operation": operation, "row": row1, "column": column1}
    box = {"row1": row1, "column1": column1, "row2": row2, "column2": column2}
    if mode == "bbox":
        return {"operation": operation, **box}
    kept, luck = rng.random((canvas, canvas)), rng.random()
    kept = kept < (0 if luck < 0.1 else 0.5 if luck < 0.4 else 1)
    return {"operation": operation, "selection": selection_of(box, canvas) & kept}


def random_case(rng, canvas, mode, operation):
    grid = random_grid(rng, canvas)
    target = grid if rng.random() < 0.2 else random_grid(rng, canvas)
    held = random_action(rng, canvas, "mask", 0)["selection"]
    clipboard = random_grid(rng, canvas, held.shape) * held
    action = random_action(rng, canvas, mode, operation)
    return Case(grid, random_grid(rng, canvas), target, clipboard, action)
