"""An environment's functions, compiled for a caller in Python who takes one step at a time.

Such a call costs microseconds for each array that goes in or out, which is more than the step
does. So the small parts of the state and of the results travel as one array of 32-bit words.
"""

import math
import os
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.errors import InputError

type Function = Callable[..., tuple[Any, Any, Any]]  # gives the state, small results, large ones

_SMALL = 1024  # entries; a larger array costs more to copy than to pass


class Stepper:
    """Holds the state. `start(params)` shows the shapes that every function gives."""

    _process: ClassVar[int | None] = None  # where JAX has started

    def __init__(self, params: Any, start: Function) -> None:
        Stepper._process = Stepper._process or os.getpid()
        self._params = jax.device_put(params)
        self._state, small, _ = jax.eval_shape(start, params)
        self._leaves = jax.tree.leaves(self._params)
        self._tree: Any = jax.tree.structure(small)
        leaves = jax.tree.leaves(small)
        self._record = np.dtype([("", _word_type(x.dtype), x.shape) for x in leaves])
        self._narrow = [(i, x.dtype.type) for i, x in enumerate(leaves) if x.dtype.itemsize < 4]
        self._compiled: dict[Any, Any] = {}
        self.held: Any = None

    def advance(self, function: Function, *given: Any) -> tuple[Any, Any]:
        """The results of `function(params, state, *given)`. Small scalars are Python's."""
        if Stepper._process not in (None, os.getpid()):  # Only now would a worker's parent hear.
            raise InputError(
                'JAX would hang in a forked process. Give AsyncVectorEnv context="spawn", '
                'or make_vec vector_kwargs={"context": "spawn"}.'
            )
        if function not in self._compiled:

            def packed(params: Any, held: Any, *given: Any) -> Any:
                state, small, large = function(*self._unpacked(params, held), *given)
                parts = jax.tree.leaves(small) + [
                    x for x in jax.tree.leaves(state) if np.size(x) <= _SMALL
                ]
                words = jnp.concatenate(jax.lax.optimization_barrier([*map(_words, parts)]))
                return [words, *(x for x in jax.tree.leaves(state) if np.size(x) > _SMALL)], large

            self._compiled[function] = jax.jit(packed)
        self.held, large = self._compiled[function](self._leaves, self.held, *given)
        small = list(np.frombuffer(np.array(self.held[0]), self._record, 1).item())
        for index, kind in self._narrow:
            value = small[index]
            small[index] = kind(value).item() if isinstance(value, int) else kind(value)
        return self._tree.unflatten(small), jax.tree.map(np.array, large)

    def read(self, function: Callable[[Any, Any], Any]) -> Any:
        """`function(params, state)`."""
        self.need_state()
        if function not in self._compiled:
            self._compiled[function] = jax.jit(lambda *two: function(*self._unpacked(*two)))
        return jax.tree.map(np.array, self._compiled[function](self._leaves, self.held))

    def state(self) -> Any:
        return self.read(_state)

    def need_state(self) -> None:
        if self.held is None:
            raise gymnasium.error.ResetNeeded("No episode has begun: call reset() first.")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": {}}

    def _unpacked(self, leaves: list[Array], held: Any) -> tuple[Any, Any]:
        place, (words, *rest) = self._record.itemsize // 4, held or [None]

        def take(like: Any) -> Array:
            nonlocal place
            if like.size > _SMALL:
                return rest.pop(0)
            is_key = jnp.issubdtype(like.dtype, jax.dtypes.prng_key)
            plain = jax.eval_shape(jax.random.key_data, like) if is_key else like
            start, place = place, place + math.prod(plain.shape)
            own = words[start:place].reshape(plain.shape).view(_word_type(plain.dtype))
            return jax.random.wrap_key_data(own) if is_key else own.astype(like.dtype)

        params = jax.tree.unflatten(jax.tree.structure(self._params), leaves)
        return params, None if words is None else jax.tree.map(take, self._state)


def _state(params: Any, state: Any) -> Any:
    return state


def _word_type(kind: Any) -> Any:
    if kind.itemsize == 4:
        return kind
    return np.float32 if jnp.issubdtype(kind, jnp.floating) else np.int32


def _words(x: Any) -> Array:
    x = jnp.asarray(x)
    x = jax.random.key_data(x) if jnp.issubdtype(x.dtype, jax.dtypes.prng_key) else x
    return x.astype(_word_type(x.dtype)).view(jnp.uint32).ravel()
