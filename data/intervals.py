"""Interval work, on frames with `chrom`, `start` and `end`. Ours are 1-based and inclusive; pyranges' are not."""

import warnings
from typing import Any

import numpy as np
import pandas as pd


def merge(intervals: pd.DataFrame, *, by: str | None = None) -> pd.DataFrame:
    """The union of intervals that overlap or touch, within each value of `by`."""
    columns = ["chrom", "start", "end", *([by] if by else [])]
    if intervals.empty:
        return intervals[columns]
    groups, names = pd.factorize(intervals[by]) if by else (0, None)
    merged = _ranges(intervals, group=groups).merge(by="group").df
    result = pd.DataFrame({"chrom": merged.Chromosome.astype(str), "start": merged.Start + 1, "end": merged.End})
    if by:
        result[by] = np.asarray(names)[merged.group]
    return result.sort_values(columns, ignore_index=True)


def overlaps(left: pd.DataFrame, right: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of every pair that shares a base, in order of the left row."""
    if left.empty or right.empty:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    pairs = _ranges(left, left=np.arange(len(left))).join(_ranges(right, right=np.arange(len(right)))).df
    if pairs.empty:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    pairs = pairs.sort_values(["left", "right"])
    return pairs["left"].to_numpy(np.intp), pairs["right"].to_numpy(np.intp)


def points(chrom: Any, pos: Any) -> pd.DataFrame:
    """Positions as intervals of one base."""
    return pd.DataFrame({"chrom": chrom, "start": np.asarray(pos), "end": np.asarray(pos)})


def _ranges(intervals: pd.DataFrame, **columns: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # it calls itself deprecated, but its successor needs Python 3.12
        import pyranges

    bounds = {"Start": intervals["start"].to_numpy(np.int64) - 1, "End": intervals["end"].to_numpy(np.int64)}
    return pyranges.PyRanges(pd.DataFrame({"Chromosome": intervals["chrom"].to_numpy(object), **bounds, **columns}))
