"""From SHAP values to one signed weight per region (Eq. 1)."""

from dataclasses import dataclass

import numpy as np

from het_bids.errors import InputError

N_BOOTSTRAPS = 200


@dataclass(frozen=True)
class Weights:
    """Per region. The 95% interval is conditional on the classifier."""

    value: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray


def fit_weights(
    shap: np.ndarray,
    z: np.ndarray,
    is_msa: np.ndarray,
    control_z: np.ndarray,
    msa_direction: int,
    rng: np.random.Generator,
) -> Weights:
    """`shap` and `z` are patients by regions at baseline; `control_z` is leave-one-out."""
    resampled = np.maximum(bootstrap_means(shap[is_msa], rng), 0)
    covariance = ((z - z.mean(axis=0)) * shap).mean(axis=0)
    resampled *= msa_direction * np.sign(covariance)
    control_sd = (control_z * resampled.mean(axis=0)).mean(axis=1).std(ddof=1)
    if not control_sd > 0:
        raise InputError(
            "no region tells any MSA patient from PD at baseline. Check that their values differ."
        )
    resampled = resampled / control_sd + 0.0  # adding 0 turns -0 into 0
    return Weights(resampled.mean(axis=0), *np.percentile(resampled, [2.5, 97.5], axis=0))


def bootstrap_means(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(resamples, columns)."""
    counts = rng.multinomial(len(rows), np.full(len(rows), 1 / len(rows)), N_BOOTSTRAPS)
    return counts @ rows / len(rows)
