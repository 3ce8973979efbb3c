from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

from het_bids.stats.delong import Placements, auc_interval, delong_test
from het_bids.stats.discrimination import (
    Auc,
    compare_aucs,
    model_variance,
    training_variance_factor,
)
from het_bids.stats.separation import roc_corners

IS_MSA = np.arange(42) < 27
small_scores = st.lists(st.integers(-4, 4), min_size=8, max_size=30).map(np.array)


def test_the_model_variance_at_chance_is_that_of_the_mann_whitney_statistic():
    assert model_variance(0.5, 27, 15) == pytest.approx((27 + 15 + 1) / (12 * 27 * 15))


def test_the_model_variance_is_that_of_exponential_scores():
    rng = np.random.default_rng(0)
    cases, controls = rng.exponential(4, (20000, 15, 1)), rng.exponential(1, (20000, 1, 15))
    aucs = (cases > controls).mean(axis=(1, 2))
    assert model_variance(0.8, 15, 15) == pytest.approx(aucs.var(), rel=0.04)


def test_perfect_separation_of_a_few_people_is_not_certainty():
    low, high = Auc.of(np.arange(10) < 5, -np.arange(10)).interval()
    assert high == 1
    assert (1 - low) ** 2 == pytest.approx(1.959964**2 * model_variance(low, 5, 5))


@given(small_scores)
def test_an_interval_holds_its_auc_and_mirrors_with_the_scores(scores):
    is_case = np.arange(len(scores)) % 2 == 0
    auc = Auc.of(is_case, scores)
    (low, high), wider = auc.interval(), replace(auc, variance_factor=2).interval()
    assert 0 <= wider[0] <= low <= auc.value <= high <= wider[1] <= 1
    assert Auc.of(is_case, -scores).interval() == pytest.approx((1 - high, 1 - low), abs=1e-8)


@given(small_scores)
def test_roc_corners_trace_scikit_learns_curve(scores):
    is_case = pd.Series(np.arange(len(scores)) % 3 == 0)
    corners = roc_corners(is_case, pd.Series(scores))
    theirs = np.column_stack(roc_curve(is_case, scores, drop_intermediate=False)[:2])
    assert set(map(tuple, corners.round(9))) <= set(map(tuple, theirs.round(9)))
    area = (np.diff(corners[:, 0]) * (corners[1:, 1] + corners[:-1, 1]) / 2).sum()
    assert area == pytest.approx(roc_auc_score(is_case, scores))


def test_a_stratified_auc_counts_only_pairs_within_a_stratum():
    rng = np.random.default_rng(1)
    site = rng.integers(2, size=42)
    scores = rng.normal(size=42) + IS_MSA + 10 * site
    strata = [Placements.of(IS_MSA[site == n], scores[site == n]) for n in (0, 1)]
    pairs = IS_MSA[:, None] & ~IS_MSA & (site[:, None] == site)
    assert Auc(strata).value == pytest.approx((scores[:, None] > scores)[pairs].mean())


def test_in_a_large_cohort_fixed_scores_compare_as_delong_does():
    rng = np.random.default_rng(2)
    is_case = np.arange(4000) < 2000
    first = rng.normal(size=4000) + 0.3 * is_case
    second = first + rng.normal(size=4000)
    found = compare_aucs(Auc.of(is_case, first), Auc.of(is_case, second))
    assert norm.isf(found.p / 2) == pytest.approx(
        norm.isf(delong_test(is_case, first, second) / 2), rel=0.02
    )
    assert Auc.of(is_case, first).interval() == pytest.approx(
        auc_interval(is_case, first)[1:], abs=5e-4
    )


def cross_validated(features, rng, n_repeats=5):
    """People by repeats, from the difference of the training means: a very cheap learner."""
    scores = np.empty((42, n_repeats))
    for repeat in range(n_repeats):
        folds = np.concatenate([rng.permutation(27), rng.permutation(15)]) % 3
        for fold in range(3):
            held = folds == fold
            scores[held, repeat] = features[held] @ direction(features[~held], IS_MSA[~held])
    return scores


def direction(features, is_msa):
    gap = features[is_msa].mean(axis=0) - features[~is_msa].mean(axis=0)
    return gap / np.linalg.norm(gap)


@pytest.mark.parametrize("shift", [0, 0.5, 1.2])
def test_intervals_cover_the_final_models_auc_on_new_people(shift):
    rng, effect = np.random.default_rng(3), shift * (np.arange(49) < 6)
    covers, covers_gap, plain_covers = [], [], []
    for _ in range(250):
        features = rng.normal(size=(42, 49)) + np.outer(IS_MSA, effect)
        truth = norm.cdf(effect @ direction(features, IS_MSA) / 2**0.5)
        repeats = cross_validated(features, rng)
        factor = training_variance_factor(pd.DataFrame(repeats), IS_MSA, 3)
        auc = Auc.of(IS_MSA, repeats.mean(axis=1), factor)
        low, high = auc.interval()
        covers.append(low <= truth <= high)
        gap = compare_aucs(auc, Auc.of(IS_MSA, features[:, 0]))
        covers_gap.append(gap.ci_low <= truth - norm.cdf(shift / 2**0.5) <= gap.ci_high)
        _, low, high = auc_interval(IS_MSA, repeats.mean(axis=1))
        plain_covers.append(low <= truth <= high)
    assert np.mean(covers) >= 0.9 > np.mean(plain_covers)
    assert np.mean(covers_gap) >= 0.9


def test_the_training_factor_runs_from_1_for_a_stable_model_to_2():
    scores = np.random.default_rng(4).normal(size=(42, 10))
    assert training_variance_factor(pd.DataFrame(scores[:, [0] * 10]), IS_MSA, 3) == 1
    assert training_variance_factor(pd.DataFrame(scores), IS_MSA, 3) == 2
    assert training_variance_factor(pd.DataFrame(scores[:, :1]), IS_MSA, 3) == 2
