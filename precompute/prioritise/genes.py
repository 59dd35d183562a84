"""Ranking a signal's candidate genes."""

import pandas as pd

MIN_H4 = 0.8
MIN_WEIGHT = 0.25  # of a set's posterior, in a gene's coding sequence or in enhancers linked to it
SIGNAL = ["locus", "trait", "method", "signal"]


def rank_genes(evidence: pd.DataFrame) -> pd.DataFrame:
    """Rank by independent lines of support, then by their summed strength, and then by distance.

    Rows that name the same `line` come from the same cells or people, and count once, at their strongest.
    """
    gene = [*SIGNAL, "gene"]
    supporting = evidence[evidence.supports]
    lines = supporting.assign(value=supporting.value.where(supporting.kind != "nearest", 0)).groupby([*gene, "line"])
    totals = lines.value.max().groupby(gene).agg(support="size", strength="sum")
    kinds = supporting.groupby(gene).kind.agg(lambda kinds: ";".join(sorted(set(kinds))))
    distance = evidence[evidence.kind == "nearest"].set_index(gene).value.rename("distance")
    ranks = evidence.groupby(gene).symbol.first().to_frame().join([totals, kinds.rename("kinds"), distance])
    ranks = ranks.fillna({"support": 0, "strength": 0}).reset_index()
    ranks = ranks.sort_values(
        [*SIGNAL, "support", "strength", "distance", "gene"], ascending=[True] * 4 + [False] * 2 + [True] * 2
    )
    return ranks.assign(rank=ranks.groupby(SIGNAL).cumcount() + 1)
