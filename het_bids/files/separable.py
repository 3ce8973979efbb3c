"""Resampling along the array's own axes, as three matrix products: far quicker than per voxel."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline


def linear_weights(positions: np.ndarray, n_source: int) -> np.ndarray:
    """The (n_positions, n_source) matrix that interpolates, repeating the edge values."""
    inside = np.clip(positions, 0, n_source - 1)
    return np.maximum(1 - np.abs(inside[:, None] - np.arange(n_source)), 0)


def cubic_weights(positions: np.ndarray, n_source: int) -> np.ndarray:
    """Like `linear_weights`, by a cubic spline."""
    spline = CubicSpline(np.arange(n_source), np.eye(n_source), bc_type="natural")
    return spline(np.clip(positions, 0, n_source - 1))


def gaussian_weights(positions: np.ndarray, n_source: int, sd_voxels: float) -> np.ndarray:
    """Like `linear_weights`, averaging around each position."""
    weights = np.exp(-0.5 * ((positions[:, None] - np.arange(n_source)) / sd_voxels) ** 2)
    return weights / (weights.sum(axis=1, keepdims=True) + 1e-30)


def along_axes(array: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Multiply each of the last three axes by its (n_new, n_old) matrix."""
    # Tiny weights would become denormal numbers, which slow the products many times over.
    first, second, third = (np.where(abs(m) < 1e-6, 0, m).astype(np.float32) for m in matrices)
    result = second @ (array @ third.T)
    *leading, n_first, n_second, n_third = result.shape
    flat = first @ result.reshape(*leading, n_first, n_second * n_third)
    return flat.reshape(*leading, -1, n_second, n_third)


def interpolate(array: np.ndarray, positions: Sequence[np.ndarray]) -> np.ndarray:
    """Sample the last three axes at the outer product of three lists of voxel positions."""
    sizes = array.shape[-3:]
    return along_axes(array, [linear_weights(p, n) for p, n in zip(positions, sizes, strict=True)])


def stretch(array: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Interpolate the last three axes to `shape`, corner voxel onto corner voxel."""
    sizes = zip(array.shape[-3:], shape, strict=True)
    return interpolate(array, [np.linspace(0, old - 1, new) for old, new in sizes])
