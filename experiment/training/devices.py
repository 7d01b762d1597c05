"""The devices of a run. Environments and minibatches are split among them."""

from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from importlib import metadata
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec, Sharding

from arcbase.envs import InputError
from arcbase.experiment.errors import warn
from arcbase.experiment.storage.arrays import typed_like, untyped


def make_mesh(num_devices: int | None, num_envs: int) -> Mesh:
    visible = jax.device_count()
    count = num_devices or visible
    if count > visible:
        raise InputError(f"arch.num_devices={count}, but JAX sees only {visible}.")
    if count < visible and jax.process_count() > 1:
        raise InputError(
            "A run on several processes uses all their devices. It cannot have arch.num_devices "
            "or arch.policy_per_task."
        )
    if num_envs % count:
        raise InputError(
            f"arch.total_num_envs={num_envs} does not divide among {count} devices. "
            f"Try arch.total_num_envs={-(-num_envs // count) * count}, or set arch.num_devices."
        )
    return Mesh(jax.devices()[:count], ("envs",), axis_types=(AxisType.Auto,))


def memory_of(device: Any) -> int | None:
    """The bytes that this process may use. A CPU has none of its own."""
    return (device.memory_stats() or {}).get("bytes_limit")


def describe_devices(devices: Iterable[Any]) -> str:
    kinds = Counter(device.device_kind for device in devices)
    return ", ".join(f"{count} × {kind}" for kind, count in kinds.items())


def warn_if_no_gpu() -> None:
    """JAX falls back to the CPU when its GPU plugin finds no card, or too old a driver."""
    plugins = metadata.entry_points(group="jax_plugins").names
    asked = (jax.config.jax_platforms or "").startswith("cpu")  # type: ignore[attr-defined]
    if plugins and jax.default_backend() == "cpu" and not asked:
        warn(
            f"JAX has a GPU plugin ({', '.join(sorted(plugins))}) but finds no GPU, so this runs "
            "on the CPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES; CUDA 13 needs driver 580 and "
            "compute capability 7.5. JAX_PLATFORMS=cpu says that the CPU is meant."
        )


def suggest_sizes(num_envs: int) -> None:
    if jax.default_backend() == "gpu" and num_envs < 256:
        warn("These sizes suit a CPU, and leave a GPU mostly idle. arch=gpu has larger ones.")


def split_among(mesh: Mesh) -> AbstractContextManager:
    """Within it, the agents' `shard` splits a batch among the devices."""
    return jax.sharding.use_abstract_mesh(mesh.abstract_mesh) if mesh.size > 1 else nullcontext()


def placed[T](mesh: Mesh, arrays: T) -> T:
    """Whole on every device, as the carry is between chunks, so that `train` is compiled once."""
    whole: Sharding = NamedSharding(mesh, PartitionSpec())
    if mesh.size == 1:  # A mesh is part of an array's type, so `update` would be traced again.
        whole = jax.sharding.make_single_device_sharding(mesh.devices.item())

    def place(x: Any) -> Array:
        if whole.is_fully_addressable or (isinstance(x, Array) and not x.is_fully_addressable):
            return jax.device_put(x, whole)
        # Here `device_put` would wait for the other processes, to compare their values with ours.
        return jax.make_array_from_process_local_data(whole, np.asarray(x))

    return jax.tree.map(lambda x: typed_like(x, place(untyped(x))), arrays)
