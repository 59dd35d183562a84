"""Signal from bigWig files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..genome import normalise_chrom

BIN = 200
_STRETCH = 10_000 * BIN


def read_signal(
    path: Path, regions: pd.DataFrame, *, min_score: float | None
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each stretch of the regions, each bin's highest value, and the runs of at least `min_score`."""
    import pybigtools

    try:
        with pybigtools.open(str(path)) as signal:
            contigs = {normalise_chrom(name): (name, length) for name, length in signal.chroms().items()}
            for chrom, first, last in regions[["chrom", "start", "end"]].to_numpy():
                name, length = contigs.get(chrom, ("", 0))
                for start in range((first - 1) // BIN * BIN, min(last, length), _STRETCH):
                    values = signal.values(name, start, min(start + _STRETCH, -(-last // BIN) * BIN), fillna=0, oob=0)
                    tops = values.reshape(-1, BIN).max(axis=1)
                    at = start + BIN * np.flatnonzero(tops)
                    bins = pd.DataFrame({"chrom": chrom, "start": at + 1, "end": at + BIN, "score": tops[tops != 0]})
                    high = values >= (np.inf if min_score is None else min_score)
                    edges = start + np.flatnonzero(np.diff(high, prepend=False, append=False))
                    yield bins, pd.DataFrame({"chrom": chrom, "start": edges[::2] + 1, "end": edges[1::2]})
    except Exception as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"{path}: the bigWig file is cut short or damaged ({error}). Copy it again.") from None


def signal_chroms(path: Path) -> set[str]:
    """The chromosomes that have any signal."""
    import pybigtools

    with pybigtools.open(str(path)) as signal:
        return {normalise_chrom(name) for name in signal.chroms() if next(iter(signal.records(name)), None)}
