import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.power import NormalIndPower

from het_bids.stats.correlation import spearman
from het_bids.stats.mixed_model import mean_slope
from het_bids.stats.trial import patients_per_arm, trial_size
from het_bids.stats.two_groups import compare_columns, d_interval, false_discovery_rates


@given(st.integers(0, 10**6), st.integers(3, 12), st.integers(3, 12))
def test_blocks_of_columns_get_the_tests_that_each_would_get_alone(seed, n_first, n_second):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_first + n_second, 8))
    values[:, 2:4] = np.exp(3 * values[:, 2:4])
    values[:, 4] = values[:, 4].round()
    values[rng.random(values.shape) < 0.1] = np.nan
    first, second = pd.DataFrame(values[:n_first]), pd.DataFrame(values[n_first:])
    for column, found in compare_columns(first, second).iterrows():
        x, y = first[column].dropna(), second[column].dropna()
        if min(len(x), len(y)) < 3 or pd.concat([x, y]).nunique() == 1:
            assert np.isnan(found["p"])
        elif all(one.nunique() > 1 and stats.shapiro(one).pvalue > 0.05 for one in (x, y)):
            assert found["p"] == pytest.approx(stats.ttest_ind(x, y, equal_var=False).pvalue)
            student = stats.ttest_ind(x, y).statistic
            assert found["d"] == pytest.approx(student * (1 / len(x) + 1 / len(y)) ** 0.5)
        else:
            assert found["p"] == pytest.approx(stats.mannwhitneyu(x, y).pvalue)


def test_q_values_match_scipy_and_skip_missing_tests():
    p = pd.Series([0.01, np.nan, 0.04, 0.03, 0.5])
    q = false_discovery_rates(p)
    assert np.isnan(q[1])
    assert q.dropna().tolist() == pytest.approx(stats.false_discovery_control(p.dropna()))


def test_groups_that_do_not_differ_seldom_light_a_map():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.lognormal(0, 0.2, (27, 400 * 10)))
    p = compare_columns(values[:12], values[12:])["p"]
    lit = p.groupby(p.index // 10).agg(lambda one: (false_discovery_rates(one) < 0.05).any())
    assert stats.binomtest(lit.sum(), 400, 0.05, alternative="greater").pvalue > 0.05


@pytest.mark.parametrize(("d", "spread"), [(0, 1), (1, 1), (3, 2)])
def test_intervals_of_d_cover(d, spread):
    rng = np.random.default_rng(1)
    shift = d * np.average([spread**2, 1], weights=[11, 14]) ** 0.5
    found = [d_interval(rng.normal(shift, spread, 12), rng.normal(size=15)) for _ in range(1000)]
    assert 0.92 <= np.mean([low <= d <= high for _, low, high in found]) <= 0.98


def followed_people(rng, n_people, n_visits):
    person = np.repeat(np.arange(n_people), n_visits)
    years = np.tile(np.arange(n_visits), n_people) * rng.normal(1, 0.08, len(person))
    start, slope = rng.normal([[5], [-0.6]], [[2], [0.4]], (2, n_people))[:, person]
    kept = (years == 0) | (rng.random(len(person)) > 0.15)
    values = start + slope * years + rng.normal(0, 0.3, len(person))
    return pd.DataFrame({"person": person, "years": years, "value": values})[kept]


@pytest.mark.parametrize("seed", range(2))
def test_the_mixed_model_matches_statsmodels(seed):
    rows = followed_people(np.random.default_rng(seed), 25, 4)
    model = smf.mixedlm("value ~ years", rows, groups="person", re_formula="~years")
    theirs = model.fit(method="powell")  # its default optimisers may stop short
    assert theirs.converged
    ours = mean_slope(*(rows[name].to_numpy() for name in rows))
    assert ours.value == pytest.approx(theirs.fe_params["years"], rel=1e-3)
    # statsmodels inverts the information of all parameters, and so differs a little.
    assert ours.standard_error == pytest.approx(theirs.bse_fe["years"], rel=0.02)


@pytest.mark.parametrize("n_visits", [2, 3])
def test_intervals_of_annual_change_cover(n_visits):
    rng = np.random.default_rng(4)
    cohorts = (followed_people(rng, 12, n_visits) for _ in range(100))
    slopes = [mean_slope(*(rows[name].to_numpy() for name in rows)) for rows in cohorts]
    assert np.mean([one.ci_low <= -0.6 <= one.ci_high for one in slopes]) >= 0.9


@given(st.floats(1e-6, 1e6))
def test_with_two_visits_a_year_apart_the_mixed_model_is_the_paired_t_test(unit):
    before = np.array([3.0, 5.5, 4.1, 7.2, 6.0, 2.2]) * unit
    change = np.array([-1.0, -0.4, -0.9, 0.1, -0.6, -1.3]) * unit
    found = mean_slope(np.tile(range(6), 2), np.repeat([0, 1], 6), np.r_[before, before + change])
    expected = stats.ttest_1samp(change, 0).confidence_interval()
    assert (found.ci_low, found.ci_high) == pytest.approx(expected, rel=2e-3)


def test_change_without_noise_is_recovered():
    person, years = np.repeat(range(4), 3), np.tile([0, 1, 2.5], 4)
    assert mean_slope(person, years, person + 2 * years).value == pytest.approx(2)


def test_the_trial_size_matches_statsmodels():
    expected = NormalIndPower().solve_power(0.3 * 1.2, alpha=0.05, power=0.8)
    assert patients_per_arm(1.2) == np.ceil(expected) == 122
    assert patients_per_arm(-1.2) == patients_per_arm(0) == np.inf


@pytest.mark.parametrize(("n_people", "effect"), [(12, 0.7), (12, 2), (27, 1.2)])
def test_intervals_of_the_trial_size_cover(n_people, effect):
    rng = np.random.default_rng(2)
    sizes = [trial_size(rng.normal(effect, 1, n_people), rng) for _ in range(300)]
    assert np.mean([one.ci_low <= patients_per_arm(effect) <= one.ci_high for one in sizes]) >= 0.9


def test_a_handful_of_people_get_the_exact_p_value():
    in_order = spearman(np.arange(5.0), np.arange(5.0))
    assert in_order.p == pytest.approx(2 / 120)
    assert in_order.ci_low < 0.5
    x, y = np.array([1, 2, 2, 4, 5, 7.0]), np.array([2, 1, 4, 3, 3, 9.0])
    centred = stats.rankdata(y) - 3.5
    exact = stats.permutation_test(
        (stats.rankdata(x),), lambda ranks: abs(ranks @ centred), permutation_type="pairings",
        alternative="greater",
    )  # fmt: skip
    assert spearman(x, y).p == pytest.approx(exact.pvalue)


@pytest.mark.parametrize("n_people", [6, 27])
def test_correlations_keep_their_error_rate_and_cover(n_people):
    rng = np.random.default_rng(3)
    x, noise = rng.normal(size=(2, 1500, n_people))
    false = sum(spearman(*pair).p < 0.05 for pair in zip(x, noise, strict=True))
    assert stats.binomtest(false, 1500, 0.05, alternative="greater").pvalue > 0.05
    truth = 6 / np.pi * np.arcsin(0.6 / 2)
    found = [spearman(*pair) for pair in zip(x[:400], (0.6 * x + 0.8 * noise)[:400], strict=True)]
    assert np.mean([one.ci_low <= truth <= one.ci_high for one in found]) >= 0.9
