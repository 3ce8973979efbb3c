"""Finishes a linear registration, so that rounding in the input cannot move its result."""

from itertools import combinations

import numpy as np
from nibabel import affines
from scipy import linalg, ndimage

from het_bids.files.geometry import Image

N_STEPS = 40
STEP_SHARE = 0.7


def settled(
    to_moving: np.ndarray,
    fixed: Image,
    moving: Image,
    seen: np.ndarray | bool = True,
    is_rigid: bool = False,
) -> np.ndarray:
    """The nearby optimum of the correlation of two smooth images, where `fixed` was `seen`.

    ANTs ends up circling it, wherever rounding leaves it, and that moves the edges of regions.
    """
    inside = ndimage.binary_dilation(fixed.data > 0.1) & seen
    points = affines.apply_affine(fixed.affine, np.argwhere(inside))
    points = np.vstack([points.T, np.ones(len(points))])
    picture, generators = moving.data / moving.data.max(), _generators(is_rigid)
    layers = [picture, *np.gradient(picture)]
    for _ in range(N_STEPS):
        to_voxels = (np.linalg.inv(moving.affine) @ to_moving)[:3]
        at = to_voxels @ points
        value, *slopes = (ndimage.map_coordinates(layer, at, order=1) for layer in layers)
        changes = np.einsum("gan,an->gn", to_voxels @ generators @ points, slopes)
        *step, _, gain = np.linalg.lstsq(
            np.vstack([changes, points[3], value]).T, fixed.data[inside]
        )[0]
        to_moving = to_moving @ linalg.expm(np.tensordot(step, generators, 1) * STEP_SHARE / gain)
    return np.vstack([to_moving[:3], [0, 0, 0, 1]])  # exactly, which resampling insists on


def _generators(is_rigid: bool) -> np.ndarray:
    """The changes (n, 4, 4) of a matrix that are allowed."""
    entries = np.eye(16)[:12].reshape(3, 4, 4, 4)
    turns = [entries[i, j] - entries[j, i] for i, j in combinations(range(3), 2)]
    return np.array([*entries[:, 3], *turns]) if is_rigid else entries.reshape(12, 4, 4)
