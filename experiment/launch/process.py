"""What every command does first and last."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import jax
import platformdirs

from arcbase.envs import InputError
from arcbase.envs.tasks.files import valid_text
from arcbase.experiment.errors import RunError, warn
from arcbase.experiment.launch.composition import CONFIG_ERRORS, explain

CACHE_BYTES = 2 * 10**9  # of compiled programs, beyond which JAX drops the least recently used


@contextmanager
def command() -> Iterator[None]:
    atexit.register(gc.freeze)  # The last collection would take a second.
    set_up_process()
    with explained_errors():
        yield


def set_up_process() -> None:
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # for a user's own agents, networks and reward functions
    warnings.formatwarning = _warning  # type: ignore[assignment]
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not be in its encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    if jax.config.jax_enable_x64:  # type: ignore[attr-defined]
        warn("arcbase computes in 32 bits, so JAX_ENABLE_X64 is ignored.")
        jax.config.update("jax_enable_x64", False)
    logging.getLogger("absl").setLevel(logging.ERROR)
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        cache = platformdirs.user_cache_path("arcbase") / "jax"
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
        if "JAX_COMPILATION_CACHE_MAX_SIZE" not in os.environ:
            jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)


def _warning(message: object, *_: object, **__: object) -> str:
    """JAX never replaces a damaged entry of its cache, so it would warn at every run."""
    if str(message).startswith("Error reading persistent compilation cache"):
        folder = jax.config.values["jax_compilation_cache_dir"]
        message = f"{message}\nThe results are sound. If this comes again, delete {folder}."
    return f"Warning: {message}\n"


@contextmanager
def explained_errors() -> Iterator[None]:
    """Exits with one message, and no traceback, on the failures that we can explain."""
    try:
        yield
    except (InputError, RunError, *CONFIG_ERRORS) as error:
        message = explain(error) if isinstance(error, CONFIG_ERRORS) else error
        print("\n".join(map(valid_text, f"Error: {message}".split("\n"))), file=sys.stderr)
        sys.exit(1 if isinstance(error, RunError) else 2)
    except KeyboardInterrupt:
        sys.exit(130)
