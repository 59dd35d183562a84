"""Planted causal variants, and the expression and summary statistics that follow from them."""

import numpy as np
import pandas as pd

from ...data.ld import ld_factor
from ...data.pvalues import nlp_from_z
from .genome import Chromosome

_POPULATION = 4000  # people whose LD stands for a GWAS's own, which is therefore not the panel's


def plant_eqtls(chromosome: Chromosome, dosage: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Up to three causal variants near each gene: `gene`, `row` and the standardised `effect`."""
    is_common, planted = np.abs(dosage.mean(axis=1) - 1) < 0.7, []
    for gene in chromosome.genes.itertuples():
        near = np.flatnonzero(is_common & (np.abs(chromosome.variants.pos - gene.tss) < 70_000))
        for row in rng.choice(near, min(len(near), rng.choice(4, p=[0.2, 0.35, 0.3, 0.15])), replace=False):
            planted.append((gene.gene, row, rng.choice([-1, 1]) * np.sqrt(rng.uniform(0.06, 0.2))))
    return pd.DataFrame(planted, columns=["gene", "row", "effect"])


def expression(
    chromosome: Chromosome, dosage: np.ndarray, eqtls: pd.DataFrame, covariates: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Genes by people, skewed as measured expression is."""
    standard, levels = ld_factor(dosage) * np.sqrt(dosage.shape[1]), []
    for gene in chromosome.genes.gene:
        own = eqtls[eqtls.gene == gene]
        noise = np.sqrt(1 - (own.effect**2).sum()) * rng.normal(size=dosage.shape[1])
        level = own.effect.to_numpy(float) @ standard[own.row.to_numpy(int)] + noise
        levels.append(np.exp(2 + 0.4 * (level + covariates @ rng.normal(0, 0.3, covariates.shape[1]))))
    return np.array(levels)


def plant_gwas(chromosome: Chromosome, eqtls: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A locus for each 1.5 Mb: one signal that is a gene's eQTL, and often one that is no gene's. `effect` is z."""
    pos, planted = chromosome.variants.pos.to_numpy(), []
    for middle in np.arange(pos[0] + min(750_000, np.ptp(pos) // 2), pos[-1], 1_500_000) + rng.integers(
        -200_000, 200_000
    ):
        shared = eqtls.iloc[np.argmin(np.abs(pos[eqtls.row] - middle))]
        planted.append((shared.gene, shared.row, rng.choice([-1, 1]) * rng.uniform(9, 14)))
        if rng.random() < 0.7:
            offset = np.abs(pos - pos[shared.row])
            planted.append(("", rng.choice(np.flatnonzero((offset > 60_000) & (offset < 200_000))), rng.uniform(7, 9)))
    return pd.DataFrame(planted, columns=["gene", "row", "effect"])


def summary_statistics(
    chromosome: Chromosome, planted: pd.DataFrame, information: float, rng: np.random.Generator
) -> pd.DataFrame:
    """The variants with `eaf`, `beta`, `se` and `nlp`. `information` is n, times the cases' and controls' shares."""
    dosage = chromosome.dosages(_POPULATION, rng)
    factor, eaf = ld_factor(dosage, np.float32), dosage.mean(axis=1) / 2
    z = factor @ (planted.effect.to_numpy() @ factor[planted.row] + rng.normal(size=_POPULATION)).astype(np.float32)
    se = 1 / np.sqrt(2 * information * eaf * (1 - eaf))
    return chromosome.variants.assign(
        chrom=chromosome.name, eaf=eaf, beta=z * se, se=se, nlp=nlp_from_z(z.astype(float))
    )
