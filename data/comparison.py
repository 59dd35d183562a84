"""Pairing two methods' sets."""

from collections.abc import Mapping, Set
from typing import NamedTuple

MEANINGFUL_PERCENT = 10  # of change in an effect, as the all-but-one paper has it


class Pair(NamedTuple):
    signal: int | None  # None where a set of the other method has no partner
    other_signal: int | None
    size: int
    other_size: int
    shared: int


def pair_by_overlap(sets: Mapping[int, Set[str]], others: Mapping[int, Set[str]]) -> list[Pair]:
    """Each set with the one that it most resembles, best pairs first. Sets that share no member stay single."""
    candidates = [(len(a & b) / len(a | b), -i, -j) for i, a in sets.items() for j, b in others.items() if a & b]
    partner: dict[int, int] = {}
    for _, i, j in sorted(candidates, reverse=True):
        if -i not in partner and -j not in partner.values():
            partner[-i] = -j
    singles = [(None, j) for j in others if j not in partner.values()]
    return [_pair(sets, others, i, j) for i, j in [*((i, partner.get(i)) for i in sets), *singles]]


def pair_by_rank(sets: Mapping[int, Set[str]], others: Mapping[int, Set[str]]) -> list[Pair]:
    """First with first, and so on, as the all-but-one paper does."""
    return [_pair(sets, others, i, j) for i, j in zip(sorted(sets), sorted(others), strict=False)]


def pair_unions(sets: Mapping[int, Set[str]], others: Mapping[int, Set[str]]) -> list[Pair]:
    ours, theirs = (set[str]().union(*group.values()) for group in (sets, others))
    return [Pair(None, None, len(ours), len(theirs), len(ours & theirs))]


PAIRINGS = {"overlap": pair_by_overlap, "rank": pair_by_rank, "union": pair_unions}


def _pair(sets: Mapping[int, Set[str]], others: Mapping[int, Set[str]], i: int | None, j: int | None) -> Pair:
    a, b = sets[i] if i else set(), others[j] if j else set()
    return Pair(i, j, len(a), len(b), len(a & b))
