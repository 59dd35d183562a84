"""Clumping, as PLINK 1.9 does it."""

import numpy as np


def clump(
    pos: np.ndarray, nlp: np.ndarray, factor: np.ndarray, *, threshold: float, r2: float, window: int
) -> dict[int, np.ndarray]:
    """Each clump's lead and its other members, strongest lead first. Positions must be sorted.

    A variant whose row of the LD factor is zero has unknown LD, and clumps by distance alone.
    """
    free, unknown, clumps = np.ones(len(pos), bool), ~factor.any(axis=1), {}
    for lead in np.argsort(-nlp, kind="stable")[: np.count_nonzero(nlp >= -np.log10(threshold))]:
        if not free[lead]:
            continue
        free[lead] = False
        near = slice(np.searchsorted(pos, pos[lead] - window), np.searchsorted(pos, pos[lead] + window, side="right"))
        linked = ((factor[near] @ factor[lead]) ** 2 >= r2) | unknown[near] | unknown[lead]
        clumps[int(lead)] = near.start + np.flatnonzero(linked & free[near])
        free[clumps[int(lead)]] = False
    return clumps
