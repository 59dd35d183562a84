"""Does a variant's effect differ between cohorts?"""

import numpy as np
from scipy.special import fdtrc

from .conditional import covariate_basis

MIN_GROUP = 5  # fewer people than this could be picked out of a summary


def interaction_test(
    y: np.ndarray, dosage: np.ndarray, cohort: np.ndarray, covariates: np.ndarray
) -> tuple[float, int, float]:
    """F, its numerator degrees of freedom and -log10 p, for adding genotype by cohort to a model that has both.

    A cohort in which the genotype is constant adds nothing.
    """
    indicators = (cohort[:, None] == np.unique(cohort)).astype(float)
    null = np.column_stack([covariates, indicators, dosage])
    small, large = covariate_basis(null), covariate_basis(np.column_stack([null, indicators * dosage[:, None]]))
    added, left = large.shape[1] - small.shape[1], len(y) - large.shape[1] - 1
    if added < 1 or left < 1:
        return np.nan, added, np.nan
    before, after = (np.sum(adjusted(y, basis) ** 2) for basis in (small, large))
    f = max(before - after, 0) / added / (after / left)
    return f, added, abs(np.log10(max(fdtrc(added, left, f), 1e-308)))


def adjusted(y: np.ndarray, basis: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    return centred - basis @ (basis.T @ centred)
