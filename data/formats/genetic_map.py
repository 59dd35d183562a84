"""Genetic maps in the HapMap, IMPUTE, Eagle, SHAPEIT and PLINK layouts."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..genome import normalise_chrom
from .text import NUMBER, Layout, read_layout, read_rows

_CHROM = ("chromosome", "chrom", "chr")
_POS = ("position(bp)", "position", "pos", "bp")
_RATE = ("rate(cM/Mb)", "combined_rate(cM/Mb)", "rate", "recomb_rate")
_DISTANCE = ("map(cM)", "genetic_map(cM)", "cM", "pos_cm")


def map_layout(path: Path) -> tuple[Layout, int | None, int, int | None, int | None]:
    """The layout, and the columns of chromosome, position, rate and cumulative distance."""
    layout = read_layout(path, known=_CHROM + _POS + _RATE + _DISTANCE)
    if len(layout.names) == 4 and all(re.match(NUMBER, field) for field in layout.names[2:]):
        return layout.headerless(), 0, 3, None, 2  # PLINK's .map
    chrom, pos, rate, distance = (layout.find(*names) for names in (_CHROM, _POS, _RATE, _DISTANCE))
    if pos is None or (rate is None and distance is None):
        raise InputError(f'{path}: a genetic map needs a header with "chrom", "pos", and "rate" (cM/Mb) or "cM".')
    return layout, chrom, pos, rate, distance


def read_genetic_map(path: Path) -> pd.DataFrame:
    """`chrom`, `pos`, and the `rate` in cM/Mb from there to the next position."""
    layout, chrom, pos, rate, distance = map_layout(path)
    rows = read_rows(layout)
    named = re.search(r"(?i)chr(\d+|X)", path.name)
    if chrom is None and not named:
        raise InputError(f'{path}: the chromosome is unknown. Add a "chrom" column, or put chr1 in the file\'s name.')
    chroms = normalise_chrom(named[0]) if chrom is None and named else rows.chroms(chrom or 0)
    values = rows.numbers(rate if rate is not None else distance or 0)
    table = pd.DataFrame({"chrom": chroms, "pos": rows.positions(pos), "rate": values})
    table = table.drop_duplicates(["chrom", "pos"]).sort_values(["chrom", "pos"], ignore_index=True)
    if rate is None:
        steps = table.groupby("chrom")[["pos", "rate"]].diff(-1)
        table["rate"] = np.abs(1e6 * steps.rate / steps.pos).fillna(0)
    return table.dropna()
