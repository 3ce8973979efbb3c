"""AUCs with intervals that hold in small cohorts and for cross-validated scores.

DeLong's variance fails here twice. It vanishes as the AUC nears 1, and it takes people's scores
as independent, although in cross-validation each person helped to make the others' scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr

from het_bids.stats.delong import Z_95, Placements

# The part that DeLong misses is one half of a pair of equal terms, so at most it doubles.
MAX_VARIANCE_FACTOR = 2.0


def training_variance_factor(seed_scores: pd.DataFrame, is_msa: np.ndarray, n_folds: int) -> float:
    """From people by repeats of cross-validation: total variance over the one with fixed scores.

    Each repeat scores a person with a model that lacks another share of the cohort. So a person's
    variance over repeats is a delete-d jackknife of what a new training cohort would do.
    """
    scores = seed_scores.to_numpy(float)
    if scores.shape[1] < 2:
        return MAX_VARIANCE_FACTOR
    means = scores.mean(axis=1)
    centres = np.where(is_msa, means[is_msa].mean(), means[~is_msa].mean())
    from_training = (n_folds - 1) * scores.var(axis=1, ddof=1).mean()
    return float(np.fmin(1 + from_training / np.var(means - centres), MAX_VARIANCE_FACTOR))


def model_variance(auc: float, n_cases: float, n_controls: float) -> float:
    """Hanley and McNeil's variance of an AUC, in Newcombe's symmetric form."""
    pairs_per_person = (n_cases + n_controls) / 2 - 1
    overlap = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return auc * (1 - auc) * (1 + pairs_per_person * overlap) / (n_cases * n_controls)


@dataclass(frozen=True)
class Auc:
    """Over the pairs of a case and a control within each stratum. Usually there is one stratum."""

    strata: Sequence[Placements]
    variance_factor: float = 1

    @classmethod
    def of(cls, is_case: pd.Series, scores: pd.Series, variance_factor: float = 1) -> Self:
        return cls([Placements.of(is_case, scores)], variance_factor)

    @property
    def sizes(self) -> np.ndarray:
        """Strata by (cases, controls)."""
        return np.array([(len(one.of_cases), len(one.of_controls)) for one in self.strata])

    @property
    def value(self) -> float:
        return float(np.average([one.auc for one in self.strata], weights=self.sizes.prod(axis=1)))

    def interval(self) -> tuple[float, float]:
        """95%, like Wilson's: every AUC that lies within 1.96 of its own SDs from ours."""
        value, variance_at = self.value, self.variance_function()

        def excess(auc: float) -> float:
            return (auc - value) ** 2 - Z_95**2 * variance_at(auc)

        inside = float(np.clip(value, 1e-9, 1 - 1e-9))
        low = brentq(excess, 0, inside) if value > 0 else 0.0
        return low, brentq(excess, inside, 1) if value < 1 else 1.0

    def variance_function(self) -> Callable[[float], float]:
        """The model's variance at any AUC, scaled up to DeLong's where that is larger."""
        sizes = self.sizes
        weights = (sizes.prod(axis=1) / sizes.prod(axis=1).sum()) ** 2

        def modelled(auc: float) -> float:
            return float(weights @ model_variance(auc, *sizes.T))

        observed = np.nansum(weights * [one.variance for one in self.strata])
        scale = self.variance_factor * max(1, observed / (modelled(self.value) or np.inf))
        return lambda auc: scale * modelled(auc)


@dataclass(frozen=True)
class Difference:
    difference: float
    ci_low: float
    ci_high: float
    p: float


def compare_aucs(first: Auc, second: Auc) -> Difference:
    """Of two scores of the same people in one stratum, with DeLong's correlation between them."""
    (a,), (b,) = first.strata, second.strata
    covariance = (a.variance + b.variance - (a - b).variance) / 2
    correlation = covariance / (np.sqrt(a.variance * b.variance) or np.inf)
    # Training noise is not shared, so it dilutes the correlation.
    correlation /= np.sqrt(first.variance_factor * second.variance_factor)
    # Taken where the two would be equal, and just off 1, at which any variance vanishes.
    n_people = first.sizes.sum()
    common = (n_people * (a.auc + b.auc) / 2 + 0.5) / (n_people + 1)
    sd_a, sd_b = (np.sqrt(one.variance_function()(common)) for one in (first, second))
    from_training = sum(
        (one.variance_factor - 1) * one.strata[0].variance for one in (first, second)
    )
    if_equal = sd_a**2 + sd_b**2 - 2 * correlation * sd_a * sd_b
    sd = np.sqrt(max(if_equal, (a - b).variance + from_training, 1e-18))
    difference = a.auc - b.auc
    low, high = np.clip([difference - Z_95 * sd, difference + Z_95 * sd], -1, 1)
    return Difference(difference, low, high, float(2 * ndtr(-abs(difference) / sd)))
