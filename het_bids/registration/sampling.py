"""Interpolation at transformed points.

Points are float32 (3, n), and volumes float32 and contiguous.
"""

from functools import lru_cache

import numba
import numpy as np
from scipy import ndimage

from het_bids.files.geometry import Image
from het_bids.files.separable import along_axes


def blurred(image: Image, sigma_mm: np.ndarray | float) -> Image:
    """A Gaussian blur, by axis if wanted. The edge of the image continues outwards."""
    sigmas = sigma_mm / image.grid.voxel_sizes_mm
    matrices = list(map(_blur_matrix, image.data.shape, sigmas.tolist()))
    return image.with_data(along_axes(image.data.astype(np.float32, copy=False), matrices))


@lru_cache(64)
def _blur_matrix(size: int, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(np.eye(size, dtype=np.float32), (sigma, 0), mode="nearest")


def voxel_points(mask: np.ndarray) -> np.ndarray:
    return np.array(np.nonzero(mask), np.float32)


def transformed(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    matrix = matrix.astype(np.float32)
    return matrix[:3, :3] @ points + matrix[:3, 3:]


def within(voxels: np.ndarray, shape: tuple[int, ...], margin: float = 0.5) -> np.ndarray:
    """Which of `voxels` (3, n) lie no more than `margin` beyond the outermost voxel centres."""
    last = np.array(shape, np.float32)[:, None] - 1
    return np.logical_and.reduce((voxels >= -margin) & (voxels <= last + margin))


def linear(volume: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """Trilinear values at `voxels` (3, n). The edge of the volume continues outwards."""
    return _trilinear(volume, voxels, np.empty((3, 0), np.float32))


def linear_with_slopes(volume: np.ndarray, voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `linear`, with the derivatives (3, n) along the voxel axes."""
    slopes = np.empty_like(voxels)
    return _trilinear(volume, voxels, slopes), slopes


def cubic(volume: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    """Cubic B-spline values at `voxels` (3, n), which blur far less than trilinear ones."""
    coefficients = ndimage.spline_filter(volume, output=np.float32, mode="mirror")
    return _tricubic(np.pad(coefficients, ((1, 2),) * 3, mode="reflect"), voxels)


@numba.njit(nogil=True, cache=True, fastmath={"contract"})
def _trilinear(volume: np.ndarray, voxels: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    values = np.empty(voxels.shape[1], np.float32)
    for n in range(len(values)):
        i, x = _cell(voxels[0, n], volume.shape[0])
        j, y = _cell(voxels[1, n], volume.shape[1])
        k, z = _cell(voxels[2, n], volume.shape[2])
        i1, j1, k1 = i + np.uint32(1), j + np.uint32(1), k + np.uint32(1)
        dz00, dz01 = volume[i, j, k1] - volume[i, j, k], volume[i, j1, k1] - volume[i, j1, k]
        dz10, dz11 = volume[i1, j, k1] - volume[i1, j, k], volume[i1, j1, k1] - volume[i1, j1, k]
        v00, v10 = volume[i, j, k] + z * dz00, volume[i1, j, k] + z * dz10
        dy0, dy1 = volume[i, j1, k] + z * dz01 - v00, volume[i1, j1, k] + z * dz11 - v10
        v0 = v00 + y * dy0
        dx = v10 + y * dy1 - v0
        values[n] = v0 + x * dx
        if slopes.shape[1]:
            dz0, dz1 = dz00 + y * (dz01 - dz00), dz10 + y * (dz11 - dz10)
            slopes[0, n] = dx
            slopes[1, n] = dy0 + x * (dy1 - dy0)
            slopes[2, n] = dz0 + x * (dz1 - dz0)
    return values


@numba.njit(nogil=True, cache=True, fastmath=True)
def _tricubic(padded: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    values = np.empty(voxels.shape[1], np.float32)
    flat = padded.reshape(-1)
    for n in range(len(values)):
        i, x = _cell(voxels[0, n], padded.shape[0] - 3)
        j, y = _cell(voxels[1, n], padded.shape[1] - 3)
        k, z = _cell(voxels[2, n], padded.shape[2] - 3)
        wx, wy, wz = _spline_weights(x), _spline_weights(y), _spline_weights(z)
        total = np.float32(0)
        for a in range(4):
            for b in range(4):
                start = ((i + a) * padded.shape[1] + j + b) * padded.shape[2] + k
                line = np.float32(0)
                for c in range(4):
                    line += wz[c] * flat[np.uint64(start + c)]
                total += wx[a] * wy[b] * line
        values[n] = total
    return values


@numba.njit(nogil=True, cache=True)
def _cell(position: np.float32, size: int) -> tuple[np.uint32, np.float32]:
    """The voxel below a position, unsigned to spare the test for wrapping, and the remainder."""
    position = min(max(np.float32(0), position), np.float32(size - 1))
    below = np.uint32(min(position, np.float32(size - 2)))
    return below, position - np.float32(below)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _spline_weights(t: np.float32) -> tuple[np.float32, ...]:
    s, sixth, half = np.float32(1) - t, np.float32(1 / 6), np.float32(0.5)
    inner_t = np.float32(2 / 3) - t * t * (np.float32(1) - half * t)
    inner_s = np.float32(2 / 3) - s * s * (np.float32(1) - half * s)
    return sixth * s * s * s, inner_t, inner_s, sixth * t * t * t
