"""A region's summary statistics, turned to the panel's alleles and joined to its LD."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...data.alignment import align
from ...data.formats.genotypes import Genotypes, Panel
from ...data.formats.ld_matrix import Matrices
from ...data.genome import Region
from ...data.ld import frequencies, ld_factor
from ...data.variants import PANEL_ALT, Variants, take

MIN_MINOR_ALLELES = 5  # rarer than this, another cohort's LD is mostly noise


@dataclass(frozen=True)
class Reference:
    """A region of a panel."""

    variants: Variants
    factor: np.ndarray
    eaf: np.ndarray
    size: int
    genotypes: Genotypes | None = None


def read_reference(panel: Panel | Matrices | None, region: Region, *, in_sample: bool) -> Reference:
    if panel is None:
        return Reference(Variants.from_sites(region.chrom, [])[0], np.empty((0, 1), np.float32), np.empty(0), 0)
    if isinstance(panel, Matrices):
        variants, factor = panel.factor(region)
        return Reference(variants, factor, np.full(len(variants), np.nan), panel.size)
    size = len(panel.samples)
    block = panel.read(region, min_maf=0 if in_sample else MIN_MINOR_ALLELES / (2 * size))
    return Reference(block.variants, ld_factor(block.dosage, np.float32), frequencies(block.dosage), size, block)


def align_rows(rows: pd.DataFrame, reference: Reference, *, forward: bool, in_sample: bool = False) -> pd.DataFrame:
    """The rows under their keys' alleles, sorted, with `panel_row` (-1 if none) and `outcome`."""
    identity = ["pos", "other_allele", "effect_allele"]
    which = rows.groupby(identity, dropna=False, sort=False).ngroup().to_numpy()
    distinct = rows.iloc[np.unique(which, return_index=True)[1]]
    other, effect = (distinct[name].to_numpy(object, na_value=None, copy=True) for name in identity[1:])
    counts_alt = effect == PANEL_ALT
    effect[counts_alt & (not in_sample)] = None  # another panel's ALT need not be the one that was counted
    panel, pos = reference.variants, distinct.pos.to_numpy(np.int64, copy=True)
    given = Variants(panel.chrom, pos, other, effect, np.full(len(pos), None))
    found = align(panel, given, eaf=distinct.eaf.to_numpy(float), panel_eaf=reference.eaf, forward=forward)
    matched, sign = found.rows >= 0, found.sign.copy()
    for at in np.flatnonzero(~matched):
        turn = bool(other[at] and effect[at] and other[at] > effect[at])
        sign[at], effect[at] = (0, None) if counts_alt[at] else (-1 if turn else 1, effect[at])
        if turn:
            other[at], effect[at] = effect[at], other[at]
    hits = found.rows[matched]
    pos[matched], other[matched], effect[matched] = panel.pos[hits], panel.other[hits], panel.effect[hits]
    turned = np.where(sign == 0, np.nan, sign)[which]
    eaf = rows.eaf.to_numpy(float)
    aligned = rows.assign(
        pos=pos[which], other_allele=other[which], effect_allele=effect[which], panel_row=found.rows[which],
        outcome=found.outcome[which], beta=rows.beta * turned, z=rows.z * turned, eaf=0.5 + turned * (eaf - 0.5),
        maf=np.where(np.isnan(eaf), rows.maf.to_numpy(float), np.minimum(eaf, 1 - eaf)),
    )  # fmt: skip
    # An insertion and a deletion that the panel lacks can meet under one key; the one with LD, or the stronger, stays.
    keys = [*(["phenotype"] if "phenotype" in rows else []), *identity]
    order = aligned.sort_values([*keys, "panel_row", "neg_log10_p"], ascending=[True] * len(keys) + [False, False])
    return order.drop_duplicates(keys, ignore_index=True)


def variants_of(aligned: pd.DataFrame, reference: Reference) -> Variants:
    other, effect = (aligned[name].to_numpy(object, na_value=None) for name in ("other_allele", "effect_allele"))
    from_panel = take(reference.variants.rsid, aligned.panel_row.to_numpy())
    rsid = [
        name if np.isnan(rs) else f"rs{rs:.0f}" for rs, name in zip(aligned.rs.to_numpy(float), from_panel, strict=True)
    ]
    return Variants(reference.variants.chrom, aligned.pos.to_numpy(np.int64), other, effect, np.array(rsid, object))
