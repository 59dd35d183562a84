"""Against PLINK, susieR and coloc, on the Geuvadis data."""

import runpy
from functools import cache

import numpy as np
import pytest
from helpers import GENETICS, ROOT, answers, need_shared

from locuslens.data.formats.expression import read_covariates, read_expression
from locuslens.data.formats.genotypes import Panel, Source
from locuslens.data.genome import Region, gene_id
from locuslens.data.ld import centre, ld_factor
from locuslens.precompute.finemap import abf
from locuslens.precompute.finemap.clump import clump
from locuslens.precompute.finemap.coloc import P12_ABF, P12_SUSIE, coloc
from locuslens.precompute.finemap.conditional import Design, covariate_basis
from locuslens.precompute.finemap.susie import susie

FOLDER = GENETICS / "geuvadis_chr22"


@cache
def window(gene):
    """The gene's variant ids, genotypes and regression."""
    panel, expression, covariates = geuvadis_inputs()
    row = list(expression.phenotypes.phenotype).index(gene)
    tss = int(expression.phenotypes.end[row])
    block = panel.read(Region("22", tss, tss).padded(500_000))
    model = Design.of(centre(block.dosage), covariate_basis(covariates)).regression(expression.values[row])
    return np.array([f"22_{pos}" for pos in block.variants.pos]), block, model


@cache
def geuvadis_inputs():
    panel = Panel("geuvadis", (Source(*[FOLDER / "genotypes.chr22.vcf.gz"] * 2),))
    expression = read_expression(FOLDER / "genes.50percent.chr22.bed.gz", panel.samples)
    return panel, expression, read_covariates(FOLDER / "genes.covariates.pc50.txt.gz", panel.samples)


def twin_classes(gene, sets):
    """Each member as the first variant in perfect LD with it, as only rounding chooses between those."""
    ids, block, _ = window(gene)
    factor, row = ld_factor(block.dosage), {name: at for at, name in enumerate(ids)}
    return sorted(
        sorted(int(np.argmax(np.abs(factor @ factor[row[name]]) > 1 - 1e-9)) for name in each) for each in sets
    )


@pytest.mark.parametrize("method, file", [("stepwise", "plink_forward"), ("all_but_one", "plink_all_but_one")])
def test_every_signal_matches_plink(reference, method, file):
    expected = answers(file).query("significant == 1") if method == "stepwise" else answers(file)
    ours = reference.table("signals").query("method == @method")
    both = ours.merge(expected.assign(gene=expected.gene.map(gene_id)), on=["gene", "signal"], suffixes=("", "_plink"))
    assert len(ours) == len(expected) == len(both) == 441
    assert all(f"22_{row.pos}" in [row.variant_plink, *row.ties.split(",")] for row in both.itertuples())
    same = both.pos == both.pos_plink
    assert (both.effect_allele == both.alt)[same].all()
    np.testing.assert_allclose(
        both.beta.where(same, both.beta.abs()), both.beta_plink.where(same, both.beta_plink.abs()), rtol=1e-4
    )
    np.testing.assert_allclose(both.se, both.se_plink, rtol=1e-4)
    np.testing.assert_allclose(10**-both.neg_log10_p, both.p, rtol=1e-4)


def test_every_gene_has_plinks_window_and_peak(reference):
    expected = answers("plink_marginal_top")
    both = reference.table("loci").merge(expected, left_on="phenotype", right_on="gene")
    assert len(both) == 608
    assert (both.variants == both.n_variants).all()
    np.testing.assert_allclose(10**-both.neg_log10_p, both.p, rtol=1e-4)


def test_stored_profiles_match_plinks_whole_tables(reference):
    for (gene, model, signal), expected in answers("plink_full_tables").groupby(["gene", "model", "signal"]):
        locus = reference.locus(f"LCL-{gene_id(gene)}")
        key = ("stepwise" if model == "forward" else model, signal)
        profile = locus.profiles.get(key, locus.profiles["residual", None]).statistics
        assert [f"22_{pos}" for pos in locus.pos] == list(expected.variant)
        tested = expected.p.notna().to_numpy() & ~np.isnan(profile["beta"])
        assert (expected.p.isna().to_numpy() != np.isnan(profile["beta"])).mean() < 0.01
        np.testing.assert_allclose(profile["beta"][tested], expected.beta[tested], rtol=1e-4, atol=1e-7)
        np.testing.assert_allclose(profile["neg_log10_p"][tested], -np.log10(expected.p[tested]), rtol=1e-5, atol=1e-5)


def test_susie_gives_susiers_sets_and_pips(reference):
    sets, pips = (answers(name).query("fit == 'individual'") for name in ("susie_sets", "susie_pip"))
    genes = answers("susie_fits").query("fit == 'individual'").gene
    assert len(genes) == 40
    for gene in genes:
        locus = reference.locus(f"LCL-{gene_id(gene)}")
        ours = [[f"22_{m['pos']}" for m in signal["members"].values()] for signal in locus.signals["susie"]]
        assert twin_classes(gene, ours) == twin_classes(gene, sets[sets.gene == gene].variants.str.split(",")), gene
        ids, _, model = window(gene)
        pip = susie(model.factor, model.r, 358, estimate_variance=True).pip
        if locus.row["status"] == "ok":
            np.testing.assert_allclose([locus.posteriors["susie"].get(key, 0) for key in locus.keys], pip, atol=1.1e-3)
        np.testing.assert_allclose(
            pip, pips[pips.gene == gene].set_index("variant").pip.reindex(ids).fillna(0), atol=0.01
        )


@pytest.mark.parametrize("fit", ["rss_residual_ld", "rss_raw_ld", "rss_residual_ld_estvar"])
def test_susie_rss_matches_susier(fit):
    sets, pips, inputs = (
        answers("susie_sets").query("fit == @fit"),
        answers("susie_pip").query("fit == @fit"),
        answers("marginal_inputs"),
    )
    for gene in answers("susie_fits").query("fit == @fit").gene:
        ids, block, model = window(gene)
        z = inputs[inputs.gene == gene].z.to_numpy()
        factor = ld_factor(block.dosage) if fit == "rss_raw_ld" else model.factor
        found = susie(factor, z / np.sqrt(z**2 + 356), 358, estimate_variance=fit.endswith("estvar"))
        expected = twin_classes(gene, sets[sets.gene == gene].variants.str.split(","))
        assert twin_classes(gene, [ids[each.members] for each in found.sets]) == expected, gene
        np.testing.assert_allclose(
            found.pip, pips[pips.gene == gene].set_index("variant").pip.reindex(ids).fillna(0), atol=0.01
        )


def test_coloc_abf_matches_coloc():
    inputs = answers("marginal_inputs").set_index(["gene", "variant"])
    for pair in answers("coloc_abf").to_dict("records"):
        both = inputs.loc[pair["gene1"]].merge(inputs.loc[pair["gene2"]], on="variant", suffixes=("1", "2"))
        lbf = [
            abf.log_abf(
                (both[f"beta{k}"] / both[f"se{k}"]).to_numpy(),
                abf.shrinkage(both[f"se{k}"].to_numpy(), 0.15 * pair[f"sdY{k}"]),
            )
            for k in (1, 2)
        ]
        np.testing.assert_allclose(coloc(*lbf, p12=P12_ABF), [pair[f"PP.H{h}.abf"] for h in range(5)], atol=1e-5)


def test_coloc_susie_matches_coloc_from_our_own_fits():
    pairs = answers("coloc_susie").dropna(subset="idx1")
    fit = cache(lambda gene: susie(window(gene)[2].factor, window(gene)[2].r, 358, estimate_variance=True))
    assert len(pairs) > 10
    for pair in pairs.to_dict("records"):
        _, first, second = np.intersect1d(window(pair["gene1"])[0], window(pair["gene2"])[0], return_indices=True)
        lbf = (
            fit(pair["gene1"]).lbf[int(pair["idx1"]) - 1, first],
            fit(pair["gene2"]).lbf[int(pair["idx2"]) - 1, second],
        )
        np.testing.assert_allclose(coloc(*lbf, p12=P12_SUSIE), [pair[f"PP.H{h}.abf"] for h in range(5)], atol=0.01)


def test_clumps_match_plink():
    expected = answers("plink_clump")
    ids, block, _ = window(expected.gene[0])
    p = (
        answers("plink_full_tables")
        .query("gene == @expected.gene[0] and model == 'forward' and signal == 1")
        .p.to_numpy()
    )
    clumps = clump(block.variants.pos, -np.log10(p), block.dosage, threshold=5e-5, r2=0.2, window=250_000)
    assert [(ids[lead], len(members)) for lead, members in clumps.items()] == list(
        zip(expected.index_variant, expected.n_members, strict=True)
    )
    assert [set(ids[members[p[members] <= 0.01]]) or {"."} for members in clumps.values()] == [
        set(m.split(",")) for m in expected.members_p2
    ]


def test_embedded_genotypes_give_plinks_ld(reference):
    expected, locus = answers("plink_r2"), reference.locus("LCL-ENSG00000075234")
    r = dict(zip(locus.pos, locus.r(locus.keys[locus.pos == 46677298][0]), strict=True))
    np.testing.assert_allclose([r[pos] for pos in expected.pos], expected.r, atol=1e-5)


def test_only_the_east_asian_study_is_flagged_among_those_that_must_be_judged(geuvadis):
    loci = geuvadis.table("loci").query("trait != 'LCL'").fillna({"flags": ""})
    mismatched = loci["flags"].str.contains("ld_mismatch").groupby(loci.trait).any()
    assert mismatched.drop("HDL").to_dict() == {
        "BMI": True,
        "T1D": False,
        "height": False,
        "lupus": False,
        "schizophrenia": False,
    }
    assert loci.query("trait in ('BMI', 'T1D') or chrom != '22'").method.eq("abf").all()
    assert not geuvadis.table("tiers").query("trait == 'BMI' and method != 'abf'").size


def test_no_trusted_height_set_lacks_an_associated_variant(geuvadis):
    sets = geuvadis.table("credible_sets").query("trait == 'height' and method == 'susie'")
    best = sets.groupby(["locus", "signal", "trusted"]).neg_log10_p.max()
    assert best[:, :, True].min() > 5 > best[:, :, False].min()


def test_known_colocalisations_are_found(geuvadis):
    pairs = geuvadis.table("coloc").query("method == 'abf' and h4 > 0.8")
    assert {("height", "CBX6"), ("height", "MGAT3"), ("HDL", "CCDC116"), ("schizophrenia", "EP300")} <= set(
        zip(pairs.trait, pairs.other_symbol, strict=True)
    )
    # MGAT3 is shared with another signal of CBX6's locus, and must not be credited to the first.
    tops = geuvadis.table("gene_evidence").query("trait == 'height' and kind == 'coloc' and supports and signal == 1")
    assert "CBX6" in set(tops.symbol) and "MGAT3" not in set(tops.symbol)


def test_sets_hold_planted_variants_on_the_real_genotypes():
    """A tenth of the validation's size, so the bars allow for that much more chance."""
    need_shared()
    script = runpy.run_path(str(ROOT / "benchmarks" / "calibration.py"))
    genotypes = geuvadis_inputs()[0].read(Region("22", 1, 10**8))
    for design, row, bar in [("eqtl", "SuSiE", 0.88), ("gwas", "Shown by default", 0.85)]:
        holds, _, found = script["calibrate"](genotypes, script[design], loci=100, seed=2)[0][row]
        assert np.mean(holds) >= bar and np.mean(found) > 0.6
