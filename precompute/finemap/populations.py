"""Does a variant's effect differ between cohorts?"""

import numpy as np
import pandas as pd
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
    before, after = (np.sum(_adjusted(y, basis) ** 2) for basis in (small, large))
    f = max(before - after, 0) / added / (after / left)
    return f, added, abs(np.log10(max(fdtrc(added, left, f), 1e-308)))


def group_means(y: np.ndarray, dosage: np.ndarray, cohort: np.ndarray, covariates: np.ndarray) -> pd.DataFrame:
    """Covariate-adjusted expression by cohort and genotype, in groups large enough to show.

    Residuals sum to zero, so exact means of the other groups would give a withheld person's value by subtraction.
    They are therefore centred among the people shown, and rounded.
    """
    people = pd.DataFrame({"cohort": cohort, "copies": dosage.round().astype(int)})
    people["value"] = _adjusted(y, covariate_basis(covariates))
    shown = people[people.groupby(["cohort", "copies"]).value.transform("size") >= MIN_GROUP]
    groups = (
        (shown.value - shown.value.mean())
        .groupby([shown.cohort, shown.copies])
        .agg(people="size", mean="mean", sd="std")
    )
    step = people.value.std() / 50
    return groups.assign(**{name: (groups[name] / step).round() * step for name in ("mean", "sd")}).reset_index()


def _adjusted(y: np.ndarray, basis: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    return centred - basis @ (basis.T @ centred)
