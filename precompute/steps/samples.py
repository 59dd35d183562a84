"""What needs a QTL's people a second time: the genotype-by-population test, and stability under redrawn samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.formats.genotypes import Panel
from ...data.formats.sample_table import COHORT, read_groups
from ...data.ld import Correlations, ld_factor
from ..finemap.conditional import scan
from ..finemap.locus import Linked, finemap
from ..finemap.populations import MIN_GROUP, group_means, interaction_test
from ..output import Output
from ..runner import Results, Step, Task, read_parts
from .qtl import EXPRESSION, GENES, Measured, gene_blocks, one_of_each, subset_regression
from .record import Locus, span_of
from .reference import REFERENCE, open_panel

REDRAWN_SHARE = 0.9


def plan(results: Results) -> Iterator[Task]:
    for qtl in results.study.qtl:
        for measured, genes in gene_blocks(results, qtl) if qtl.cohorts or qtl.redraws else []:
            folder = results.of(GENES.name)[genes[0][1].id]
            if (folder / "signals.parquet").exists():
                block = {
                    "genes": genes,
                    "folder": folder,
                    "panel": open_panel(results, qtl.panel),
                    "min_maf": qtl.min_maf,
                }
                if qtl.cohorts:
                    yield Task(f"cohorts {genes[0][1].id}", _cohorts, measured=measured, table=qtl.cohorts, **block)
                if qtl.redraws:
                    settings = {"redraws": qtl.redraws, "threshold": qtl.threshold}
                    yield Task(f"redraws {genes[0][1].id}", _redraws, measured=measured.everyone, **settings, **block)


SAMPLES = Step("Cohorts and redraws", plan, reads=(REFERENCE.name, EXPRESSION.name, GENES.name))


def _cohorts(
    out: Output,
    *,
    measured: Measured,
    table: Path,
    genes: list[tuple[int, Locus]],
    folder: Path,
    panel: Panel,
    min_maf: float,
) -> None:
    samples, covariates, expression = measured.load()
    cohorts, region = read_groups(table, samples, COHORT), span_of([locus for _, locus in genes])
    # A label that is one person's could be that person's id.
    sizes = pd.Series(cohorts).value_counts()
    cohorts[np.isin(cohorts, sizes.index[sizes < MIN_GROUP])] = ""
    assert region
    block = panel.read(region, samples=samples, min_maf=min_maf)
    row_of, gene_row = (
        {key: row for row, key in enumerate(block.variants.keys)},
        {locus.id: row for row, locus in genes},
    )
    leads = read_parts([folder / "signals.parquet"], method=["stepwise", "all_but_one"])
    for (locus, variant), signals in leads.groupby(["locus", "variant"]):
        y, dosage = np.array(expression[gene_row[locus]]), block.dosage[row_of[variant]].astype(float)
        people = ~np.isnan(y + dosage) & (cohorts != "")
        if people.sum() < covariates.shape[1] + MIN_GROUP:
            continue
        f, df, nlp = interaction_test(y[people], dosage[people], cohorts[people], covariates[people])
        lead = {"locus": locus, "variant": variant}
        out.frame("interactions", signals[["method", "signal"]], f=f, df=df, neg_log10_p=nlp, **lead)
        out.frame("genotype_means", group_means(y[people], dosage[people], cohorts[people], covariates[people]), **lead)


def _redraws(
    out: Output,
    *,
    measured: Measured,
    genes: list[tuple[int, Locus]],
    folder: Path,
    panel: Panel,
    min_maf: float,
    redraws: int,
    threshold: float,
) -> None:
    samples, covariates, expression = measured.load()
    families, region = measured.families, span_of([locus for _, locus in genes])
    assert region
    block = panel.read(region, samples=samples, min_maf=min_maf)
    sets = (
        read_parts([folder / "credible_sets.parquet"], method="all_but_one")
        .groupby(["locus", "signal"])
        .variant.agg(set)
    )
    betas = read_parts([folder / "signals.parquet"], method="all_but_one").set_index(["locus", "signal"]).beta
    for row, locus in genes:
        if locus.id not in sets or not locus.region:
            continue
        window, y = block.variants.within(locus.region.start, locus.region.end), np.array(expression[row])
        keys, changes = block.variants.keys[window], {signal: list[float]() for signal in sets[locus.id].index}
        for draw in range(1, redraws + 1):
            rng = np.random.default_rng(draw)  # each gene sees the same redrawn samples
            people = (
                one_of_each(families, rng)
                if families is not None
                else np.flatnonzero(rng.permutation(len(y)) < REDRAWN_SHARE * len(y))
            )
            people = people[~np.isnan(y[people])]
            if (model := subset_regression(block.dosage[window], y, covariates, people)) is None or model.df < 1:
                continue
            linked = Linked(
                np.arange(len(keys)), model, Correlations(ld_factor(block.dosage[window][:, people])), len(people)
            )
            again = finemap(scan(model), np.full(len(keys), 0.5), linked, methods=["all_but_one"], threshold=threshold)
            for signal, members in sets[locus.id].items():
                if match := next((s for s in again.signals if members.intersection(keys[s.members])), None):
                    changes[signal].append(100 * abs(abs(match.scan.beta[match.lead] / betas[locus.id, signal]) - 1))
        for signal, found in changes.items():
            percent = float(np.median(found)) if found else None
            out.row("stability", locus=locus.id, signal=signal, redraws=redraws, recovered=len(found), percent=percent)
