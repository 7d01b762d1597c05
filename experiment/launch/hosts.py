"""One run on several processes, with `jax.distributed`.

Process 0 leads: it alone reads and writes the run folder, evaluates, logs and watches the clock.
The others follow: they train the chunks that it announces, so they need no shared disk.
"""

import atexit
import hashlib
import json
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import jax
import numpy as np
from jax._src.distributed import global_state
from jax.errors import JaxRuntimeError
from jax.experimental.multihost_utils import broadcast_one_to_all, process_allgather
from jax.sharding import Mesh

from arcbase.envs import InputError
from arcbase.envs.settings import flatten
from arcbase.experiment.errors import RunError
from arcbase.experiment.schema import Distributed
from arcbase.experiment.storage.arrays import typed_like, untyped
from arcbase.experiment.storage.run_folder import is_free
from arcbase.experiment.training import trainer
from arcbase.experiment.training.devices import placed
from arcbase.experiment.training.signals import StopRequest
from arcbase.experiment.training.trainer import TrainState
from arcbase.experiment.training.update import Parts

_FAILURES = "arcbase/failures"  # in the key-value store that process 0 serves
_SILENT_SECONDS = 15  # after which JAX takes a process for dead, and ends the others


@contextmanager
def together(settings: Distributed) -> Iterator[None]:
    """Waits for the other processes. If one of them fails within the block, all end and say why."""
    if not jax.distributed.is_initialized():
        _join(settings)
    store: Any = global_state.client
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=[store, ended])
    watcher.start()
    try:
        try:
            yield
            if jax.process_index() == 0:
                _order(training=False)
        finally:
            ended.set()
            watcher.join()
    except BaseException as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
        status = 2 if isinstance(error, InputError) else 1
        if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
            cause, status = f"signal {error.code - 128}", error.code
        atexit.register(_leave, status)
        with suppress(JaxRuntimeError):
            store.key_value_set(f"{_FAILURES}/{global_state.process_id}", cause)
        if "gloo" in cause.lower() or "nccl" in cause.lower():  # They carry the messages.
            raise RunError(f"Another process was killed, or is out of reach ({cause}).") from None
        raise


def _watch(store: Any, ended: threading.Event) -> None:
    """In a thread, because the main one may be waiting for the process that has failed."""
    with suppress(JaxRuntimeError):  # Process 0 is gone, and JAX says so.
        while not ended.wait(0.25):
            for key, cause in store.key_value_dir_get(_FAILURES):
                print(f"Error: Process {key.split('/')[-1]} stopped ({cause}).", file=sys.stderr)
                _leave(1)


def _leave(status: int) -> NoReturn:
    """Once the others have had time to hear. JAX's own exit would wait five minutes for them."""
    sys.stdout.flush()
    time.sleep(1 if global_state.process_id else 3)
    os._exit(status)


def _join(settings: Distributed) -> None:
    """It must come before any use of a device."""
    # Messages are matched by a fingerprint of the program, which would include its callers' lines.
    # Those differ between the leader and the followers, who would then wait for each other forever.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    address = settings.coordinator_address
    local = address is not None and address.startswith(("127.0.0.1:", "localhost:"))
    try:
        jax.distributed.initialize(
            address,
            settings.num_processes,
            settings.process_id,
            heartbeat_timeout_seconds=_SILENT_SECONDS,
            coordinator_bind_address=address if local else None,  # by default, every interface
        )
    except ValueError as error:
        raise InputError(
            f"Cannot join the other processes: {error} Outside SLURM, set "
            "distributed.coordinator_address and distributed.process_id."
        ) from None


def from_leader(values: dict[str, Any]) -> dict[str, Any]:
    """Process 0's, which must be fit for JSON."""
    text = np.frombuffer(json.dumps(values).encode(), np.uint8)
    return json.loads(_shared(np.resize(text, _shared(np.array([len(text)])))).tobytes())


def check_same_experiment(values: Mapping[str, Any], data: Mapping[str, Any]) -> None:
    fixed = sorted((key, str(value)) for key, value in flatten(values) if not is_free(key))
    digest = hashlib.sha256(repr((fixed, data)).encode()).digest()
    everyones = process_allgather(np.frombuffer(digest, np.uint8))
    if (everyones != everyones[0]).any():
        raise InputError("The processes have different configs or tasks. Give all the same.")


def announce(state: TrainState, first: int, stop: int, planned: int) -> None:
    """Before each `trainer.train`. The followers take our state, which may be a restored one."""
    _order(True, first, stop, planned)
    _shared(state if first == stop else state.totals)


def follow(parts: Parts, mesh: Mesh, seeds: range) -> None:
    state = trainer.start(parts, np.array(seeds, np.uint32), None)
    with StopRequest():  # and never check it: the leader must save first, and then tells us
        while (order := _order())[0]:
            _, first, stop, planned = order
            # An empty chunk opens the run. After it, only the totals change between chunks.
            opening = first == stop
            state = _shared(state) if opening else state.replace(totals=_shared(state.totals))
            given = parts, mesh, placed(mesh, state)
            state = placed(mesh, trainer.train(*given, first, stop, planned)[0])


def _order(training: bool = False, first: int = 0, stop: int = 0, planned: int = 0) -> list[int]:
    """Everybody gets the leader's four numbers."""
    return broadcast_one_to_all(np.array([training, first, stop, planned], np.int32)).tolist()


def _shared[T](arrays: T) -> T:
    """The leader's arrays, sent as bytes because a broadcast is a sum and would change dtypes."""

    def like(leaf: Any, ours: np.ndarray, data: np.ndarray) -> Any:
        return typed_like(leaf, data.astype(np.uint8).view(ours.dtype).reshape(ours.shape))

    plain = jax.tree.map(lambda leaf: np.asarray(untyped(leaf)), arrays)
    as_bytes = jax.tree.map(lambda x: np.frombuffer(x.tobytes(), np.uint8), plain)
    return jax.tree.map(like, arrays, plain, broadcast_one_to_all(as_bytes))
