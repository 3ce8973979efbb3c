"""Removes the noise floor from denoised magnitude images."""

import numpy as np
from scipy import special

from het_bids.threads import each

MAX_SNR, TABLE_STEPS = 32, 8192


def rician_mean(snr: np.ndarray) -> np.ndarray:
    """The expected magnitude of a signal under complex noise, both in noise SDs."""
    x = snr**2 / 4
    return np.sqrt(np.pi / 2) * ((1 + 2 * x) * special.i0e(x) + 2 * x * special.i1e(x))


def remove_rician_bias(volumes: np.ndarray, noise_sd: np.ndarray, n_threads: int = 1) -> None:
    """Replace each value of `volumes` (n, x, y, z) by the signal whose expected magnitude it is."""
    levels = np.linspace(0, MAX_SNR, TABLE_STEPS + 1)
    bias = (levels - np.interp(levels, rician_mean(levels), levels)).astype(np.float32)
    known = noise_sd > 0
    sd = noise_sd[known]

    def correct(volume: np.ndarray) -> None:
        magnitude = np.maximum(volume[known], 0)
        step = np.minimum(magnitude / sd, MAX_SNR) * (TABLE_STEPS / MAX_SNR) + 0.5
        volume[known] = np.maximum(magnitude - sd * bias[step.astype(np.intp)], 0)

    each(correct, volumes, n_threads)
