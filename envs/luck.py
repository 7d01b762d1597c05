"""New random keys for a copy of a state, so that it has the same task and luck of its own."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Jaxpr, Var, jaxprs_in_params

from arcbase.envs.interface import Environment, EnvParams, EnvState

# `fold_in(key, n)` is also `split(key)[n]`, which the environment may use itself.
_UNUSED_BRANCH = 2**31 - 1


def reseeded(env: Environment, state: EnvState, params: EnvParams, number: Array) -> EnvState:
    """`state`, with `number` folded into each of its keys, typed or plain."""

    def fold(keys: Array) -> Array:
        def one(key: Array) -> Array:
            return jax.random.fold_in(jax.random.fold_in(key, _UNUSED_BRANCH), number)

        return jax.vmap(one)(keys.ravel()).reshape(keys.shape)

    def renewed(leaf: Array, is_plain_key: bool) -> Array:
        if is_plain_key:
            return jax.random.key_data(fold(jax.random.wrap_key_data(leaf)))
        return fold(leaf) if jnp.issubdtype(jax.typeof(leaf).dtype, jax.dtypes.prng_key) else leaf

    leaves, structure = jax.tree.flatten(state)
    return jax.tree.unflatten(structure, map(renewed, leaves, _plain_keys(env, state, params)))


def _plain_keys(env: Environment, state: EnvState, params: EnvParams) -> list[bool]:
    """A plain key is uint32[..., 2]. So is a packed grid, but `step` draws nothing from that."""
    types = map(jax.typeof, jax.tree.leaves(state))
    alike = [x.dtype == jnp.uint32 and x.shape[-1:] == (2,) for x in types]
    if not any(alike):
        return alike
    action = env.action_space(params).sample(jax.random.key(0))
    program = jax.make_jaxpr(lambda state: env.step(state, action, params))(state).jaxpr
    sources = _sources_of_keys(program, set())
    return [x and v in sources for x, v in zip(alike, program.invars[-len(alike) :], strict=True)]


def _sources_of_keys(program: Jaxpr, found: set[Var]) -> set[Var]:
    """Goes backwards from wherever numbers become a key, into `jit`, `cond` and loops too."""
    for step in reversed(program.eqns):
        inner_programs = [*jaxprs_in_params(step.params)]
        makes_key = step.primitive.name == "random_wrap" or found.intersection(step.outvars)
        if makes_key and not inner_programs:
            found |= {v for v in step.invars if isinstance(v, Var)}
        for inner in inner_programs:
            within = _sources_of_keys(inner, _matching(inner.outvars, step.outvars, found))
            found |= _matching(step.invars, inner.invars, within)
    return found


def _matching(ours: list, theirs: list, found: set[Var]) -> set[Var]:
    """From the right, since `cond` and `while` put arguments of their own first."""
    both = zip(ours[::-1], theirs[::-1], strict=False)
    return {a for a, b in both if isinstance(a, Var) and isinstance(b, Var) and b in found}
