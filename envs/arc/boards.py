"""Bit boards: one bit per cell of a square canvas, and the few primitives that the rules need.

How the environment is laid out, and why it is fast:

- Up to 5 × 5 a board is one uint32, with cell (row, column) at bit `row * 5 + column`. Above that
  it is a word per row, with the cell at bit `column`. Bits off the canvas are always 0.
- A grid (grids.py) is four boards, one for each bit of the colour, and a height and a width.
- Boards combine with & | ^ ~, so under `vmap` a step is element-wise arithmetic that XLA
  vectorises across environments. Every operation (operations.py) is applied at every step, to a
  set of cells that is empty unless it is the chosen one.
- XLA makes a loop for each array that it keeps. `settle` marks what several of those loops share.
- Only observations, rewards that look at cells, and checkpoints unpack boards to plain grids.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

STRIDE = 5

type Board = Array
type Int = Array | int


class Box(NamedTuple):
    """Rows top to bottom and columns left to right; bottom and right are exclusive."""

    top: Int
    left: Int
    bottom: Int
    right: Int


def settle[T](arrays: T) -> T:
    """Has XLA compute `arrays` once and keep them.

    Left alone it repeats cheap-looking arithmetic in every loop that uses the result, and a
    gather or a reversal that is fused into a loop stops that whole loop from being vectorised.
    """
    return lax.optimization_barrier(arrays)


def traced_once[F: Callable[..., Any]](function: F) -> F:
    """For functions of a layout that a step calls many times. XLA still fuses across the calls."""
    return cast(F, jax.jit(function, static_argnums=0))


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
    return start & 31, stop


def any_of(words: Array) -> Array:
    return lax.reduce(words, np.uint32(0), lax.bitwise_or, (words.ndim - 1,))


def _as_bytes(planes: Sequence[Board], padding: Board) -> Array:
    """int8[..., 32]: the colour at each bit of a word, or -1. Four cells are made at a time."""

    def to_bytes(board: Board) -> Array:
        # The product holds four copies, 7 bits apart, so bit i of copy i starts byte i.
        four_cells = (board[..., None] >> np.arange(0, 32, 4, dtype=np.uint32)) & 0b1111
        return (four_cells * 0x00204081) & 0x01010101

    words = to_bytes(padding) * 0xFF
    for k, plane in enumerate(planes):
        words |= to_bytes(plane) << k
    return lax.bitcast_convert_type(settle(words), jnp.int8).reshape(*padding.shape, 32)


@dataclass(frozen=True)
class Layout(ABC):
    n: int  # the side of the canvas

    @abstractmethod
    def pack(self, cells: Array) -> Board:
        """From bool[..., H, W]."""

    @abstractmethod
    def unpack(self, planes: Sequence[Board], padding: Board) -> Array:
        """To int8[H, W]: bit k from plane k, and -1 on `padding`, where the planes are 0."""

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
    def flood(self, seeds: Board, region: Board) -> Board:
        """The parts of `region` that are 4-connected to a seed."""


class WordLayout(Layout):
    """A board is uint32[]."""

    @property
    def _places(self) -> np.ndarray:
        rows, columns = np.indices((self.n, self.n), np.uint32)
        return rows * STRIDE + columns

    def _bits(self, places: np.ndarray) -> np.uint32:
        return np.uint32(sum(1 << int(place) for place in places))

    def pack(self, cells: Array) -> Board:
        return (cells.astype(np.uint32) << self._places).sum((-2, -1), dtype=np.uint32)

    def unpack(self, planes: Sequence[Board], padding: Board) -> Array:
        cells = settle(_as_bytes(*settle((planes, padding))))[: STRIDE**2]
        return cells.reshape(STRIDE, STRIDE)[: self.n, : self.n]

    @traced_once
    def rectangle(self, box: Box) -> Board:
        # Multiplying by the first column repeats one row's bits in every row.
        columns = _span(box.left, box.right) * self._bits(self._places[:, 0])
        return columns & _span(box.top * STRIDE, box.bottom * STRIDE)

    @traced_once
    def bounds(self, board: Board) -> Box:
        used_rows, used_columns = jnp.uint32(0), jnp.uint32(0)
        for row in range(self.n):
            cells = (board >> (row * STRIDE)) & self._bits(self._places[0])
            used_rows |= _word(cells != 0) << row
            used_columns |= cells
        (top, bottom), (left, right) = _extent(used_rows), _extent(used_columns)
        return Box(top, left, bottom, right)

    def count(self, board: Board) -> Array:
        return lax.population_count(board).astype(jnp.int32)

    @traced_once
    def shift(self, board: Board, down: Int, right: Int) -> Board:
        left_edge, right_edge = jnp.maximum(right, 0), self.n + jnp.minimum(right, 0)
        reachable = self.rectangle(Box(0, left_edge, self.n, right_edge))
        return _slide(board, down * STRIDE + right) & reachable

    def _permute(self, board: Board, destinations: np.ndarray) -> Board:
        """Cells that travel equally far share a shift: five for a mirror, nine to transpose."""
        distances = destinations.astype(int) - self._places
        moved = jnp.uint32(0)
        for distance in np.unique(distances).tolist():
            cells = board & self._bits(self._places[distances == distance])
            moved |= cells << distance if distance >= 0 else cells >> -distance
        return moved

    @traced_once
    def mirror_left_right(self, board: Board) -> Board:
        return self._permute(board, self._places[:, ::-1])

    @traced_once
    def mirror_top_bottom(self, board: Board) -> Board:
        return self._permute(board, self._places[::-1])

    @traced_once
    def transpose(self, board: Board) -> Board:
        return self._permute(board, self._places.T)

    def flood(self, seeds: Board, region: Board) -> Board:
        # No two cells of a region on 5 × 5 are more than 16 steps apart. Taking them all is
        # several times faster than a loop that asks every environment whether it has finished.
        from_left = region & ~self._bits(self._places[:, 0])
        from_right = region & ~self._bits(self._places[:, -1])
        for _ in range(min(16, self.n**2 - 1)):
            vertical = (seeds << STRIDE | seeds >> STRIDE) & region
            seeds |= vertical | (seeds << 1) & from_left | (seeds >> 1) & from_right
        return settle(seeds)


class RowLayout(Layout):
    """A board is uint32[H]."""

    @property
    def _places(self) -> np.ndarray:
        return np.arange(self.n, dtype=np.uint32)

    def pack(self, cells: Array) -> Board:
        return (cells.astype(np.uint32) << self._places).sum(-1, dtype=np.uint32)

    def unpack(self, planes: Sequence[Board], padding: Board) -> Array:
        return _as_bytes(*settle((planes, padding)))[:, : self.n]

    @traced_once
    def rectangle(self, box: Box) -> Board:
        rows = np.arange(self.n)
        return jnp.where((box.top <= rows) & (rows < box.bottom), _span(box.left, box.right), 0)

    @traced_once
    def bounds(self, board: Board) -> Box:
        top, bottom = _extent(any_of(_word(board != 0) << self._places))
        left, right = _extent(any_of(board))
        return Box(top, left, bottom, right)

    def count(self, board: Board) -> Array:
        return lax.population_count(board).astype(jnp.int32).sum()

    @traced_once
    def shift(self, board: Board, down: Int, right: Int) -> Board:
        origin = np.arange(self.n) - down
        rows = settle(board).at[origin].get(mode="clip", wrap_negative_indices=False)
        rows = _slide(settle(rows), right) & _span(0, self.n)
        return jnp.where((origin >= 0) & (origin < self.n), rows, 0)

    @traced_once
    def mirror_left_right(self, board: Board) -> Board:
        # Swap neighbouring bits, then pairs, nibbles, bytes and halves.
        for width, low in enumerate([0x55555555, 0x33333333, 0x0F0F0F0F, 0x00FF00FF, 0xFFFF]):
            board = (board & low) << 2**width | (board >> 2**width) & low
        return board >> (32 - self.n)

    @traced_once
    def mirror_top_bottom(self, board: Board) -> Board:
        return settle(settle(board)[::-1])

    @traced_once
    def transpose(self, board: Board) -> Board:
        return any_of(((settle(board) >> self._places[:, None]) & 1) << self._places)

    def flood(self, seeds: Board, region: Board) -> Board:
        """Fills along the rows and the columns, until nothing is left."""

        def sweep(neighbour: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            reached = _along_rows(row[0] | neighbour, row[1])
            return reached, reached

        def down_and_up(carry: tuple[Board, Array]) -> tuple[Board, Array]:
            down = lax.scan(sweep, jnp.uint32(0), (carry[0], region))[1]
            up = lax.scan(sweep, jnp.uint32(0), (down, region), reverse=True)[1]
            return up, any_of(up[:-1] & region[1:] & ~up[1:]) != 0

        def all_rows_at_once(carry: tuple[Board, Array]) -> tuple[Board, Array]:
            """Slower on a CPU, but in a sweep a GPU launches kernels for each row."""
            reached, run = _along_rows(carry[0], region), region
            for distance in (d for d in (1, 2, 4, 8, 16) if d < self.n):
                run &= _lowered(run, distance // 2 or 1)  # in the region, as are so many above it
                reached |= _lowered(reached, distance) & run | _lowered(reached & run, -distance)
            return reached, any_of(reached & ~carry[0]) != 0

        grow = down_and_up if jax.default_backend() == "cpu" else all_rows_at_once
        return lax.while_loop(lambda carry: carry[1], grow, (seeds, any_of(seeds) != 0))[0]


def _along_rows(seeds: Array, run: Array) -> Array:
    reached = seeds & run
    # A carry runs to the end of its stretch: 01110 + 00010 = 10000 flips all three cells.
    reached |= ((run + reached) ^ run) & run
    for distance in (1, 2, 4, 8, 16):  # No carry runs downwards, so double the reach.
        reached |= (reached >> distance) & run
        run &= run >> distance
    return reached


def _lowered(board: Board, rows: int) -> Board:
    return lax.pad(board, np.uint32(0), [(rows, -rows, 0)])


def layout_for(canvas: int) -> Layout:
    return WordLayout(canvas) if canvas <= STRIDE else RowLayout(canvas)
