"""Spearman's correlation, with a p-value that holds for a handful of people."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from scipy.stats import rankdata, spearmanr

from het_bids.stats.delong import Z_95

MIN_PAIRS, MAX_PAIRS_EXACT = 5, 8


@dataclass(frozen=True)
class Correlation:
    n: int
    rho: float
    ci_low: float
    ci_high: float
    p: float


def spearman(x: np.ndarray, y: np.ndarray) -> Correlation:
    """Two-sided, with Bonett and Wright's 95% interval. Neither `x` nor `y` may be constant."""
    n, (rho, p) = len(x), spearmanr(x, y)
    if n <= MAX_PAIRS_EXACT:
        x_ranks, y_ranks = (rankdata(one) - (n + 1) / 2 for one in (x, y))
        p = np.mean(abs(x_ranks[_orders(n)] @ y_ranks) >= abs(x_ranks @ y_ranks))
    # A perfect order is given the interval of one with two neighbours swapped, open at its end.
    largest = 1 - 12 / (n**3 - n)
    centre = np.arctanh(np.clip(rho, -largest, largest))
    margin = Z_95 * np.sqrt((1 + rho**2 / 2) / (n - 3))
    low, high = np.tanh([centre - margin, centre + margin])
    return Correlation(n, rho, min(low, rho), max(high, rho), float(p))


@cache
def _orders(n: int) -> np.ndarray:
    return np.array(list(permutations(range(n))))
