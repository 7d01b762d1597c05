"""Finds short lists of rules: a beam search, whose rules grow as in FOIL (Quinlan 1990)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arcbase.envs.arc_rules.features.conditions import count
from arcbase.envs.arc_rules.features.rules import Rule
from arcbase.solvers.programs.evidence import Evidence

MAX_RULES, MAX_CONDITIONS = 8, 4
_RULE_BITS = 3
_UNCONFIRMED_BITS = 8  # for a rule that helps in only one demonstration
_COLOURINGS_TRIED = 4  # by each of three measures
_MARGIN = 10  # A list with this many bits more than the best is given up.

type Indices = tuple[int, tuple[int, ...]]  # a rule's colouring and conditions, in the evidence


class Draft(NamedTuple):
    rules: tuple[Indices, ...]
    length: float  # in bits
    right: np.ndarray  # the cells that it gets right
    errors: int

    @property
    def bits(self) -> float:
        """Wrong cells come in patches, so each further one says less."""
        return self.length + 20 * self.errors**0.5 + 40 * (self.errors > 0)

    def named(self, evidence: Evidence) -> tuple[Rule, ...]:
        return tuple(
            Rule(evidence.colourings[colouring], tuple(map(evidence.condition, conditions)))
            for colouring, conditions in self.rules
        )


def beam_search(evidence: Evidence, width: int, bound: float) -> list[Draft]:
    """Every list that was in the beam, best first. None is longer than `bound` bits."""
    found = beam = [draft_of(evidence, ())]
    for _ in range(MAX_RULES):
        bound = min(bound, *(draft.bits + _MARGIN for draft in found))
        beam = [draft for draft in beam if draft.errors and draft.length + 8 < bound]
        longer = [_with(evidence, d, rule) for d in beam for rule in _next_rules(evidence, d)]
        distinct: dict[bytes, Draft] = {}
        for draft in sorted(longer, key=lambda draft: draft.bits):
            distinct.setdefault(draft.right.tobytes(), draft)
        beam = [draft for draft in distinct.values() if draft.length < bound][:width]
        found = found + beam + [draft for draft in longer if not draft.errors]
    return sorted(found, key=lambda draft: draft.bits)


def variants(evidence: Evidence, draft: Draft, rng: np.random.Generator) -> Iterator[Draft]:
    """Lists that are right wherever this one is, by Gibbs sampling with a prior of 2 ** -bits.

    A few demonstrations leave many features equally good, and a test input may tell them apart.
    """
    rules = list(draft.rules)

    def draw(fits: np.ndarray, bits: np.ndarray) -> int:
        return int(fits[(rng.gumbel(size=len(fits)) - 0.5 * bits[fits]).argmax()])

    while True:
        for place, (colouring, conditions) in enumerate(rules):
            covered = [_where(evidence, later) for _, later in rules[place + 1 :]]
            seen = draft.right & ~np.bitwise_or.reduce([0 * draft.right, *covered])
            needed = seen & ~draft_of(evidence, tuple(rules[:place])).right
            banned = seen & ~evidence.right[colouring]
            for _ in range(len(conditions)):
                conditions = conditions[1:]
                if (left := banned & _where(evidence, conditions)).any():
                    fits = _separating(evidence.holds, needed, left)
                    conditions = (*conditions, draw(fits, evidence.condition_bits))
            fits = _separating(evidence.right, seen & _where(evidence, conditions), 0 * seen)
            rules[place] = draw(fits, evidence.colouring_bits), conditions
        yield draft_of(evidence, tuple(rules))


def draft_of(evidence: Evidence, rules: tuple[Indices, ...]) -> Draft:
    right = evidence.right_at_first
    draft = Draft((), 0, right, int(count(evidence.cells & ~right)))
    for rule in rules:
        draft = _with(evidence, draft, rule)
    return draft


def _with(evidence: Evidence, draft: Draft, rule: Indices) -> Draft:
    colouring, conditions = rule
    where = _where(evidence, conditions)
    right = (draft.right & ~where) | (evidence.right[colouring] & where)
    helped = (evidence.pairs & right & ~draft.right).any(1).sum()
    length = _RULE_BITS + evidence.colouring_bits[colouring] + _UNCONFIRMED_BITS * (helped == 1)
    length += sum(evidence.condition_bits[condition] for condition in conditions)
    errors = int(count(evidence.cells & ~right))
    return Draft((*draft.rules, rule), draft.length + float(length), right, errors)


def _where(evidence: Evidence, conditions: tuple[int, ...]) -> np.ndarray:
    cells = evidence.cells
    for condition in conditions:
        cells = cells & evidence.holds[condition]
    return cells


def _separating(sets: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """The indices of the sets that have all of some cells, and none of some others."""
    found = np.arange(len(sets))
    for word in np.flatnonzero(inside | outside):
        found = found[sets[found, word] & (inside[word] | outside[word]) == inside[word]]
    return found


def _next_rules(evidence: Evidence, draft: Draft) -> Iterator[Indices]:
    fixes, harms = evidence.right & ~draft.right, ~evidence.right & draft.right
    bits = evidence.condition_bits[evidence.distinct]
    for colouring in _promising(count(fixes), count(harms), evidence.colouring_bits):
        good, bad = fixes[colouring], harms[colouring]
        conditions: tuple[int, ...] = ()
        yield colouring, conditions
        while bad.any() and len(conditions) < MAX_CONDITIONS:
            fixed, harmed = evidence.count_each(good), evidence.count_each(bad)
            # The best condition to stop at, and the best to go on from.
            last = (20 * np.sqrt(draft.errors - fixed + 2 * harmed) + bits).argmin()
            yield colouring, (*conditions, int(evidence.distinct[last]))
            purity = np.log2((fixed + 1e-6) / (fixed + harmed + 1e-6))
            gain = fixed * (purity - np.log2(count(good) / count(good | bad)))
            best = int(evidence.distinct[(gain * (1 - bits / 60)).argmax()])
            if gain.max() < 1e-3:
                break
            conditions = (*conditions, best)
            good, bad = good & evidence.holds[best], bad & evidence.holds[best]
            yield colouring, conditions


def _promising(fixed: np.ndarray, harmed: np.ndarray, bits: np.ndarray) -> list[int]:
    """Colourings that mend many cells, spoil few, or are cheap. Look-alikes count once."""
    useful = np.flatnonzero(fixed)
    useful = useful[np.argsort(bits[useful], kind="stable")]
    useful = useful[np.unique(fixed[useful] * 100_000 + harmed[useful], return_index=True)[1]]
    mends, spoils, cost = np.log(fixed[useful]), np.log(fixed + harmed + 1)[useful], bits[useful]
    measures = 3 * mends - spoils / 2 - cost / 20, 2 * mends - spoils - cost / 20, mends - cost
    best = [useful[np.argsort(-each, kind="stable")[:_COLOURINGS_TRIED]] for each in measures]
    return sorted(set(np.concatenate(best).tolist()))
