"""The all-but-one paper's summaries of how the methods compare."""

import math

import numpy as np

from ..data.comparison import MEANINGFUL_PERCENT
from ..data.resource import Arrays, Row


def chi_square(table: np.ndarray) -> tuple[float, float] | None:
    """Pearson's statistic and p for a 2 by 2 table, without continuity correction. None if a margin is empty."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.sum(), 1)
    if not expected.all():
        return None
    statistic = float(((table - expected) ** 2 / expected).sum())
    return statistic, math.erfc(math.sqrt(statistic / 2))


def shift_summary(shifts: Arrays) -> tuple[list[Row], tuple[float, float] | None]:
    """Counts among overlapping signals, the others and all; and the test of direction against overlap."""
    percent, growth = shifts["percent"], shifts["all_but_one_size"] - shifts["stepwise_size"]
    measures = {
        "Signals compared": np.ones(len(percent), bool),
        "Effect grew": percent > 0,
        "Effect shrank": percent < 0,
        f"Effect changed by {MEANINGFUL_PERCENT}% or more": np.abs(percent) >= MEANINGFUL_PERCENT,
        "Set became smaller": growth < 0,
        "Set became larger": growth > 0,
        "Lead stayed": shifts["shift"] == "same",
        "Lead shifted": shifts["shift"] != "same",
        "Lead shifted with consequence": shifts["shift"] == "consequential",
    }
    groups = {"overlapping": shifts["overlapping"], "apart": ~shifts["overlapping"], "all": np.ones(len(percent), bool)}
    rows = [
        {"measure": name} | {group: (int((has & within).sum()), int(within.sum())) for group, within in groups.items()}
        for name, has in measures.items()
    ]
    return rows, chi_square(np.array([[row[group][0] for group in ("overlapping", "apart")] for row in rows[1:3]]))
