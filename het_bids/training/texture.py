"""Random grain, mottle and spots within tissues."""

from functools import cache

import numba
import numpy as np
from scipy import ndimage

TEXTURE_VOXELS = 128


def add_texture(
    t1w: np.ndarray, tissues: np.ndarray, strengths: np.ndarray, rng: np.random.Generator
) -> None:
    """In place. Each tissue has a row of `strengths`: its grain, mottle and spots."""
    _add_fields(t1w, tissues, strengths, _texture_fields(), rng.integers(TEXTURE_VOXELS, size=3))


@cache
def _texture_fields() -> np.ndarray:
    """Periodic grain, mottle and sparse spots (x, y, z, 3)."""
    rng = np.random.default_rng(0)
    fields = [
        ndimage.gaussian_filter(rng.standard_normal((TEXTURE_VOXELS,) * 3), sigma, mode="wrap")
        for sigma in (0.8, 3, 8, 1.8)
    ]
    grain, patches, drift, spots = (field / field.std() for field in fields)
    mottle = (patches + drift) / np.sqrt(2)
    return np.stack([grain, mottle, np.clip(spots - 2, 0, 0.6)], -1).astype(np.float32)


@numba.njit(cache=True, fastmath=True)
def _add_fields(
    t1w: np.ndarray,
    tissues: np.ndarray,
    strengths: np.ndarray,
    fields: np.ndarray,
    offset: np.ndarray,
) -> None:
    for i, j, k in np.ndindex(t1w.shape):
        a = (i + offset[0]) % TEXTURE_VOXELS
        b = (j + offset[1]) % TEXTURE_VOXELS
        c = (k + offset[2]) % TEXTURE_VOXELS
        value = t1w[i, j, k]
        for n in range(3):
            value += strengths[tissues[i, j, k], n] * fields[a, b, c, n]
        t1w[i, j, k] = max(value, 0)
