"""Compares two groups as the paper does: Shapiro-Wilk chooses the test, and Cohen's d sizes it."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import fdrcorrection

from het_bids.stats.delong import Z_95
from het_bids.stats.study import MIN_PEOPLE

ALPHA = 0.05
T_TEST, MANN_WHITNEY = "t-test", "Mann-Whitney"


def compare_columns(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Per column: `n_first`, `n_second`, `test`, two-sided `p`, and `d` of first less second.

    Welch's t-test is used where both groups pass Shapiro-Wilk. Missing values are dropped column
    by column, and a column with too few values, or with only one value, is not tested.
    """
    a, b = first.to_numpy(float), second[first.columns].to_numpy(float)
    test, (p, d) = np.full(a.shape[1], None), np.full((2, a.shape[1]), np.nan)
    both = np.sort(np.vstack([a, b]), axis=0)
    steps, n_a, n_b = np.diff(both, axis=0), np.isfinite(a).sum(0), np.isfinite(b).sum(0)
    testable = (np.minimum(n_a, n_b) >= MIN_PEOPLE) & (steps > 0).any(axis=0)
    # SciPy is fast on blocks, and picks an exact or an approximate U test for a block as a whole.
    kinds = np.column_stack([n_a, n_b, (steps == 0).any(axis=0)])
    for kind in np.unique(kinds[testable], axis=0):
        block = testable & (kinds == kind).all(axis=1)
        x, y = np.sort(a[:, block], axis=0)[: kind[0]], np.sort(b[:, block], axis=0)[: kind[1]]
        test[block], p[block] = _tested(x, y)
        d[block] = cohens_d(x, y)
    columns = {"n_first": n_a, "n_second": n_b, "test": test, "p": p, "d": d}
    return pd.DataFrame(columns, first.columns)


def false_discovery_rates(p: pd.Series) -> pd.Series:
    """Benjamini and Hochberg's q-values, over the tests that were made."""
    made = p.dropna()
    return pd.Series(fdrcorrection(made)[1], made.index, float).reindex(p.index)


def cohens_d(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The difference in means over the pooled SD, along the first axis."""
    pooled = sum((len(x) - 1) * x.var(axis=0, ddof=1) for x in (first, second))
    sd = np.sqrt(pooled / (len(first) + len(second) - 2))
    return (first.mean(axis=0) - second.mean(axis=0)) / np.where(sd > 0, sd, np.nan)


def d_interval(
    first: np.ndarray, second: np.ndarray, variance_factor: float = 1
) -> tuple[float, float, float]:
    """Cohen's d and its 95% interval, by the delta method and without assuming equal variances."""
    d = float(cohens_d(first, second))
    if np.isnan(d):
        return d, d, d
    freedom = np.array([len(first), len(second)]) - 1
    variances = np.array([first.var(ddof=1), second.var(ddof=1)])
    relative = variances / np.average(variances, weights=freedom)
    of_means = (relative / freedom).sum()
    of_spread = d**2 * (freedom * relative**2).sum() / (2 * freedom.sum() ** 2)
    margin = Z_95 * np.sqrt(variance_factor * (of_means + of_spread))
    return d, d - margin, d + margin


def _tested(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with warnings.catch_warnings():
        # A score that is 0 in every control is no fault. It is just not normal.
        warnings.simplefilter("ignore")
        is_normal = np.all(
            [(stats.shapiro(one, axis=0).pvalue > ALPHA) & (one[0] < one[-1]) for one in (x, y)], 0
        )
        p = stats.ttest_ind(x, y, equal_var=False).pvalue
    if not is_normal.all():
        p[~is_normal] = stats.mannwhitneyu(x[:, ~is_normal], y[:, ~is_normal]).pvalue
    return np.where(is_normal, T_TEST, MANN_WHITNEY), p
