"""How many patients a trial needs to show that a treatment slows a marker's change."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from het_bids.stats.delong import Z_95

SLOWING, POWER, N_BOOTSTRAPS = 0.3, 0.8, 2000


@dataclass(frozen=True)
class TrialSize:
    """Patients per arm. Infinite where the marker may not worsen at all."""

    n_per_arm: float
    ci_low: float
    ci_high: float


def patients_per_arm(mean_over_sd: np.ndarray | float) -> np.ndarray:
    """For two equal arms and a two-sided 5% test of mean worsening, by the normal approximation."""
    with np.errstate(divide="ignore"):
        return np.ceil(2 * ((Z_95 + ndtri(POWER)) / (SLOWING * np.maximum(mean_over_sd, 0))) ** 2)


def trial_size(worsening: np.ndarray, rng: np.random.Generator) -> TrialSize:
    """From each patient's worsening in a year, with a 95% bootstrap interval.

    The percentile interval of a mean over an SD is too high in small samples. So the bootstrap's
    errors are reflected, on the arcsinh scale on which their spread is constant.
    """
    resamples = rng.choice(worsening, (N_BOOTSTRAPS, len(worsening)))
    resamples = resamples[np.ptp(resamples, axis=1) > 0]
    effect = worsening.mean() / worsening.std(ddof=1)
    steady = np.arcsinh(effect / np.sqrt(2))
    errors = (
        np.arcsinh(resamples.mean(axis=1) / resamples.std(axis=1, ddof=1) / np.sqrt(2)) - steady
    )
    # A resample varies less than its source does, by a factor that matters with a dozen people.
    errors *= np.sqrt(len(worsening) / (len(worsening) - 1))
    ends = np.sqrt(2) * np.sinh(steady - np.percentile(errors, [2.5, 97.5]))
    return TrialSize(*patients_per_arm(np.array([effect, *ends])).tolist())
