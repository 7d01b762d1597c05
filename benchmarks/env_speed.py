"""Environment steps per second beside JaxARC, on the same tasks and the same random actions."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxarc.wrappers import BboxActionWrapper, PointActionWrapper
from jaxarc_peer import make_jaxarc
from measuring import Row, write_rows
from tables import env_speed

from arcbase.envs import AutoReset, make
from arcbase.experiment.provenance import provenance

# For each scenario: the steps in one timed call, and the numbers of environments to try.
SIZES = {
    "Mini-all": (2**18, (64, 256, 1024, 4096, 16384)),
    "AGI1-train": (2**14, (16, 64, 256, 1024)),
}
ROUNDS, SECONDS_PER_ROUND = 5, 0.2
PEER_NAMES = {"column": "col", "row1": "r1", "column1": "c1", "row2": "r2", "column2": "c2"}
PEER_WRAPPERS = {"point": PointActionWrapper, "bbox": BboxActionWrapper, "mask": lambda env: env}


def compiled_rollout(env: Any, params: Any, actions: Any) -> Callable[[], Any]:
    """Every observation and reward goes into the result, so XLA cannot drop their computation."""
    keys = jax.random.split(jax.random.PRNGKey(1), actions["operation"].shape[1])
    state, first = jax.jit(jax.vmap(lambda key: env.reset(key, params)))(keys)

    def rollout(start: Any, actions: Any) -> Any:
        def step(carry: Any, action: Any) -> Any:
            state, timestep = jax.vmap(lambda *two: env.step(*two, params))(carry[0], action)
            return (state, carry[1] + timestep.observation, carry[2] + timestep.reward), None

        return jax.lax.scan(step, start, actions)[0]

    arguments = (state, first.observation, jnp.zeros(len(keys))), actions
    program = jax.jit(rollout).lower(*arguments).compile()
    jax.block_until_ready(program(*arguments))
    return lambda: jax.block_until_ready(program(*arguments))


def calls_per_second(call: Callable[[], Any]) -> float:
    began, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS_PER_ROUND:
        call()
        count += 1
    return count / seconds


def measure(scenario: str, mode: str) -> list[Row]:
    env, params = make(scenario, mode=mode)
    peer = make_jaxarc(env.tasks, env.layout.n)
    steps, batch_sizes = SIZES[scenario]
    rows = []
    for num_envs in batch_sizes:
        keys = jax.random.split(jax.random.key(0), (steps // num_envs, num_envs))
        actions = jax.jit(jax.vmap(jax.vmap(env.action_space(params).sample)))(keys)
        renamed = {PEER_NAMES.get(name, name): part for name, part in actions.items()}
        sides = {
            "JaxARC": compiled_rollout(PEER_WRAPPERS[mode](peer), peer.params, renamed),
            "arcbase": compiled_rollout(env, params, actions),
            "arcbase with auto-reset": compiled_rollout(AutoReset(env), params, actions),
        }
        # The sides take turns, so that a slow moment of the machine falls on all of them.
        rounds = [
            [steps * calls_per_second(call) for call in sides.values()] for _ in range(ROUNDS)
        ]
        for side, rates in zip(sides, zip(*rounds, strict=True), strict=True):
            case = {"canvas": env.layout.n, "mode": mode, "side": side, "num_envs": num_envs}
            rows.append(case | {"steps_per_second": [round(rate) for rate in rates]})
            print(*case.values(), f"{statistics.median(rates):,.0f} steps/s", flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=PEER_WRAPPERS, default=["point"])
    parser.add_argument("--save", action="store_true", help="replace results/env_speed.jsonl")
    args = parser.parse_args()
    facts = {key: provenance()[key] for key in ("git_commit", "hardware")}
    rows = [row | facts for name in SIZES for mode in args.modes for row in measure(name, mode)]
    print(f"\n{env_speed(rows)}")
    if args.save:
        write_rows("env_speed", rows)


if __name__ == "__main__":
    main()
