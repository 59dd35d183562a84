"""Lifting positions to another build, with a UCSC chain file."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..genome import normalise_chrom
from .text import open_bytes


def check_chain(path: Path) -> None:
    with open_bytes(path) as stream:
        if not any(line.startswith(b"chain") for line in stream.read(2**16).splitlines()):
            raise InputError(f"{path}: this is not a chain file. Use one of UCSC's, such as hg38ToHg19.over.chain.gz.")


def lift_positions(chroms: np.ndarray, positions: np.ndarray, chain: Path) -> tuple[np.ndarray, np.ndarray]:
    """The new positions, and which of them are on the other strand.

    A position becomes 0 unless it maps to exactly one place, on its own chromosome.
    """
    lifter = _open(chain, chain.stat().st_mtime_ns)
    lifted, reverse = np.zeros(len(positions), np.int64), np.zeros(len(positions), bool)
    for chrom in pd.unique(chroms):
        rows, target = np.flatnonzero(chroms == chrom), lifter["M" if chrom == "MT" else chrom]
        home: dict[str, bool] = {}
        for row, pos in zip(rows.tolist(), positions[rows].tolist(), strict=True):
            if len(found := target[pos]) == 1:
                name, new, strand = found[0]
                if home[name] if name in home else home.setdefault(name, normalise_chrom(name) == chrom):
                    lifted[row], reverse[row] = new, strand == "-"
    return lifted, reverse


def lift_intervals(intervals: pd.DataFrame, chain: Path, *, start: str = "start", end: str = "end") -> pd.DataFrame:
    """The rows whose two ends map to one strand, and whose length neither doubles nor halves."""
    chroms = intervals["chrom"].to_numpy(object)
    (first, reverse), (last, reverse_too) = (
        lift_positions(chroms, intervals[c].to_numpy(), chain) for c in (start, end)
    )
    growth = (np.where(reverse, first - last, last - first) + 1) / (intervals[end] - intervals[start] + 1)
    lifted = intervals.assign(**{start: np.minimum(first, last), end: np.maximum(first, last)})
    if "strand" in lifted:
        lifted["strand"] = lifted.strand.where(~reverse, lifted.strand.map({"+": "-", "-": "+", ".": "."}))
    return lifted[(first > 0) & (last > 0) & (reverse == reverse_too) & (growth >= 0.5) & (growth <= 2)]


@lru_cache(maxsize=2)
def _open(chain: Path, _modified: int) -> Any:
    from liftover import ChainFile

    check_chain(chain)
    with open_bytes(chain) as stream:  # the library would take a file that is cut short for a short chain
        while stream.read(2**24):
            pass
    try:
        return ChainFile(str(chain), one_based=True)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{chain}: the chain file is damaged ({error}). Download it again.") from None


def reachable(chain: Path) -> pd.DataFrame:
    """The stretches of the new build that the chain leads to. A lifted file can say nothing about the rest."""
    blocks, chrom, at, size, is_home, is_reverse = [], "", 0, 0, False, False
    with open_bytes(chain) as stream:
        for fields in map(bytes.split, stream):
            if fields and fields[0] == b"chain":
                chrom, size, at = normalise_chrom(fields[7].decode()), int(fields[8]), int(fields[10])
                is_home, is_reverse = chrom == normalise_chrom(fields[2].decode()), fields[9] == b"-"
            elif fields and is_home and fields[0].isdigit():
                end = at + int(fields[0])
                blocks.append((chrom, size - end + 1, size - at) if is_reverse else (chrom, at + 1, end))
                at = end + (int(fields[2]) if len(fields) > 2 else 0)
    return pd.DataFrame(blocks, columns=["chrom", "start", "end"])
