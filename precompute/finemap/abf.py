"""Approximate Bayes factors (Wakefield 2009), with coloc's priors."""

import numpy as np

QUANTITATIVE_SD = 0.15  # of an effect, in standard deviations of the trait
LOG_ODDS_SD = 0.2
Z_ONLY_SHRINKAGE = 50 / 51


def log_abf(z: np.ndarray, shrinkage: np.ndarray | float) -> np.ndarray:
    """Natural-log Bayes factors, where `shrinkage` is prior variance / (prior variance + se^2)."""
    return 0.5 * (np.log1p(-shrinkage) + shrinkage * z * z)


def shrinkage(se: np.ndarray, prior_sd: float) -> np.ndarray:
    return np.minimum(prior_sd**2 / (prior_sd**2 + se**2), 1 - 1e-12)


def trait_sd(se: np.ndarray, maf: np.ndarray, n: np.ndarray) -> float:
    """A quantitative trait's standard deviation, from how se falls with frequency and sample size; NaN if unknown."""
    precision, information = 1 / se**2, 2 * n * maf * (1 - maf)
    known = np.isfinite(precision * information)
    if not known.any():
        return np.nan
    return float(np.sqrt(precision[known] @ information[known] / (precision[known] @ precision[known])))


def summary_shrinkage(
    se: np.ndarray, maf: np.ndarray, n: np.ndarray, *, log_odds: bool, case_fraction: float | None = None
) -> np.ndarray:
    """Each variant's shrinkage from the best that a file has: se, else frequency and size, else nothing."""
    with np.errstate(divide="ignore"):
        from_size = 1 / np.sqrt(2 * n * maf * (1 - maf) * (case_fraction * (1 - case_fraction) if case_fraction else 1))
    values = shrinkage(se, LOG_ODDS_SD if log_odds else QUANTITATIVE_SD * trait_sd(se, maf, n))
    values = np.where(np.isnan(values), shrinkage(from_size, LOG_ODDS_SD if case_fraction else QUANTITATIVE_SD), values)
    unknown = np.isnan(values)
    return np.where(unknown, Z_ONLY_SHRINKAGE if unknown.all() else np.median(values[~unknown]), values)


def posterior(lbf: np.ndarray) -> np.ndarray:
    """Where the one causal variant lies, given that there is one. A variant without a factor gets nothing."""
    weights = np.nan_to_num(np.exp(lbf - np.nanmax(lbf)))
    return weights / weights.sum()
