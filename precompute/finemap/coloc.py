"""Colocalisation from two traits' Bayes factors (Giambartolomei et al. 2014; Wallace 2021)."""

import numpy as np

P_ONE_TRAIT = 1e-4
P12_ABF = 1e-5
P12_SUSIE = 5e-6


def coloc(lbf1: np.ndarray, lbf2: np.ndarray, *, p12: float) -> np.ndarray:
    """The posteriors of H0 to H4, from natural-log Bayes factors on the variants that both traits have."""
    m = len(lbf1)
    p, p12 = (prior if m * prior < 1 else 1 / (m + 1) for prior in (P_ONE_TRAIT, p12))
    first, second, both = (log_sum(lbf) for lbf in (lbf1, lbf2, lbf1 + lbf2))
    with np.errstate(divide="ignore"):
        distinct = first + second + np.log(-np.expm1(min(both - first - second, 0)))
    weights = np.array([0, np.log(p) + first, np.log(p) + second, 2 * np.log(p) + distinct, np.log(p12) + both])
    return np.exp(weights - log_sum(weights))


def log_sum(logs: np.ndarray) -> float:
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).sum()))
