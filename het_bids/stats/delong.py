"""The AUC and its sampling variance, after DeLong, DeLong and Clarke-Pearson (Biometrics, 1988).

These treat the scores as given. For scores that were learnt from the same people, see
`het_bids.stats.discrimination`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

Z_95 = float(ndtri(0.975))


@dataclass(frozen=True)
class Placements:
    """The share of controls that each case outscores, and of cases that outscore each control."""

    of_cases: np.ndarray
    of_controls: np.ndarray

    @classmethod
    def of(cls, is_case: ArrayLike, scores: ArrayLike) -> Self:
        is_case, scores = np.asarray(is_case, bool), np.asarray(scores, float)
        if np.isnan(scores).any() or is_case.all() or not is_case.any():
            raise ValueError("an AUC needs cases, controls and a score for each of them")
        cases, controls = scores[is_case], scores[~is_case]
        return cls(_share_below(cases, controls), 1 - _share_below(controls, cases))

    @property
    def auc(self) -> float:
        return float(self.of_cases.mean())

    @property
    def variance(self) -> float:
        """NaN when either group has one member."""
        groups = self.of_cases, self.of_controls
        return float(sum(g.var(ddof=1) / len(g) if len(g) > 1 else np.nan for g in groups))

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.of_cases - other.of_cases, self.of_controls - other.of_controls)


def auc_interval(is_case: ArrayLike, scores: ArrayLike) -> tuple[float, float, float]:
    """The AUC and its 95% interval, cut at 0 and 1. Higher scores point to cases."""
    placements = Placements.of(is_case, scores)
    margin = Z_95 * np.sqrt(placements.variance)
    low, high = np.clip([placements.auc - margin, placements.auc + margin], 0, 1)
    return placements.auc, float(low), float(high)


def delong_test(is_case: ArrayLike, scores_a: ArrayLike, scores_b: ArrayLike) -> float:
    """The two-sided p-value for equal AUCs of two scores of the same people."""
    difference = Placements.of(is_case, scores_a) - Placements.of(is_case, scores_b)
    if difference.variance == 0:
        return 1.0 if difference.auc == 0 else 0.0
    return float(2 * ndtr(-abs(difference.auc) / np.sqrt(difference.variance)))


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A tie counts half."""
    ordered = np.sort(others)
    counts = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return counts / (2 * len(others))
