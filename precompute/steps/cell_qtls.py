"""How much of each all-but-one set is an eQTL of the same gene in each cell type."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.errors import InputError
from ...data.formats.cell_qtl import read_cell_qtls
from ...data.formats.variant_table import lift_variants, pair_variants
from ...data.pvalues import LN10
from ...data.study import CellQtl
from ..finemap.coloc import log_sum
from ..output import Output
from ..runner import Results, Step, Task, read_parts
from .reference import gene_names


def plan(results: Results) -> Iterator[Task]:
    for section in results.study.cell_qtl if results.parts("credible_sets") else []:
        parts = {"sets": results.parts("credible_sets"), "genes": results.parts("genes")}
        yield Task(section.name, _overlap, section=section, chain=results.study.chain(section.build), **parts)


CELL_QTLS = Step("Cell-type eQTLs", plan, reads=("credible_sets", "genes"))


def _overlap(out: Output, *, section: CellQtl, chain: Path | None, sets: list[Path], genes: list[Path]) -> None:
    members = read_parts(sets, method="all_but_one", trusted=True).dropna(subset="gene").reset_index(drop=True)
    table = pd.concat([read_cell_qtls(path, section.columns, threshold=section.threshold) for path in section.file])
    names = gene_names(genes)
    table["gene"] = table.gene.map({name: names.identify(name)[0] for name in table.gene.unique()})
    table = lift_variants(table[table.gene.isin(members.gene)].reset_index(drop=True), chain)
    rows, hits = pair_variants(table, members)
    if len(table) >= 100 and not len(rows):
        raise InputError(f"{section.file[0]}: none of its eQTLs is in a set of the same gene. Check its `build`.")
    found = members.iloc[hits].assign(nlp=table.neg_log10_p.to_numpy()[rows])[
        members.gene.to_numpy()[hits] == table.gene.to_numpy()[rows]
    ]
    matched = found.groupby(["locus", "signal", "variant"]).nlp.max().groupby(["locus", "signal"]).agg(list)
    for (locus, signal), size in members.groupby(["locus", "signal"]).size().items():
        nlp = np.array(matched.get((locus, signal), []))
        mean = (np.log(len(nlp)) - log_sum(-nlp * LN10)) / LN10 if len(nlp) else None
        out.row(
            "cell_qtls",
            locus=locus,
            signal=signal,
            cell_type=section.name,
            set_size=size,
            matched=len(nlp),
            neg_log10_p=mean,
        )
