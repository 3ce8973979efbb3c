import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from het_bids.stats.delong import auc_interval, delong_test


def jackknife_variance(is_case, statistic):
    """Leaving out one person at a time, within each group, gives DeLong's variance exactly."""
    variance = 0
    for group in (np.flatnonzero(is_case), np.flatnonzero(~is_case)):
        left_out = [statistic(np.arange(len(is_case)) != person) for person in group]
        variance += (len(group) - 1) * np.var(left_out)
    return variance


@pytest.fixture
def tied_scores():
    rng = np.random.default_rng(0)
    is_case = np.arange(25) < 14
    first = np.round(2 * (rng.normal(size=25) + 0.7 * is_case))
    return is_case, first, first + np.round(2 * rng.normal(size=25))


def test_interval_matches_the_jackknife(tied_scores):
    is_case, scores, _ = tied_scores
    sd = jackknife_variance(is_case, lambda keep: roc_auc_score(is_case[keep], scores[keep])) ** 0.5
    auc = roc_auc_score(is_case, scores)
    assert auc_interval(is_case, scores) == pytest.approx((auc, *norm.interval(0.95, auc, sd)))


def test_comparison_matches_the_jackknife(tied_scores):
    is_case, first, second = tied_scores

    def difference(keep):
        return roc_auc_score(is_case[keep], first[keep]) - roc_auc_score(
            is_case[keep], second[keep]
        )

    z = difference(slice(None)) / jackknife_variance(is_case, difference) ** 0.5
    assert delong_test(is_case, first, second) == pytest.approx(2 * norm.sf(abs(z)))
    assert delong_test(is_case, first, np.exp(first)) == 1


@given(st.lists(st.integers(-3, 3), min_size=6, max_size=30))
def test_swapping_the_groups_mirrors_the_interval(scores):
    is_case = np.arange(len(scores)) % 2 == 0
    auc, low, high = auc_interval(is_case, scores)
    assert auc_interval(~is_case, scores) == pytest.approx((1 - auc, 1 - high, 1 - low))


def test_a_missing_score_is_refused():
    with pytest.raises(ValueError, match="a score for each"):
        auc_interval([True, False, False], [1, np.nan, 0])
