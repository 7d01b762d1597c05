"""One run on several processes, with `jax.distributed`.

Process 0 leads: it alone reads and writes the run folder, evaluates, logs and watches the clock.
The others follow: they train the chunks that it announces, so they need no shared disk.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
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

TRAIN, FINISHED, STOPPED = range(3)


def join(settings: Distributed) -> None:
    """Waits for the other processes. It must come before any use of a device."""
    if settings.num_processes == 1 or jax.distributed.is_initialized():
        return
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
            coordinator_bind_address=address if local else None,  # by default, every interface
        )
    except ValueError as error:
        raise InputError(
            f"Cannot join the other processes: {error} Outside SLURM, set "
            "distributed.coordinator_address and distributed.process_id."
        ) from None


def from_leader(values: dict[str, Any]) -> dict[str, Any]:
    """Process 0's, which must be fit for JSON."""
    if jax.process_count() == 1:
        return values
    text = np.frombuffer(json.dumps(values).encode(), np.uint8)
    return json.loads(_shared(np.resize(text, _order(len(text))[0])).tobytes())


def check_same_experiment(values: Mapping[str, Any], data: Mapping[str, Any]) -> None:
    if jax.process_count() > 1:
        fixed = sorted((key, str(value)) for key, value in flatten(values) if not is_free(key))
        digest = hashlib.sha256(repr((fixed, data)).encode()).digest()
        everyones = process_allgather(np.frombuffer(digest, np.uint8))
        if (everyones != everyones[0]).any():
            raise InputError("The processes have different configs or tasks. Give all the same.")


@contextmanager
def leading() -> Iterator[None]:
    """Lets the followers go at the end, whatever ends it."""
    outcome = STOPPED
    try:
        yield
        outcome = FINISHED
    finally:
        _order(outcome)


def announce(state: TrainState, first: int, stop: int, planned: int) -> None:
    """Before each `trainer.train`. The followers take our state, which may be a restored one."""
    if jax.process_count() > 1:
        _order(TRAIN, first, stop, planned)
        _shared(state if first == stop else state.totals)


def follow(parts: Parts, mesh: Mesh, seeds: range) -> None:
    state = trainer.start(parts, np.array(seeds, np.uint32), None)
    with StopRequest():  # and never check it: the leader must save first, and then tells us
        while (order := _order())[0] == TRAIN:
            _, first, stop, planned = order
            # An empty chunk opens the run. After it, only the totals change between chunks.
            opening = first == stop
            state = _shared(state) if opening else state.replace(totals=_shared(state.totals))
            given = parts, mesh, placed(mesh, state)
            state = placed(mesh, trainer.train(*given, first, stop, planned)[0])
    if order[0] == STOPPED:
        raise RunError("Process 0 stopped before the end. Its output says why.")


def _order(kind: int = 0, first: int = 0, stop: int = 0, planned: int = 0) -> list[int]:
    """Everybody gets the leader's four numbers."""
    return broadcast_one_to_all(np.array([kind, first, stop, planned], np.int32)).tolist()


def _shared[T](arrays: T) -> T:
    """The leader's arrays, sent as bytes because a broadcast is a sum and would change dtypes."""

    def like(leaf: Any, ours: np.ndarray, data: np.ndarray) -> Any:
        return typed_like(leaf, data.astype(np.uint8).view(ours.dtype).reshape(ours.shape))

    plain = jax.tree.map(lambda leaf: np.asarray(untyped(leaf)), arrays)
    as_bytes = jax.tree.map(lambda x: np.frombuffer(x.tobytes(), np.uint8), plain)
    return jax.tree.map(like, arrays, plain, broadcast_one_to_all(as_bytes))
