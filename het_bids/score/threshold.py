"""A cut-off on HET, from the patients' out-of-fold baseline scores."""

from dataclasses import dataclass

import numpy as np

MSA_LIKE, PD_LIKE, INDETERMINATE = "MSA-like", "PD-like", "indeterminate"
ZONE_ERROR_PERCENT = 5
N_FOLDS = 10


@dataclass(frozen=True)
class Threshold:
    """In HET units. Sensitivity and specificity are those of `value`, on people who did not set it.

    The zone reaches from where 5% of MSA patients would be missed to where 5% of PD patients
    would be taken for MSA.
    """

    value: float
    zone_low: float
    zone_high: float
    sensitivity: float
    specificity: float
    indeterminate_share: float

    def calls(self, het: np.ndarray, msa_direction: int) -> np.ndarray:
        calls = np.where((het - self.value) * msa_direction > 0, MSA_LIKE, PD_LIKE).astype(object)
        calls[(het >= self.zone_low) & (het <= self.zone_high)] = INDETERMINATE
        calls[np.isnan(het)] = np.nan
        return calls


def fit_threshold(het: np.ndarray, is_msa: np.ndarray, msa_direction: int) -> Threshold | None:
    """One score per patient. None unless two patients of each disease have one."""
    scored = np.flatnonzero(np.isfinite(het))
    scored = scored[np.argsort(is_msa[scored], kind="stable")]
    score, is_msa = het[scored] * msa_direction, is_msa[scored]
    if min(is_msa.sum(), (~is_msa).sum()) < 2:
        return None
    folds = np.arange(len(score)) % N_FOLDS
    cuts = np.array([_youden_cut(score[folds != k], is_msa[folds != k]) for k in range(N_FOLDS)])
    called = score > cuts[folds]
    cut = _youden_cut(score, is_msa)
    ends = (
        cut,
        np.percentile(score[is_msa], ZONE_ERROR_PERCENT),
        np.percentile(score[~is_msa], 100 - ZONE_ERROR_PERCENT),
    )
    low, high = sorted(float(end * msa_direction) for end in (min(ends), max(ends)))
    return Threshold(
        value=cut * msa_direction,
        zone_low=low,
        zone_high=high,
        sensitivity=float(called[is_msa].mean()),
        specificity=float((~called[~is_msa]).mean()),
        indeterminate_share=float(((score >= min(ends)) & (score <= max(ends))).mean()),
    )


def _youden_cut(score: np.ndarray, is_msa: np.ndarray) -> float:
    """Midway between the two scores that best divide the groups."""
    levels, rank = np.unique(score, return_inverse=True)
    gain = np.bincount(rank, ~is_msa / (~is_msa).sum() - is_msa / is_msa.sum()).cumsum()
    best = gain.argmax()
    return float(levels[best : best + 2].mean())
