"""Which set members an annotation supports, and which it has data for. That is what separates no from no data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...data import intervals
from ...data.formats.variant_table import pair_variants


@dataclass(frozen=True)
class Verdict:
    covered: np.ndarray
    members: np.ndarray  # with `rows`, each pair of a member and a row of the track that supports it
    rows: np.ndarray


def judge(
    members: pd.DataFrame, track: pd.DataFrame, examined: pd.DataFrame, *, kind: str, regional: bool, same_gene: bool
) -> Verdict:
    """`members` have `variant`, `rsid`, `chrom`, `pos`, and their locus's `gene`, `start` and `end`.

    A source has data within the regions that it `examined`. A `regional` one, such as a published fine-mapping,
    examined only the loci where it lists something. Links have no data for a QTL whose gene they never mention.
    """
    places, is_qtl = intervals.points(members.chrom, members.pos), members.gene.notna().to_numpy()
    covered = np.isin(np.arange(len(members)), intervals.overlaps(places, examined)[0])
    if kind == "variants":
        rows, hits = pair_variants(track.assign(pos=track.start.fillna(0).astype(np.int64)), members)
    else:
        hits, rows = intervals.overlaps(places, track)
    genes, track_genes = members.gene.to_numpy(object), track.gene.to_numpy(object)
    if kind == "loops":
        other_ends = track[["chrom", "other_start", "other_end"]].set_axis(["chrom", "start", "end"], axis=1)
        hits, rows = map(np.concatenate, zip((hits, rows), intervals.overlaps(places, other_ends), strict=True))
    elif kind == "genes":  # a QTL is judged by its gene, and a GWAS variant by the genes that it lies in
        listed = pd.Index(track_genes).get_indexer(genes)
        own = np.flatnonzero(is_qtl & (listed >= 0))
        hits, rows = np.append(hits[~is_qtl[hits]], own), np.append(rows[~is_qtl[hits]], listed[own])
    elif kind == "links":
        is_tested = ~is_qtl | members.gene.isin(track.gene).to_numpy()
        covered &= is_tested
        keep = is_tested[hits] & (~is_qtl[hits] | (genes[hits] == track_genes[rows]) | (not same_gene))
        hits, rows = hits[keep], rows[keep]
    if regional:
        loci = members.drop_duplicates("locus")
        listing = loci.locus.iloc[intervals.overlaps(loci, track.dropna(subset="start"))[0]]
        covered &= (members.locus.isin(listing) | members.locus.isin(members.locus.iloc[hits])).to_numpy()
    covered[hits] = True
    return Verdict(covered, hits, rows)
