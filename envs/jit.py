"""`jax.jit` for the large programs, with less of LLVM's effort."""

import os
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax


def compiler_options(level: int = 1) -> dict[str, Any]:
    """On a CPU, LLVM's higher levels double the time to compile and do not speed training up."""
    if "xla_backend_optimization_level" in os.environ.get("XLA_FLAGS", ""):
        return {}
    options = {"xla_backend_optimization_level": level, "xla_cpu_prefer_vector_width": 512}
    return options if jax.default_backend() == "cpu" else {}


def jit(static: str = "", donate: str = "", level: int = 1) -> Callable[[Any], Any]:
    """`static` and `donate` name arguments. Level 0 suits what runs once."""

    def decorate(function: Callable[..., Any]) -> Any:
        @cache  # Made on first use, because importing a module must not touch a device.
        def jitted(**options: Any) -> Any:
            names: Any = {"static_argnames": static.split(), "donate_argnames": donate.split()}
            return jax.jit(function, compiler_options=options, **names)

        call: Any = wraps(function)(lambda *args: jitted(**compiler_options(level))(*args))
        call.lower = lambda *args: jitted(**compiler_options(level)).lower(*args)
        return call

    return decorate
