"""Does this LD fit these statistics? susieR's `estimate_s_rss` and `kriging_rss` (Zou et al. 2022).

A panel of n people gives LD of rank n at most, so both need only an n by n eigendecomposition.
"""

from dataclasses import dataclass

import numpy as np

_BLOCK = 2048


@dataclass(frozen=True)
class Diagnosis:
    s: float
    expected_z: np.ndarray
    flipped: np.ndarray


def diagnose(z: np.ndarray, factor: np.ndarray, *, n: float | None) -> Diagnosis:
    from scipy.optimize import fminbound

    z = z * np.sqrt((n - 1) / (z * z + n - 2)) if n else z
    values, vectors = _eigen(factor)
    scores = z @ vectors
    outside, null_rank = max(z @ z - scores @ scores, 0), len(z) - len(values)

    def deviance(s: float) -> float:
        variances = (1 - s) * values + s
        return float(np.log(variances).sum() + (scores**2 / variances).sum() + null_rank * np.log(s) + outside / s)

    s = float(fminbound(deviance, 1e-9, 1, xtol=1e-7))
    ridge = max(s, 1e-4)  # below this, the diagonal is lost to rounding
    weights = (1 - ridge) * values / ((1 - ridge) * values + ridge)
    blocks = [vectors[at : at + _BLOCK] for at in range(0, len(z), _BLOCK)]
    diagonal = 1 - np.concatenate([block**2 @ weights for block in blocks])
    expected = z - (z - np.concatenate([block @ (weights * scores) for block in blocks])) / diagonal
    log_lr = _flip_log_lr(z, expected, np.sqrt(ridge / diagonal))
    return Diagnosis(s, expected, (log_lr > 2) & (np.abs(z) > 2))


def _eigen(factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positive eigenvalues of factor @ factor.T, and their vectors."""
    is_tall = factor.shape[0] > factor.shape[1]
    long = factor if is_tall else factor.T
    gram = np.zeros((long.shape[1],) * 2)
    for at in range(0, len(long), _BLOCK):
        block = long[at : at + _BLOCK].astype(float)
        gram += block.T @ block
    values, vectors = np.linalg.eigh(gram)
    values, vectors = values[values > 1e-8], vectors[:, values > 1e-8]
    if not is_tall:
        return values, vectors
    result, scaled = np.empty((len(factor), len(values))), vectors / np.sqrt(values)
    for at in range(0, len(factor), _BLOCK):
        result[at : at + _BLOCK] = factor[at : at + _BLOCK] @ scaled
    return values, result


def _flip_log_lr(z: np.ndarray, expected: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """How much likelier each z is with its sign reversed, under a scale mixture fitted to the residuals."""
    largest = np.abs((z - expected) / sd).max()
    widest = 2 * largest if largest >= 1 else 2
    scales = widest / 1.05 ** np.arange(np.ceil(np.log(widest / 0.8) / np.log(1.05)) + 1)

    def densities(residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = -0.5 * (residual[:, None] / sd[:, None] / scales) ** 2 - np.log(scales)
        top = logs.max(axis=1)
        return np.exp(logs - top[:, None]), top

    (kept, kept_top), (turned, turned_top) = densities(z - expected), densities(z + expected)
    mixture = np.full(len(scales), 1 / len(scales))
    for _ in range(100):
        mixture *= (1 / (kept @ mixture)) @ kept / len(z)
    mixture += 1e-15
    return np.log(turned @ mixture) + turned_top - np.log(kept @ mixture) - kept_top
