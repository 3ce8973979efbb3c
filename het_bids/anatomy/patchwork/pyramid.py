"""The nested patches, cut in the same way for training and prediction.

Positions are millimetres from the outer corner of a 1 mm image, so voxel `i` of a level with
voxels of `s` mm spans `[i * s, (i + 1) * s)`.
"""

import numpy as np

from het_bids.anatomy.patchwork.classes import CLASSES
from het_bids.files.separable import along_axes, interpolate

PATCH_VOXELS = 32
PATCH_SHAPE = (PATCH_VOXELS,) * 3
LEVEL_VOXEL_MM = (5, 2, 1)
# A network takes its parent's output at half its own resolution, which is all the parent has.
CONTEXT_VOXELS = PATCH_VOXELS // 2
CONTEXT_SHAPE = (len(CLASSES), *(CONTEXT_VOXELS,) * 3)
WHITE_MATTER_PERCENTILE = 85


def normalised(t1w: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """Scale so that white matter is near 1, and cap fat and vessels."""
    sparse = (slice(None, None, 3),) * 3
    white_matter = np.percentile(t1w[sparse][brain[sparse]], WHITE_MATTER_PERCENTILE)
    return np.clip(t1w / np.float32(max(white_matter, 1e-12)), 0, 2.5)


def coarsened(image: np.ndarray, voxel_mm: int) -> np.ndarray:
    """Block means of a 1 mm image, which is taken as zero beyond its end."""
    if voxel_mm == 1:
        return image
    blocks = [np.arange(size) // voxel_mm for size in image.shape]
    means = [(np.unique(block)[:, None] == block) / np.float32(voxel_mm) for block in blocks]
    return along_axes(image, means)


def overlap(
    start: np.ndarray, shape: tuple[int, ...], size: tuple[int, ...] = PATCH_SHAPE
) -> tuple[tuple[slice, ...], ...]:
    """The part of a patch that lies in an array: as slices of the array, and of the patch."""
    low, high = np.clip(start, 0, shape), np.clip(start + size, 0, shape)
    return tuple(map(slice, low, high)), tuple(map(slice, low - start, high - start))


def cut_patch(
    array: np.ndarray, start: np.ndarray, size: tuple[int, ...] = PATCH_SHAPE
) -> np.ndarray:
    """The patch whose first voxel is `start`, zero outside the array."""
    patch = np.zeros(size, array.dtype)
    in_array, in_patch = overlap(start, array.shape, size)
    patch[in_patch] = array[in_array]
    return patch


def cut_context(
    parent: np.ndarray, parent_voxel_mm: int, corner_mm: np.ndarray, voxel_mm: int
) -> np.ndarray:
    """The parent's probabilities (classes, x, y, z) over a patch `corner_mm` from its corner."""
    centres_mm = corner_mm[:, None] + (np.arange(CONTEXT_VOXELS) + 0.5) * 2 * voxel_mm
    positions = centres_mm / parent_voxel_mm - 0.5
    first = np.clip(np.floor(positions[:, 0]), 0, np.array(parent.shape[1:]) - 1).astype(int)
    last = np.maximum(np.ceil(positions[:, -1]).astype(int), first)
    return interpolate(parent[:, *map(slice, first, last + 1)], list(positions - first[:, None]))
