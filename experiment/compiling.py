"""`jax.jit` for the large programs: with less of LLVM's effort, and traced once for all commands.

JAX's cache knows a compiled program by its text, so each start would have to trace it again. We
keep that text beside it, under the static arguments, the shapes, and the state of the source files.
"""

import dataclasses
import hashlib
import inspect
import os
import pickle
import re
import sys
import sysconfig
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, update_wrapper, wraps
from importlib.resources import files
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import jax
from pydantic import BaseModel

_keepers: list[None] = []


def compiler_options(level: int = 1) -> dict[str, Any]:
    """On a CPU, LLVM's higher levels double the time to compile and do not speed training up."""
    if "xla_backend_optimization_level" in os.environ.get("XLA_FLAGS", ""):
        return {}
    options = {"xla_backend_optimization_level": level, "xla_cpu_prefer_vector_width": 512}
    return options if jax.default_backend() == "cpu" else {}


@contextmanager
def keeping_programs() -> Iterator[None]:
    """Not for a notebook, where code may differ from its files."""
    _keepers.append(None)
    try:
        yield
    finally:
        _keepers.pop()


def jit(
    static: str = "", donate: str = "", level: int = 1
) -> Callable[[Callable[..., Any]], "Program"]:
    """`static` and `donate` name arguments. Level 0 suits what runs once."""
    return lambda function: Program(function, static.split(), donate.split(), level)


class Program:
    """It takes its arguments by position.

    Exporting changes how some sums are rounded. So what can be kept is exported whether it is kept
    or not, and a seed gives the same bits in a notebook and in a command, cold or warm.
    """

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Any, static: list[str], donate: list[str], level: int) -> None:
        update_wrapper(self, function)
        self._name, self._level = f"{function.__module__}.{function.__name__}", level
        names = [*inspect.signature(function).parameters]
        self._static = [*map(names.index, static)]
        given: Any = {"static_argnums": self._static, "donate_argnums": [*map(names.index, donate)]}
        self._exported = wraps(function)(lambda *args: self._through_export(args))
        # Made on first use, because importing a module must not touch a device.
        self._jit = cache(lambda which, **own: jax.jit(which, compiler_options=own, **given))

    def lower(self, *args: Any) -> Any:
        return self._jit(self.__wrapped__, **compiler_options(self._level)).lower(*args)

    def __call__(self, *args: Any) -> Any:
        debugging = any(map(jax.config.values.get, ("jax_disable_jit", "jax_debug_nans")))
        which = self.__wrapped__ if debugging or jax.device_count() > 1 else self._exported
        return self._jit(which, **compiler_options(self._level))(*args)

    def _through_export(self, args: tuple[Any, ...]) -> Any:
        static, out_trees = {i: args[i] for i in self._static}, []
        leaves, tree = jax.tree.flatten([None if i in static else x for i, x in enumerate(args)])
        try:
            facts = _described((*static.values(), tree)), [*map(jax.typeof, leaves)]
        except _Foreign:
            return self.__wrapped__(*args)

        def flat(*leaves: Any) -> list[Any]:
            given = dict(enumerate(jax.tree.unflatten(tree, leaves))) | static
            results, out_tree = jax.tree.flatten(self.__wrapped__(*given.values()))
            out_trees.append(out_tree)
            return results

        def trace() -> bytes:
            return pickle.dumps((jax.export.export(jax.jit(flat))(*leaves).serialize(), *out_trees))

        text, out_tree = pickle.loads(_kept(self._name, facts, trace))
        return out_tree.unflatten(jax.export.deserialize(text).call(*leaves))


def _kept(name: str, facts: Any, make: Callable[[], bytes]) -> bytes:
    if not (_keepers and _SOURCES and (folder := _folder())) or _imports_other_code():
        return make()
    key = facts, _SOURCES, sorted(jax.config.values.items()), jax.default_backend()
    path = folder / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()}"
    with suppress(OSError, zlib.error):  # Its checksum shows a torn file.
        return zlib.decompress(path.read_bytes())
    content = make()
    with suppress(OSError):  # The run needs no copy.
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(zlib.compress(content, 1))
    return content


def _folder() -> Path | None:
    """JAX's own cache, unless that is off or remote."""
    given = jax.config.values
    folder, wanted = given["jax_compilation_cache_dir"], given["jax_enable_compilation_cache"]
    return Path(folder) if folder and wanted and "://" not in folder else None


class _Foreign(Exception):
    """Somebody else's code, which may have changed without our knowing."""


def _described(x: Any) -> Any:
    """All that equality looks at, in a form that is the same in every process."""
    if x is None or isinstance(x, int | float) or (isinstance(x, str) and not _IS_PATH(x)):
        return x
    if isinstance(x, tuple | list):
        return [*map(_described, x)]
    if isinstance(x, jax.tree_util.PyTreeDef):
        return _described((x.node_data(), x.children()))
    if isinstance(x, jax.sharding.Mesh):
        return x.shape_tuple
    if isinstance(x, type | FunctionType):
        names = [f"{each.__module__}.{each.__qualname__}" for each in getattr(x, "__mro__", [x])]
        if all(name.partition(".")[0] in _KNOWN_PACKAGES and "<" not in name for name in names):
            return names
    elif isinstance(x, BaseModel):
        return _described((type(x), *dict(x).values()))
    elif dataclasses.is_dataclass(x):
        return _described(
            [type(x), *(getattr(x, f.name) for f in dataclasses.fields(x) if f.compare)]
        )
    raise _Foreign


def _imports_other_code() -> bool:
    """As a user's agent in our folder may: code that is neither ours nor installed."""
    ours = [module for name, module in [*sys.modules.items()] if name.startswith("arcbase.")]
    used = (x for module in ours for x in [*vars(module).values()])
    modules = {
        inspect.getmodule(x) for x in used if isinstance(x, type | FunctionType | ModuleType)
    }
    paths = (getattr(module, "__file__", None) for module in modules - {*ours})
    return any(path and not path.startswith((sys.prefix, sys.base_prefix)) for path in paths)


def _state_of_sources() -> list[int] | None:
    """When each of our files, and the installed packages, last changed. None if just now."""
    names = "agents", "envs", "experiment", "solvers"
    paths = [x for name in names for x in Path(str(files(f"arcbase.{name}"))).rglob("*.*")]
    times = [x.stat().st_mtime_ns for x in sorted(paths) if "__pycache__" not in x.parts]
    times.append(Path(sysconfig.get_path("purelib")).stat().st_mtime_ns)
    return times if max(times) < time.time_ns() - 10**10 else None


_KNOWN_PACKAGES = (
    "arcbase",
    "abc",
    "builtins",
    "flashbax",
    "flax",
    "jax",
    "optax",
    "pydantic",
    "typing",
)
_IS_PATH = re.compile(r"(?!arcbase\.)[\w.]+[.:]\w+").fullmatch
_SOURCES = _state_of_sources()
