"""Where an update's time goes, and the learner's FLOP/s beside a plain matrix product's."""

import math
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params
from measuring import Row

from arcbase.agents.sources import Transition
from arcbase.envs.jit import compiler_options, jit
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.training import trainer
from arcbase.experiment.training.devices import make_mesh
from arcbase.experiment.training.update import Carry, roll_out
from speed.rollouts import take_turns

MATRIX_SIDE, UPDATES = 2048, 4
KERNELS = {"products": " dot(", "reductions": " reduce"}


def product_flops(jaxpr: Jaxpr) -> int:
    """Of matrix products alone. XLA's own count takes a loop's body only once."""
    total = 0
    for equation in jaxpr.eqns:
        if equation.primitive.name == "dot_general":
            left, result = (ends[0].aval for ends in (equation.invars, equation.outvars))
            summed = equation.params["dimension_numbers"][0][0]
            total += 2 * result.size * math.prod(left.shape[axis] for axis in summed)  # type: ignore[attr-defined]
        inner = sum(map(product_flops, jaxprs_in_params(equation.params)))
        total += inner * equation.params.get("length", 1)
    return total


def ready(function: Callable[..., Any], *args: Any) -> Callable[[], Any]:
    """Compiled as the trainer is. Returning every result keeps XLA from dropping work."""
    compiled = jit()(function)
    return lambda: jax.block_until_ready(compiled(*args))


def kernel_shares(call: Callable[[], Any], program: str) -> dict[str, float]:
    """The share of a call's kernel time that each kind of kernel takes, by XLA's profiler."""
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            for _ in range(20):
                call()
        (file,) = Path(folder).rglob("*.xplane.pb")
        planes = jax.profiler.ProfileData.from_file(str(file)).planes
    bodies = dict(re.findall(r"^%(\S+) .*?\{$(.*?)^\}", program, re.MULTILINE | re.DOTALL))
    lines = dict(re.findall(r"%(\S+) = (.*)", program))
    times: Counter[str] = Counter()
    for event in (event for plane in planes for line in plane.lines for event in line.events):
        if (text := lines.get(event.name)) and not re.search(r" (while|call)\(", text):
            text += "".join(bodies[name] for name in re.findall(r"calls=%([\w.-]+)", text))
            kind = next((kind for kind, mark in KERNELS.items() if mark in text), "element-wise")
            times[kind] += event.duration_ns
    return {kind: time / times.total() for kind, time in times.most_common()}


def profile(overrides: str) -> Row:
    setup = prepare(load_config([*overrides.split(), "env.scenario.name=Mini-all"]))
    parts = setup.parts
    env, env_params, agent = parts.env, parts.env_params, parts.agent
    mesh, whole = (
        make_mesh(1, agent.spec.num_envs),
        trainer.start(parts, np.zeros(1, np.uint32), None),
    )

    def train(first: int, stop: int) -> None:
        nonlocal whole
        result = trainer.train(parts, mesh, whole, first, stop, setup.budget.num_updates)
        whole = jax.block_until_ready(result[0])

    train(0, 40)  # fills the replay buffer
    carry = jax.tree.map(lambda x: x[0], whole.carry)
    keys, progress = jax.random.split(jax.random.key(0), agent.rollout_steps), jnp.float32(0.5)
    _, rollout, _ = ready(roll_out, parts, keys[0], carry, progress)()

    def environment(env_state: Any, actions: Any) -> Any:
        def step(env_state: Any, action: Any) -> Any:
            return jax.vmap(env.step, (0, 0, None))(env_state, action, env_params)

        return jax.lax.scan(step, env_state, actions)

    def acting(params: Any, rollout: Transition) -> Any:
        act = partial(agent.act, params, progress=progress)
        return jax.lax.map(lambda now: act(*now), (rollout.observation, rollout.action_mask, keys))

    def learning(carry: Carry, rollout: Transition) -> Any:
        source, batch = agent.source.next_batch(carry.source, rollout, env, env_params, keys[0])
        state, metrics = agent.learn(carry.agent, batch, keys[0], progress)
        return carry.replace(agent=state, source=source), metrics

    matrix = jax.random.normal(keys[0], (MATRIX_SIDE, MATRIX_SIDE))
    lowered = jax.jit(learning, donate_argnums=0).lower(carry, rollout)  # or the replay is copied
    donating = lowered.compile(compiler_options())
    learned = jax.tree.map(jnp.copy, carry)

    def learn() -> None:
        nonlocal learned
        learned = jax.block_until_ready(donating(learned, rollout))[0]

    calls = {
        "whole": lambda: train(40, 40 + UPDATES),
        "environment": ready(environment, carry.env, rollout.action),
        "acting": ready(acting, carry.agent.params, rollout),
        "learning": learn,
        "product": ready(jnp.matmul, matrix, matrix),
    }
    rounds = take_turns(calls)
    rates = {name: statistics.median(each) for name, each in rounds.items()}
    flops = product_flops(jax.make_jaxpr(learning)(carry, rollout).jaxpr)
    return {
        "overrides": overrides,
        "steps_per_second": rates["whole"] * UPDATES * setup.budget.steps_per_update,
        "seconds": {part: 1 / rates[part] for part in ("environment", "acting", "learning")},
        "learner_flops": flops * rates["learning"],
        "product_flops": 2 * MATRIX_SIDE**3 * max(rounds["product"]),
        "learner_kernels": kernel_shares(learn, donating.as_text() or ""),
    }


def rows() -> list[Row]:
    return [profile("agent=ppo"), profile("agent=dqn")]
