"""Each fast kernel against a slow and obvious one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from locuslens.components.agreement import chi_square
from locuslens.data import intervals
from locuslens.data.comparison import pair_by_overlap, pair_by_rank
from locuslens.data.ld import PackedCalls, centre, ld_factor, pack_calls
from locuslens.data.pvalues import nlp_from_t, nlp_from_z, nlp_profile, z_from_nlp
from locuslens.precompute.finemap import abf
from locuslens.precompute.finemap.coloc import coloc
from locuslens.precompute.finemap.conditional import (
    Design,
    Scan,
    all_but_one,
    covariate_basis,
    forward_stepwise,
    nlp_ld_sets,
    scan,
    summary_regression,
)  # fmt: skip
from locuslens.precompute.finemap.diagnostics import diagnose
from locuslens.precompute.finemap.populations import group_means, interaction_test
from locuslens.precompute.finemap.susie import susie
from locuslens.precompute.steps.qtl import inverse_normal

seeds = st.integers(0, 2**32 - 1)


def study(seed, n=150, m=30):
    """Dosages in LD, covariates, and a trait with three causal variants."""
    rng = np.random.default_rng(seed)
    dosage = (
        np.cumsum(rng.normal(size=(2, m, n)), axis=1) / np.sqrt(np.arange(1, m + 1))[:, None]
        + rng.normal(size=(2, m, n))
        > 0.4
    ).sum(axis=0)
    covariates = rng.normal(size=(n, 3))
    return (
        dosage.astype(np.float32),
        covariates,
        [1.2, -0.9, 0.8] @ dosage[[3, 12, 25]] + covariates[:, 0] + rng.normal(size=n),
    )


def least_squares(y, *columns):
    """The last column's coefficient and error, the degrees of freedom, and the residual sum of squares."""
    design = np.column_stack([np.ones(len(y)), *columns])
    beta, df = np.linalg.lstsq(design, y)[0], len(y) - np.linalg.matrix_rank(design)
    rss = np.sum((y - design @ beta) ** 2)
    return beta[-1], np.sqrt(rss / df * np.linalg.pinv(design.T @ design)[-1, -1]), df, rss


@given(seeds, st.lists(st.integers(0, 29), max_size=3, unique=True))
def test_a_scan_is_least_squares(seed, leads):
    dosage, covariates, y = study(seed)
    redundant = np.column_stack([covariates, covariates.sum(axis=1), np.ones(len(y))])
    found = scan(Design.of(centre(dosage), covariate_basis(redundant)).regression(y), leads)
    assert np.isnan(found.beta[leads]).all()
    for row in set(range(30)) - set(leads):
        beta, se, df, _ = least_squares(y, covariates, *dosage[leads], dosage[row])
        assert (found.beta[row], found.se[row]) == pytest.approx((beta, se), rel=1e-6, abs=1e-9)
        assert found.nlp[row] == pytest.approx(-np.log10(2 * stats.t.sf(abs(beta / se), df)), abs=2e-6)


@given(seeds)
def test_all_but_one_is_the_joint_model_at_the_stepwise_leads(seed):
    dosage, covariates, y = study(seed)
    model = Design.of(centre(dosage), covariate_basis(covariates)).regression(y)
    steps, _ = forward_stepwise(model, scan(model), threshold=1e-3)
    leads = [step.peak for step in steps]
    assert leads
    for lead, profile in zip(leads, all_but_one(model, steps), strict=True):
        others = [row for row in leads if row != lead]
        assert profile.beta[lead] == pytest.approx(least_squares(y, covariates, *dosage[others], dosage[lead])[0])


@given(seeds)
def test_with_in_sample_ld_summary_conditioning_is_the_individual_result(seed):
    dosage, _, y = study(seed)
    model = Design.of(centre(dosage), np.empty((len(y), 0))).regression(y)
    marginal = scan(model)
    summary = summary_regression(marginal.z, marginal.se, ld_factor(dosage), n=len(y), in_sample=True)
    for field in ("beta", "se", "nlp"):
        np.testing.assert_allclose(
            getattr(scan(summary, [3, 12]), field), getattr(scan(model, [3, 12]), field), rtol=1e-6, atol=1e-9
        )


def test_the_three_rules_of_the_nlp_ld_set():
    nlp = np.array([30, 25, 23, 29, 28, 10.0])
    profile = Scan(nlp, nlp, nlp, nlp)
    r2 = np.array([[1, 0.85, 0.9, 0.79, 0.85, 0.1], [0.1, 0.2, 0.2, 0.2, 0.9, 1]])
    first, second = nlp_ld_sets([profile, profile], [0, 5], r2)
    assert (first.tolist(), second.tolist()) == ([0, 1], [4, 5])


@given(seeds)
def test_susie_does_not_care_which_allele_is_counted(seed):
    dosage, _, y = study(seed)
    model, signs = (
        Design.of(centre(dosage), np.empty((len(y), 0))).regression(y),
        np.random.default_rng(seed).choice([-1, 1], 30),
    )
    plain, turned = (
        susie(model.factor * s[:, None], model.r * s, len(y), estimate_variance=True) for s in (np.ones(30), signs)
    )
    np.testing.assert_allclose(plain.pip, turned.pip, atol=1e-4)
    assert all(found.coverage >= 0.95 and found.purity >= 0.5 for found in plain.sets)


@pytest.mark.parametrize("n, m", [(40, 90), (150, 30)])
def test_diagnostics_match_the_dense_formulas(n, m):
    factor, rng = ld_factor(study(1, n, m)[0]), np.random.default_rng(1)
    r = factor @ factor.T
    z = 5 * r[3] + factor @ rng.normal(size=n) + 1.2 * rng.normal(size=m)
    found = diagnose(z, factor, n=None)

    def deviance(s):
        return -stats.multivariate_normal(cov=(1 - s) * r + s * np.eye(m)).logpdf(z)

    assert found.s == pytest.approx(
        optimize.minimize_scalar(deviance, bounds=(1e-6, 1), options={"xatol": 1e-8}).x, abs=1e-4
    )
    precision = np.linalg.inv((1 - found.s) * r + found.s * np.eye(m))
    np.testing.assert_allclose(found.expected_z, z - precision @ z / np.diag(precision), atol=1e-5)


@given(seeds)
def test_coloc_sums_over_every_configuration(seed):
    first, second = np.random.default_rng(seed).normal(3, 4, (2, 12))
    pairs = np.exp(first[:, None] + second)
    weights = np.array(
        [
            1,
            1e-4 * np.exp(first).sum(),
            1e-4 * np.exp(second).sum(),
            1e-8 * (pairs.sum() - pairs.trace()),
            1e-5 * pairs.trace(),
        ]
    )
    np.testing.assert_allclose(coloc(first, second, p12=1e-5), weights / weights.sum(), atol=1e-9)


def test_a_bayes_factor_is_a_ratio_of_densities():
    beta, se = np.array([0.3, -0.01]), np.array([0.05, 0.2])
    expected = stats.norm.logpdf(beta, scale=np.hypot(se, 0.2)) - stats.norm.logpdf(beta, scale=se)
    np.testing.assert_allclose(abf.log_abf(beta / se, abf.shrinkage(se, 0.2)), expected)


@pytest.mark.parametrize("t, df", [(3, 10), (40, 5000), (60, 1e5), (900, 300), (200, 2000)])
def test_p_values_far_below_the_smallest_double(t, df):
    def log_density(x):
        return -special.betaln(df / 2, 0.5) - 0.5 * np.log(df) - (df + 1) / 2 * np.log1p(x * x / df)

    tail = integrate.quad(lambda x: np.exp(log_density(x) - log_density(t)), t, np.inf)[0]
    expected = -(log_density(t) + np.log(2 * tail)) / np.log(10)
    assert nlp_from_t(t, df)[0] == pytest.approx(expected, abs=1e-4)
    assert nlp_profile(np.array([-t], float), df)[0] == pytest.approx(expected, abs=1e-4)


@given(st.floats(0.01, 5000))
def test_z_and_p_are_inverses(nlp):
    assert nlp_from_z(z_from_nlp(nlp)) == pytest.approx(nlp, rel=1e-6)


@given(seeds, st.integers(20, 200))
def test_bit_planes_give_the_correlation_of_mean_filled_dosages(seed, people):
    dosage, rng = study(seed, people)[0], np.random.default_rng(seed)
    dosage[rng.random(dosage.shape) < 0.05] = np.nan
    filled = np.where(np.isnan(dosage), np.nanmean(dosage, axis=1, keepdims=True), dosage)
    np.testing.assert_allclose(PackedCalls(pack_calls(dosage)).r(4), np.corrcoef(filled)[4], atol=1e-5)


def test_the_interaction_test_is_the_nested_f_test():
    dosage, covariates, y = study(2)
    cohort = np.arange(len(y)) % 3
    g = np.where(cohort == 2, 1, dosage[3])  # constant in one cohort, which then adds no degree of freedom
    y, groups = y + g * (cohort == 0), np.eye(3)[cohort]
    (*_, df0, rss0), (*_, df1, rss1) = (
        least_squares(y, covariates, groups, g),
        least_squares(y, covariates, groups, g, groups * g[:, None]),
    )
    f = (rss0 - rss1) / (df0 - df1) / (rss1 / df1)
    assert interaction_test(y, g, cohort, covariates) == pytest.approx((f, 1, -np.log10(stats.f.sf(f, 1, df1))))


def test_a_withheld_person_cannot_be_found_by_subtraction():
    dosage, y = np.array([0] * 30 + [1] * 20 + [2.0]), np.append(np.random.default_rng(0).normal(size=50), 9)
    groups = group_means(y, dosage, np.full(51, "A"), np.ones((51, 1)))
    assert list(groups.people) == [30, 20] and abs(groups.people @ groups["mean"]) < 1
    assert groups["mean"].diff()[1] == pytest.approx(y[30:50].mean() - y[:30].mean(), abs=0.04)


def test_the_chi_square_test_is_pearsons():
    assert chi_square(np.array([[868, 281], [912, 287]])) == pytest.approx(
        stats.chi2_contingency([[868, 281], [912, 287]], correction=False)[:2]
    )
    assert chi_square(np.array([[3, 0], [4, 0]])) is None


def test_the_inverse_normal_transform_shares_ties_and_keeps_gaps():
    expected = stats.norm.ppf([(r - 0.5) / 4 for r in (4, 1.5, 1.5, np.nan, 3)])
    np.testing.assert_allclose(inverse_normal(np.array([[9, 0, 0, np.nan, 2]]))[0], expected)


def test_sets_pair_by_their_members_or_by_rank():
    ours, theirs = {1: {"a", "b"}, 2: {"c"}, 3: {"x"}}, {1: {"c", "d"}, 2: {"a", "b", "c"}, 3: {"y"}}
    assert [tuple(pair) for pair in pair_by_overlap(ours, theirs)] == [
        (1, 2, 2, 3, 2),
        (2, 1, 1, 2, 1),
        (3, None, 1, 0, 0),
        (None, 3, 0, 1, 0),
    ]
    assert [pair.shared for pair in pair_by_rank(ours, theirs)] == [0, 1, 0]


spans = st.lists(st.tuples(st.sampled_from("12"), st.integers(1, 30), st.integers(0, 6)), max_size=8)


@given(spans, spans)
def test_intervals_overlap_and_merge_with_inclusive_edges(left, right):
    left, right = (
        pd.DataFrame([(c, s, s + w) for c, s, w in rows], columns=["chrom", "start", "end"]) for rows in (left, right)
    )
    bases = [
        [{(c, pos) for pos in range(s, e + 1)} for c, s, e in frame.to_numpy()]
        for frame in (left, right, intervals.merge(left))
    ]
    assert list(zip(*intervals.overlaps(left, right), strict=True)) == [
        (i, j) for i, a in enumerate(bases[0]) for j, b in enumerate(bases[1]) if a & b
    ]
    assert sorted(base for merged in bases[2] for base in merged) == sorted(set().union(*bases[0]))
