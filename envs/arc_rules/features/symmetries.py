"""Finds a grid's repeats, mirrors and rotations at any offset, by cross-correlation."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from arcbase.envs.arc_rules.features.grids import cached
from arcbase.envs.tasks.numpy_grids import ORIENTATIONS, Grid, placed, tally

UNKNOWN = 10  # a colour that no grid has
_TURNS = list(ORIENTATIONS.values())
_MOST_MAPS = 24
_LEAST_EVIDENCE = 8  # in nats


class Map(NamedTuple):
    """An orientation, and then a shift."""

    turn: int
    down: int
    right: int

    def __call__(self, grid: Grid, fill: int) -> Grid:
        return placed(_TURNS[self.turn](grid), grid.shape, self.down, self.right, fill)


class Matches(NamedTuple):
    """For every map: f32[8, S, S], where a negative shift counts from the end."""

    overlap: np.ndarray  # cells that are known on both sides
    agreeing: np.ndarray
    evidence: np.ndarray  # the surprise of those that agree, given the colours' frequencies


@cached
def matches(grid: Grid, unknown: int) -> Matches:
    colours, spectra, products = _spectra(grid)
    known = colours != unknown
    counts = tally(grid)[colours] * known
    surprise = known * -np.log((counts + 0.5) / (counts.sum() + 2))
    cells = spectra[:, known].sum(1)
    sums = np.einsum("wc,tcij->wtij", np.array([known, surprise], np.float32), products)
    overlap, agreeing, evidence = fft.irfft2(np.array([cells[0] * cells.conj(), *sums]))
    evidence[0, 0, 0] = 0  # the identity
    return Matches(overlap.round(), agreeing.round(), evidence.round(2))


def best_maps(scores: np.ndarray, count: int) -> list[Map]:
    """Those with a score above 0, best first."""
    found, side = np.flatnonzero(scores > 0), scores.shape[-1]
    best = found[np.argsort(-scores.ravel()[found], kind="stable")[:count]]
    turns, *shifts = np.unravel_index(best, scores.shape)
    signed = ((np.array(shifts) + side // 2) % side - side // 2).tolist()
    return [*map(Map, turns.tolist(), *signed)]


@cached
def repaired(grid: Grid, unknown: int) -> Grid:
    """Fills in the cells of one colour, by the maps under which all the other cells agree."""
    if not (grid == unknown).any():
        return grid
    overlap, agreeing, evidence = matches(grid, unknown)
    maps = best_maps((evidence - _LEAST_EVIDENCE) * (agreeing >= 0.99 * overlap), _MOST_MAPS)
    # After any progress, the surest map goes first again.
    turn = 0
    while turn < len(maps) and (grid == unknown).any():
        image = maps[turn](grid, unknown)
        filled = (grid == unknown) & (image != unknown)
        grid, turn = np.where(filled, image, grid), 0 if filled.any() else turn + 1
    return grid


def hidden_colour(grid: Grid) -> int:
    """The colour without which the grid is most symmetric."""

    def evidence(colour: int) -> float:
        overlap, agreeing, found = matches(grid, colour)
        return np.sort((found * (agreeing == overlap)).ravel())[-8:].sum()

    return int(max(np.unique(grid), key=evidence))


def denoised(grid: Grid) -> Grid:
    """Each cell's commonest colour under the maps that agree best."""
    overlap, agreeing, evidence = matches(grid, UNKNOWN)
    share = agreeing / (overlap + 4) * (overlap > grid.size / 4) * (evidence > 0)
    images = [each(grid, UNKNOWN) for each in best_maps(share - 0.85 * share.max(), _MOST_MAPS)]
    places = (UNKNOWN + 1) * np.arange(grid.size).reshape(grid.shape)
    votes = 2 * np.bincount(
        np.add(places, [grid, *images]).ravel(), None, (UNKNOWN + 1) * grid.size
    )
    votes[places + grid] += 1  # A cell's own colour breaks a tie.
    return votes.reshape(*grid.shape, -1)[..., :UNKNOWN].argmax(-1).astype(np.int8)


@cached
def _spectra(grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The C colours, their spectra [8, C, ...] in each orientation, and those times the first."""
    colours, side = np.unique(grid), 2 * fft.next_fast_len(max(grid.shape), real=True)
    turned = np.array([placed(turn(grid), (max(grid.shape),) * 2, 0, 0, -1) for turn in _TURNS])
    spectra = fft.rfft2(np.float32(turned[:, None] == colours[:, None, None]), (side, side))
    return colours, spectra, spectra[0] * spectra.conj()
