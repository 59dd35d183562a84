"""Fine-mapping done elsewhere, laid over the study's loci as a further method."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import intervals
from ...data.errors import InputError
from ...data.formats.finemapped import read_finemapped
from ...data.formats.variant_table import lift_variants, pair_variants
from ...data.genome import Region, gene_id
from ...data.study import Finemapping
from ...data.variants import Variants, take, variant_key
from ..finemap.conditional import Scan
from ..finemap.locus import Signal
from ..finemap.susie import COVERAGE, top_variants
from ..output import Output
from ..runner import Results, Step, Task
from .record import Locus, record_posteriors, record_signal
from .stored import Stored, load_loci, locus_variants

MAX_SET_MASS = 1.6


def plan(results: Results) -> Iterator[Task]:
    for section in results.study.finemapping:
        chain = results.study.chain(section.build)
        yield Task(f"{section.trait} {section.name}", _import, section=section, chain=chain, loci=results.parts("loci"))


IMPORTS = Step("Importing sets", plan, reads=("loci",))


def _import(out: Output, *, section: Finemapping, chain: Path | None, loci: list[Path]) -> None:
    table = lift_variants(read_finemapped(section.file, section.columns), chain)
    if table.trait.nunique() > 1 and not table.gene.any():
        if not (is_ours := table.trait.str.lower() == section.trait.lower()).any():
            raise InputError(
                f'{section.file[0]}: it holds several traits, and none is "{section.trait}". Keep only its rows.'
            )
        table = table[is_ours].reset_index(drop=True)
    places = load_loci(loci).query("trait == @section.trait").reset_index(drop=True)
    if places.phenotype.notna().any() and not table.gene.any():
        raise InputError(
            f'{section.file[0]}: results for a QTL need a column of genes. Set columns = {{ gene = "NAME" }}.'
        )
    used, inside, matched = np.zeros(len(table), bool), 0, 0
    rows, owners = intervals.overlaps(intervals.points(table.chrom, table.pos.clip(lower=1)), places)
    by_rsid, genes = np.flatnonzero(table.pos == 0), table.gene.map(gene_id).str.upper()
    sets, gene_ids = table.groupby("set").indices, table.gene_id.map(gene_id)
    mass = _distinct(table).groupby("set").pip.sum()
    probes = places.phenotype.fillna("").map(gene_id).str.upper()
    for folder, group in places.groupby("folder", sort=False):
        stored = locus_variants(folder, list(group.locus))
        for at, place in group.iterrows():
            own = np.union1d(rows[owners == at], by_rsid)
            if pd.notna(place.phenotype):
                # Rows named after one of the QTL's own probes are that probe's alone.
                of_gene = genes.iloc[own].isin([place.gene.upper(), place.symbol.upper()]) | (
                    gene_ids.iloc[own] == place.gene
                )
                own = own[(genes.iloc[own] == probes[at]) | (of_gene & ~genes.iloc[own].isin(probes))]
            # A set belongs, whole, to the locus that holds its top variant. A label with far more than one variant's
            # worth of probability is several loci's, and each takes its own part.
            labels = [label for label in table.set.iloc[own].unique() if label]
            parts = [
                sets[label] if mass[label] < MAX_SET_MASS else np.intersect1d(sets[label], own) for label in labels
            ]
            whole = [part for part in parts if table.pip.iloc[part].idxmax() in own]
            if any(_distinct(table.iloc[part]).pip.sum() >= MAX_SET_MASS for part in whole):
                raise InputError(
                    f"{section.file[0]}: in {place.locus}, one label stands for several sets. Add a "
                    "`region` column, or "
                    "give each set a label of its own."
                )
            own = np.concatenate([own[table.set.iloc[own] == ""], *whole])
            keyed = _keyed(table.iloc[own], stored[place.locus])
            if len(keyed):
                used[keyed.index] = True
                inside, matched = inside + len(keyed), matched + int((keyed.row >= 0).sum())
                region = Region(place.chrom, place.start, place.end)
                named = [None if pd.isna(value) else value for value in place[["phenotype", "gene", "symbol"]]]
                _record(out, Locus(section.trait, region, *named), section.name, keyed, stored[place.locus])
    if matched <= 0.05 * inside:
        example = table.iloc[0]
        raise InputError(
            f"{section.file[0]}: {matched} of its {len(table):,} variants (such as "
            f"{example.chrom}:{example.pos}) are in "
            f'the loci of "{section.trait}". Check its `build` and `trait`, or list the regions under `loci`.'
        )
    name = f"{section.name} ({section.trait})"
    out.row("counts", name=name, kind="read", count=len(table))
    out.row("counts", name=name, kind="kept", count=used.sum())
    if not used.all():
        out.row("counts", name=name, kind="set aside", reason="in no locus of the trait", count=(~used).sum())


def _distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the repeats that a variant's several rsIDs make."""
    return rows.assign(rs=rows.rs.where(rows.pos == 0, 0)).drop_duplicates(["set", "pos", "ref", "alt", "rs"])


def _keyed(rows: pd.DataFrame, stored: Stored) -> pd.DataFrame:
    """The rows with the locus's own `variant` and its `row` there. A variant that the locus lacks keeps its own key."""
    theirs, ours = pair_variants(rows, pd.DataFrame({"variant": stored.variants.keys, "rsid": stored.variants.rsid}))
    row = np.full(len(rows), -1)
    row[theirs[::-1]] = ours[::-1]
    own = [variant_key(r.chrom, r.pos, *(sorted([r.ref, r.alt]) if r.alt else (None, None))) for r in rows.itertuples()]
    keyed = rows.assign(row=row, variant=np.where(row >= 0, stored.variants.keys[row], np.array(own, object)))
    return keyed[(keyed.row >= 0) | ((keyed.pos > 0) & (keyed.chrom == stored.variants.chrom))]


def _record(out: Output, locus: Locus, method: str, keyed: pd.DataFrame, stored: Stored) -> None:
    distinct = keyed.sort_values(["pip", "variant"], ascending=[False, True]).drop_duplicates("variant")
    row, pip = distinct.row.to_numpy(), distinct.pip.to_numpy(float).clip(0, 1)
    rsids = np.where(row >= 0, stored.variants.rsid[row], [f"rs{rs}" if rs else None for rs in distinct.rs])  # type: ignore[arg-type]
    variants, known = Variants.from_keys(distinct.variant.to_numpy(object), rsids), stored.marginal
    scan = Scan(take(known.beta, row), take(known.se, row), take(known.z, row), take(known.nlp, row))
    labelled = keyed[keyed.set != ""].groupby("set").variant
    sets = [np.flatnonzero(distinct.variant.isin(members)) for _, members in labelled]
    if not sets and COVERAGE <= pip.sum() <= 1.05:  # PIPs that sum to one describe a single signal
        sets = [top_variants(pip)]
    sets.sort(key=lambda members: (-np.nan_to_num(scan.nlp[members]).max(), members[0]))
    for number, members in enumerate(sets, 1):
        signal = Signal(method, int(members[0]), members, scan, coverage=min(1, pip[members].sum()))
        record_signal(out, locus, variants, signal, number, pip, None)
    record_posteriors(out, locus.id, method, variants, pip)
    reason = None if sets else "the file gives PIPs here, but no set"
    out.row("fits", locus=locus.id, method=method, status="ok" if sets else "no signal", reason=reason)
