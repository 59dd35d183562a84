"""Clumping, as PLINK 1.9 does it."""

import numpy as np


def clump(
    pos: np.ndarray, nlp: np.ndarray, dosage: np.ndarray, *, threshold: float, r2: float, window: int
) -> dict[int, np.ndarray]:
    """Each clump's lead and its other members, strongest lead first. Positions must be sorted.

    A variant whose dosages are all missing has unknown LD, and clumps by distance alone.
    """
    free, unknown, clumps = np.ones(len(pos), bool), np.isnan(dosage).all(axis=1), {}
    for lead in np.argsort(-nlp, kind="stable")[: np.count_nonzero(nlp >= -np.log10(threshold))]:
        if free[lead]:
            free[lead] = False
            near = np.flatnonzero(free & (np.abs(pos - pos[lead]) <= window))
            clumps[int(lead)] = near[(haplotype_r2(dosage[near], dosage[lead]) >= r2) | unknown[near] | unknown[lead]]
            free[clumps[int(lead)]] = False
    return clumps


def haplotype_r2(dosage: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """r2 from maximum-likelihood haplotype frequencies, which PLINK clumps by instead of the dosages' correlation."""
    calls, of_lead = np.round(dosage), (np.round(lead)[:, None] == range(3)).astype(np.float32)
    counts = np.array([(calls == copies).astype(np.float32) @ of_lead for copies in range(3)], float).transpose(0, 2, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        counts /= 2 * counts.sum(axis=(0, 1))
        p, q = (np.arange(3) @ counts.sum(axis=axis) for axis in (1, 0))
        # Only people heterozygous at both have an unknown phase.
        certain = 2 * counts[2, 2] + counts[2, 1] + counts[1, 2]
        both = certain + counts[1, 1] / 2
        for _ in range(200):
            together, apart = both * (1 - p - q + both), (p - both) * (q - both)
            both = certain + counts[1, 1] * np.nan_to_num(together / (together + apart))
        return (both - p * q) ** 2 / (p * (1 - p) * q * (1 - q))
