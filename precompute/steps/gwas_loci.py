"""A GWAS's loci: clumped and merged, or the user's own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ...data import intervals
from ...data.formats.genotypes import Panel
from ...data.formats.regions import read_regions
from ...data.genome import MAX_POSITION, Region, chrom_rank
from ..finemap.clump import clump
from ..output import Output
from ..runner import Results, Step, Task
from .aligned import align_rows, read_reference
from .reference import REFERENCE, open_panel
from .sumstats import SUMSTATS, read_statistics, statistics_file

CLUMP_R2 = 0.1


def plan(results: Results) -> Iterator[Task]:
    for gwas in results.study.gwas:
        if gwas.loci:
            yield Task(gwas.name, _listed, trait=gwas.name, path=gwas.loci, window=gwas.window)
            continue
        file, panel = statistics_file(results, gwas), open_panel(results, gwas.panel)
        settings = {
            "threshold": gwas.threshold,
            "window": gwas.window,
            "panel": panel if isinstance(panel, Panel) else None,
        }
        peaks = pq.ParquetFile(file.with_name("manhattan.parquet")).read().to_pandas()
        for chrom in sorted(set(peaks.chrom[peaks.neg_log10_p > -np.log10(gwas.threshold)]), key=chrom_rank):
            yield Task(f"{gwas.name} {chrom}", _clumped, trait=gwas.name, file=file, chrom=chrom, **settings)


LOCI = Step("Defining loci", plan, reads=(REFERENCE.name, SUMSTATS.name))


def _listed(out: Output, *, trait: str, path: Path, window: int) -> None:
    regions = read_regions(path)
    single = regions.start == regions.end
    regions = regions.assign(start=(regions.start - single * window).clip(lower=1), end=regions.end + single * window)
    out.frame("_regions", regions.drop_duplicates(), trait=trait)


def _clumped(
    out: Output, *, trait: str, file: Path, chrom: str, threshold: float, window: int, panel: Panel | None
) -> None:
    hits = read_statistics(file, Region(chrom, 1, MAX_POSITION), above=-np.log10(threshold))
    leads = []
    for _, cluster in hits.groupby((hits.pos.diff() > window).cumsum()):
        reference = read_reference(
            panel, Region(chrom, int(cluster.pos.min()), int(cluster.pos.max())), in_sample=False
        )
        rows = align_rows(cluster, reference, forward=True)  # r2 needs no sign
        known, dosage = (rows.panel_row >= 0).to_numpy(), np.full((len(rows), reference.size), np.nan, np.float32)
        if reference.genotypes:
            dosage[known] = reference.genotypes.dosage[rows.panel_row[known]]
        pos = rows.pos.to_numpy()
        found = clump(pos, rows.neg_log10_p.to_numpy(), dosage, threshold=threshold, r2=CLUMP_R2, window=window)
        leads += [Region(chrom, int(pos[lead]), int(pos[lead])).padded(window) for lead in found]
    out.frame("_regions", intervals.merge(pd.DataFrame(leads)).astype({"start": int, "end": int}), trait=trait)
