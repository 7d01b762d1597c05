"""Bit boards: one bit per cell of a square canvas, and the few primitives that the rules need.

Cell (row, column) is bit `row * n + column` of one word up to 5 × 5, and bit `column` of word
`row` above that. Boards combine with & | ^ ~, so under `vmap` a step is element-wise arithmetic
that XLA vectorises across environments. Bits off the canvas are always 0.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

type Board = Array
type Int = Array | int


class Box(NamedTuple):
    """Rows top to bottom and columns left to right; bottom and right are exclusive."""

    top: Int
    left: Int
    bottom: Int
    right: Int


def _word(value: Int) -> Array:
    return jnp.asarray(value).astype(jnp.uint32)


def _span(start: Int, stop: Int) -> Array:
    """Bits start to stop, for start <= stop: _span(1, 4) = 10000 - 00010 = 01110."""
    return (np.uint32(1) << _word(stop)) - (np.uint32(1) << _word(start))


def _slide(word: Array, by: Int) -> Array:
    """A shift towards the high bits, or towards the low ones if `by` is negative."""
    return (word << _word(jnp.maximum(by, 0))) >> _word(jnp.maximum(-by, 0))


def _extent(word: Array) -> tuple[Array, Array]:
    """The lowest set bit, and one past the highest; (0, 0) for no bits."""
    stop = 32 - lax.clz(word).astype(jnp.int32)
    start = lax.population_count(~word & (word - 1)).astype(jnp.int32)
    return jnp.minimum(start, stop), stop


def _any_of(words: Array) -> Array:
    return lax.reduce(words, np.uint32(0), lax.bitwise_or, (words.ndim - 1,))


@dataclass(frozen=True)
class Layout(ABC):
    n: int  # the side of the canvas

    @abstractmethod
    def pack(self, cells: Array) -> Board:
        """From bool[..., H, W]."""

    @abstractmethod
    def unpack(self, board: Board) -> Array:
        """To uint32[H, W] of 0 and 1."""

    @abstractmethod
    def rectangle(self, box: Box) -> Board:
        """The cells of a box that lies on the canvas."""

    @abstractmethod
    def bounds(self, board: Board) -> Box:
        """The box round the set cells; all zeros if there are none."""

    @abstractmethod
    def count(self, board: Board) -> Array: ...

    @abstractmethod
    def shift(self, board: Board, down: Int, right: Int) -> Board:
        """Moves every cell; those that leave the canvas are lost."""

    @abstractmethod
    def mirror_left_right(self, board: Board) -> Board: ...

    @abstractmethod
    def mirror_top_bottom(self, board: Board) -> Board: ...

    @abstractmethod
    def transpose(self, board: Board) -> Board: ...

    @abstractmethod
    def grow(self, seeds: Board, region: Board) -> Board:
        """`seeds` and, at the least, their neighbours in `region`; never across a gap."""

    def flood(self, seeds: Board, region: Board) -> Board:
        """The parts of `region` that are 4-connected to a seed."""

        def spread(carry: tuple[Board, Array]) -> tuple[Board, Array]:
            grown = self.grow(carry[0], region)
            return grown, jnp.any(grown != carry[0])

        return lax.while_loop(lambda carry: carry[1], spread, (seeds, jnp.any(seeds != 0)))[0]


class WordLayout(Layout):
    """A board is uint32[]."""

    @property
    def _places(self) -> np.ndarray:
        return np.arange(self.n**2, dtype=np.uint32).reshape(self.n, self.n)

    def _bits(self, places: np.ndarray) -> np.uint32:
        return np.uint32(sum(1 << int(place) for place in places))

    def pack(self, cells: Array) -> Board:
        return (cells.astype(np.uint32) << self._places).sum((-2, -1), dtype=np.uint32)

    def unpack(self, board: Board) -> Array:
        return (board >> self._places) & 1

    def rectangle(self, box: Box) -> Board:
        # Multiplying by the first column repeats one row's bits in every row.
        columns = _span(box.left, box.right) * self._bits(self._places[:, 0])
        return columns & _span(box.top * self.n, box.bottom * self.n)

    def bounds(self, board: Board) -> Box:
        rows = [(board >> (row * self.n)) & _span(0, self.n) for row in range(self.n)]
        used_rows, used_columns = jnp.uint32(0), jnp.uint32(0)
        for row, cells in enumerate(rows):
            used_rows |= _word(cells != 0) << row
            used_columns |= cells
        (top, bottom), (left, right) = _extent(used_rows), _extent(used_columns)
        return Box(top, left, bottom, right)

    def count(self, board: Board) -> Array:
        return lax.population_count(board).astype(jnp.int32)

    def shift(self, board: Board, down: Int, right: Int) -> Board:
        left_edge, right_edge = jnp.maximum(right, 0), self.n + jnp.minimum(right, 0)
        reachable = self.rectangle(Box(0, left_edge, self.n, right_edge))
        return _slide(board, down * self.n + right) & reachable

    def _permute(self, board: Board, destinations: np.ndarray) -> Board:
        """Cells that travel equally far share a shift: five for a mirror, nine to transpose."""
        distances = destinations.astype(int) - self._places
        moved = jnp.uint32(0)
        for distance in np.unique(distances).tolist():
            cells = board & self._bits(self._places[distances == distance])
            moved |= cells << distance if distance >= 0 else cells >> -distance
        return moved

    def mirror_left_right(self, board: Board) -> Board:
        return self._permute(board, self._places[:, ::-1])

    def mirror_top_bottom(self, board: Board) -> Board:
        return self._permute(board, self._places[::-1])

    def transpose(self, board: Board) -> Board:
        return self._permute(board, self._places.T)

    def grow(self, seeds: Board, region: Board) -> Board:
        right = (seeds << 1) & ~self._bits(self._places[:, 0])
        left = (seeds >> 1) & ~self._bits(self._places[:, -1])
        return (seeds | left | right | seeds << self.n | seeds >> self.n) & region


class RowLayout(Layout):
    """A board is uint32[H]."""

    @property
    def _places(self) -> np.ndarray:
        return np.arange(self.n, dtype=np.uint32)

    def pack(self, cells: Array) -> Board:
        return (cells.astype(np.uint32) << self._places).sum(-1, dtype=np.uint32)

    def unpack(self, board: Board) -> Array:
        return (board[:, None] >> self._places) & 1

    def rectangle(self, box: Box) -> Board:
        rows = np.arange(self.n)
        return jnp.where((box.top <= rows) & (rows < box.bottom), _span(box.left, box.right), 0)

    def bounds(self, board: Board) -> Box:
        top, bottom = _extent(_any_of(_word(board != 0) << self._places))
        left, right = _extent(_any_of(board))
        return Box(top, left, bottom, right)

    def count(self, board: Board) -> Array:
        return lax.population_count(board).astype(jnp.int32).sum()

    def shift(self, board: Board, down: Int, right: Int) -> Board:
        padded = jnp.pad(_slide(board, right) & _span(0, self.n), self.n)
        return lax.dynamic_slice_in_dim(padded, self.n - down, self.n)

    def mirror_left_right(self, board: Board) -> Board:
        # Swap neighbouring bits, then pairs, nibbles, bytes and halves.
        for width, low in enumerate([0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0xFFFF]):
            board = (board & low) << 2**width | (board >> 2**width) & low
        return board >> (32 - self.n)

    def mirror_top_bottom(self, board: Board) -> Board:
        return board[::-1]

    def transpose(self, board: Board) -> Board:
        return _any_of(((board >> self._places[:, None]) & 1) << self._places)

    def grow(self, seeds: Board, region: Board) -> Board:
        """One sweep down the rows and one back up, filling along each row on the way."""

        def sweep(neighbour: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            reached, run = (row[0] | neighbour) & row[1], row[1]
            # A carry runs to the end of its stretch: 01110 + 00010 = 10000 flips all three cells.
            reached |= ((run + reached) ^ run) & run
            for distance in (1, 2, 4, 8, 16):  # No carry runs downwards, so double the reach.
                reached |= (reached >> distance) & run
                run &= run >> distance
            return reached, reached

        down = lax.scan(sweep, jnp.uint32(0), (seeds, region))[1]
        return lax.scan(sweep, jnp.uint32(0), (down, region), reverse=True)[1]


def layout_for(canvas: int) -> Layout:
    return WordLayout(canvas) if canvas <= 5 else RowLayout(canvas)
