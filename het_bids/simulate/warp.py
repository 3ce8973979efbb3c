"""Random head shapes and poses, and label images seen through them."""

from collections.abc import Sequence

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from het_bids.files.geometry import Grid, Image
from het_bids.files.separable import stretch

FIELD_STEP_VOXELS = 3


def smooth_noise(
    shape: tuple[int, ...], spacing_voxels: float, rng: np.random.Generator
) -> np.ndarray:
    """Standard normal values at knots `spacing_voxels` apart on the last three axes."""
    knots = [int(size / spacing_voxels) + 2 for size in shape[-3:]]
    return stretch(rng.standard_normal((*shape[:-3], *knots), np.float32), shape[-3:])


def random_linear_map(
    rng: np.random.Generator, tilt_sd_degrees: tuple[float, float, float], size_sd: float
) -> np.ndarray:
    """A 3x3 rotation (pitch, roll, yaw) with a change of size and of proportions."""
    rotation = Rotation.from_euler("xyz", rng.normal(0, tilt_sd_degrees), degrees=True)
    return rotation.as_matrix() * np.exp(rng.normal(0, size_sd) + rng.normal(0, size_sd * 0.7, 3))


def source_positions(
    target: Grid,
    source: Grid,
    to_source_mm: np.ndarray,
    bends: Sequence[tuple[float, float]],
    rng: np.random.Generator,
    atrophy_mm: Image | None = None,
) -> np.ndarray:
    """Where each target voxel lies in the source, in source voxels (3, x, y, z).

    `to_source_mm` is a world affine. Each of `bends` is the (spacing, SD) in mm of a random
    displacement. `atrophy_mm` is a last displacement (x, y, z, 3) in the source's world.
    """
    shape = tuple(size // FIELD_STEP_VOXELS + 2 for size in target.shape)
    step_mm = FIELD_STEP_VOXELS * target.voxel_sizes_mm.mean()
    axes = [np.linspace(0, size - 1, n) for size, n in zip(target.shape, shape, strict=True)]
    world = _mapped(to_source_mm @ target.affine, np.stack(np.meshgrid(*axes, indexing="ij")))
    for spacing_mm, sd_mm in bends:
        world += sd_mm * smooth_noise((3, *shape), spacing_mm / step_mm, rng)
    if atrophy_mm is not None:
        at = _mapped(np.linalg.inv(atrophy_mm.affine), world)
        for axis in range(3):
            field = atrophy_mm.data[..., axis]
            world[axis] += ndimage.map_coordinates(field, at, order=1, mode="nearest")
    return stretch(_mapped(np.linalg.inv(source.affine), world), target.shape)


def _mapped(affine: np.ndarray, points: np.ndarray) -> np.ndarray:
    mapped = np.tensordot(affine[:3, :3], points, 1) + affine[:3, 3, None, None, None]
    return mapped.astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def warp_labels(
    labels: np.ndarray, positions: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The label with most trilinear weight at each position, and `values[label]` interpolated.

    Both are 0 outside `labels`.
    """
    shape = positions.shape[1:]
    winners, blended = np.zeros(shape, labels.dtype), np.zeros(shape, np.float32)
    corners, weights = np.empty(8, labels.dtype), np.empty(8, np.float32)
    n_x, n_y, n_z = labels.shape
    for i, j, k in np.ndindex(shape):
        x, y, z = positions[0, i, j, k], positions[1, i, j, k], positions[2, i, j, k]
        if not (0 <= x < n_x - 1 and 0 <= y < n_y - 1 and 0 <= z < n_z - 1):
            continue
        a, b, c = int(x), int(y), int(z)
        winner, uniform = labels[a, b, c], True
        for n in range(8):
            corners[n] = labels[a + (n >> 2), b + (n >> 1 & 1), c + (n & 1)]
            uniform &= corners[n] == winner
        value = values[winner]
        if not uniform:
            value, best = np.float32(0), np.float32(0)
            for n in range(8):
                weights[n] = (
                    (x - a if n >> 2 else a + 1 - x)
                    * (y - b if n >> 1 & 1 else b + 1 - y)
                    * (z - c if n & 1 else c + 1 - z)
                )
                value += weights[n] * values[corners[n]]
            for n in range(8):
                votes = np.float32(0)
                for m in range(8):
                    votes += weights[m] * (corners[m] == corners[n])
                if votes > best:
                    winner, best = corners[n], votes
        winners[i, j, k], blended[i, j, k] = winner, value
    return winners, blended
