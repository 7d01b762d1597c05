"""The vote's painters, trained on one task, and their election of a grid.

Every member is trained several times: once on all the demonstrations, and then with one left out
each time. A copy's weight falls with each demonstration that it gets wrong, seen or not, so no
weight is ever zero and a task with a faulty demonstration is still answered.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from arcbase.agents.interface import AgentState
from arcbase.envs.arc.canvases import own_canvas
from arcbase.envs.jit import jit
from arcbase.envs.tasks.files import Task, padded
from arcbase.envs.tasks.numpy_grids import ORIENTATIONS, Grid
from arcbase.solvers.members import Batch, Member, PolicyMember
from arcbase.solvers.painters.features import Features, hand_made_features, sizes

PAIR_SLOTS = 4, 8, 32  # A batch has one of these sizes, so that tasks share compiled programs.


class Voter(NamedTuple):
    member: Member
    state: AgentState
    weight: float


class Panel(NamedTuple):
    voters: Sequence[Voter]
    canvas: int
    output_size: Callable[[Grid], np.ndarray]

    def candidates(self, grid: Grid) -> list[tuple[Grid, float]]:
        """The best one or two outputs for this input, each with its share of the belief."""
        features = _features(padded(grid, self.canvas))
        beliefs = [np.asarray(_predict(*voter[:2], features)) for voter in self.voters]
        weights = [
            voter.weight / len(own)
            for voter, own in zip(self.voters, beliefs, strict=True)
            for _ in own
        ]
        height, width = self.output_size(grid)
        return elect(np.concatenate(beliefs)[:, :height, :width], np.array(weights))


def elect(log_probs: np.ndarray, weights: np.ndarray) -> list[tuple[Grid, float]]:
    """The two best grids and their scores, from M beliefs f32[M, H, W, 10].

    Each belief puts up its likeliest grid, and a grid scores the weighted sum of the probabilities
    that all the beliefs give it: so agreement counts, and so does confidence.
    """
    grids = np.unique(log_probs.argmax(-1).astype(np.int8), axis=0)
    support = log_probs[:, *np.indices(grids.shape[1:]), grids].sum((2, 3), float)  # [M, grids]
    scores = np.logaddexp.reduce(support + np.log(weights)[:, None])
    return [(grids[i], np.exp(scores[i])) for i in np.argsort(-scores, stable=True)[:2]]


def trained_panel(
    entries: Sequence[tuple[Member, int, float]],
    task: Task,
    seed: int,
    num_updates: int,
    mistake_factor: float,
    room: int,
    usual_side: int,
) -> Panel:
    """An entry is a member, the number of its copy, and its weight if it makes no mistake.

    Answers have sides of up to `room`. The canvas exceeds `usual_side` only if one needs it.
    """
    rng, pairs = np.random.default_rng(seed), task.demonstrations
    output_size = _size_rule(pairs, own_canvas(task.side), room)
    side = max([task.side, *(output_size(pair.input).max() for pair in task.tests)])
    canvas = min(own_canvas(side), usual_side if side <= usual_side else room)

    def number() -> np.uint32:
        return rng.integers(2**32, dtype=np.uint32)

    batch = _drawn(pairs, canvas, rng)
    shown, example = int(batch.allowed.sum()), _features(padded(pairs[0].input, canvas))
    states = [_init(member, example, number()) for member, _, _ in entries]
    for update in range(num_updates):
        if update and shown < len(pairs):
            batch = _drawn(pairs, canvas, rng)
        for place, (member, copy, _) in enumerate(entries):
            allowed = batch.allowed.copy()
            if copy and shown > 1:
                allowed[(copy - 1) % shown] = False
            # Without `extra`, the first update and the later ones are one compiled program.
            given = states[place].replace(extra=None), batch._replace(allowed=allowed)
            states[place] = _improve(member, *given, number(), update / num_updates)

    features, targets, _ = jax.device_get(batch)

    def is_wrong(member: Member, state: AgentState, row: int) -> bool:
        own = jax.tree.map(itemgetter(slice(row, row + 1)), features)
        predicted = np.asarray(_predict(member, state, own))[0].argmax(-1)
        return ((predicted != targets[row]) & (targets[row] >= 0)).any()

    voters = []
    for (member, _, weight), state in zip(entries, states, strict=True):
        # The policy has the demonstrations before it, so they cannot test it.
        tested = range(0 if isinstance(member, PolicyMember) else shown)
        mistakes = sum(is_wrong(member, state, row) for row in tested)
        voters.append(Voter(member, state, weight * (mistake_factor**mistakes + 1e-12)))
    return Panel(voters, canvas, output_size)


def _size_rule(pairs: Any, canvas: int, room: int) -> Callable[[Grid], np.ndarray]:
    """For each axis, the first of `Features.sizes` that is right on the most demonstrations."""

    def offered(grid: Grid) -> np.ndarray:
        return np.asarray(sizes(padded(grid, canvas)[None], room))[0]

    right = sum(offered(grid) == np.array(output.shape)[:, None] for grid, output in pairs)
    return lambda grid: offered(grid)[[0, 1], np.argmax(right, -1)]


def _drawn(pairs: Any, canvas: int, rng: np.random.Generator) -> Batch:
    """All the demonstrations, or as many as a batch holds. The first fills any spare slots."""
    count = min(len(pairs), PAIR_SLOTS[-1])
    slots = next(slots for slots in PAIR_SLOTS if slots >= count)
    chosen = [pairs[place] for place in np.sort(rng.permutation(len(pairs))[:count])]
    rows = []
    for turn in ORIENTATIONS.values():
        grids = ([padded(turn(grid), canvas) for grid in pair] for pair in chosen)
        own = [(jax.device_get(_features(grid)), output[None]) for grid, output in grids]
        rows += own + own[:1] * (slots - count)
    features, targets = jax.device_put(jax.tree.map(lambda *each: np.concatenate(each), *rows))
    return Batch(features, targets, np.arange(slots) < count)


# Each is compiled for one grid or one copy, and so serves any number of them.


@jit()
def _features(grid: Array) -> Features:
    return hand_made_features(grid[None, ..., None], len(grid))


@jit(static="member", level=0)
def _init(member: Member, features: Features, number: Array) -> AgentState:
    return member.init(jax.random.key(number), features)


@jit(static="member")
def _improve(
    member: Member, state: AgentState, batch: Batch, number: Array, progress: Array
) -> AgentState:
    return member.improve(state, batch, jax.random.key(number), progress)


@jit(static="member")
def _predict(member: Member, state: AgentState, features: Features) -> Array:
    return member.predict(state, features)
