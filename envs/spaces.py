"""Observation and action spaces. Each action space defines the layout of its action mask."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

type GridAction = dict[str, Array]


@dataclass(frozen=True)
class ArraySpace:
    shape: tuple[int, ...]
    dtype: Any
    minimum: float
    maximum: float
    channels: tuple[str, ...] = ()  # on ARC, the names of the last axis

    def zeros(self, *batch: int) -> Array:
        return jnp.zeros((*batch, *self.shape), self.dtype)


@dataclass(frozen=True)
class DictSpace:
    """Observations that are a dict of arrays."""

    parts: tuple[tuple[str, ArraySpace], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the parts, flattened and joined."""
        return (sum(math.prod(part.shape) for _, part in self.parts),)

    def zeros(self, *batch: int) -> dict[str, Array]:
        return {name: part.zeros(*batch) for name, part in self.parts}


type ObservationSpace = ArraySpace | DictSpace


class ActionSpace(ABC):
    @abstractmethod
    def sample(self, key: Array) -> Any:
        """One action, uniformly at random and ignoring the action mask."""

    @abstractmethod
    def open_mask(self) -> Array:
        """The action mask that rules nothing out."""

    def usage(self, actions: Any) -> dict[str, Array]:
        """Diagnostics of a batch of actions."""
        return {}


@dataclass(frozen=True)
class Discrete(ActionSpace):
    """An integer below `size`. The action mask is bool[size]."""

    size: int

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, (), 0, self.size)

    def open_mask(self) -> Array:
        return jnp.ones(self.size, bool)

    def flatten(self, action: Array) -> Array:
        return action

    def unflatten(self, number: Array) -> Array:
        return number

    def flatten_mask(self, mask: Array) -> Array:
        return mask


@dataclass(frozen=True)
class Continuous(ActionSpace):
    """f32[size], clipped to between -1 and 1. Its action mask rules nothing out."""

    size: int

    def sample(self, key: Array) -> Array:
        return jax.random.uniform(key, (self.size,), minval=-1, maxval=1)

    def open_mask(self) -> Array:
        return jnp.ones(self.size, bool)


@dataclass(frozen=True)
class GridSpace(ActionSpace):
    """An operation and a selection of cells.

    An action holds the operation's id. The axis A of a mask runs over `operations`, so the two
    differ when only some operations are allowed; `operation_index` and `operation` convert.
    """

    canvas: int
    operations: tuple[int, ...]
    names: tuple[str, ...]

    @abstractmethod
    def selection(self, action: GridAction) -> Any:
        """One action's cells as bool[H, W]."""

    def operation_index(self, operation: Array) -> Array:
        indices = np.zeros(max(self.operations) + 1, np.int32)
        indices[list(self.operations)] = range(len(self.operations))
        return jnp.asarray(indices)[operation]

    def operation(self, index: Array) -> Array:
        return jnp.asarray(self.operations, jnp.int32)[index]

    def open_mask(self) -> Array:
        return jnp.ones((self.canvas, self.canvas, len(self.operations)), bool)

    def usage(self, actions: GridAction) -> dict[str, Array]:
        shares = (actions["operation"].reshape(-1, 1) == np.array(self.operations)).mean(0)
        return {f"operations/{name}": share for name, share in zip(self.names, shares, strict=True)}


class MaskSpace(GridSpace):
    """{"operation", "selection": bool[H, W]}. The mask, bool[H, W, A], has the cells to offer."""

    def sample(self, key: Array) -> GridAction:
        operation_key, selection_key = jax.random.split(key)
        index = jax.random.randint(operation_key, (), 0, len(self.operations))
        selection = jax.random.bernoulli(selection_key, shape=(self.canvas, self.canvas))
        return {"operation": self.operation(index), "selection": selection}

    def selection(self, action: GridAction) -> Any:
        cells = action["selection"]
        return cells.astype(bool) if isinstance(cells, Array) else np.asarray(cells, bool)


class CoordinateSpace(GridSpace):
    """An operation and a few coordinates, which can be numbered: the operation varies slowest."""

    coordinates: tuple[str, ...]

    @property
    def _shape(self) -> tuple[int, ...]:
        return (len(self.operations), *(self.canvas for _ in self.coordinates))

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def sample(self, key: Array) -> GridAction:
        return self.unflatten(jax.random.randint(key, (), 0, self.size))

    def flatten(self, action: GridAction) -> Array:
        number = self.operation_index(action["operation"])
        for name in self.coordinates:
            number = number * self.canvas + action[name]
        return number

    def unflatten(self, number: Array) -> GridAction:
        index, *places = jnp.unravel_index(number, self._shape)
        coordinates = dict(zip(self.coordinates, places, strict=True))
        return {"operation": self.operation(index), **coordinates}

    def selection(self, action: GridAction) -> Any:
        places, lines = [action[name] for name in self.coordinates], np.arange(self.canvas)
        rows, columns = ((lines - places[i]) * (lines - places[i - 2]) <= 0 for i in (0, 1))
        return rows[:, None] & columns

    @abstractmethod
    def flatten_mask(self, mask: Array) -> Array:
        """One action mask as bool[size]."""


class PointSpace(CoordinateSpace):
    """{"operation", "row", "column"}. The mask is bool[H, W, A]."""

    coordinates = ("row", "column")

    def flatten_mask(self, mask: Array) -> Array:
        return mask.transpose(2, 0, 1).ravel()


class BoxSpace(CoordinateSpace):
    """{"operation", "row1", "column1", "row2", "column2"}: two corners, in either order.

    The mask is bool[2, H, W, A]. Layer 0 allows the box of that one cell. Layer 1 allows the cell
    as a corner of a larger box, which is allowed when both of its corners are.
    """

    coordinates = ("row1", "column1", "row2", "column2")

    def open_mask(self) -> Array:
        return jnp.stack([super().open_mask()] * 2)

    def flatten_mask(self, mask: Array) -> Array:
        single, corner = mask.reshape(2, self.canvas**2, -1).transpose(0, 2, 1)
        same_cell = np.eye(self.canvas**2, dtype=bool)
        return jnp.where(same_cell, single[..., None], corner[..., None] & corner[:, None]).ravel()
