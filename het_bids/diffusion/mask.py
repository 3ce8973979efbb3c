"""Where the brain is in a diffusion scan."""

import numpy as np
from dipy.segment.threshold import otsu
from scipy import ndimage

from het_bids.files.geometry import Image, bounding_box, largest_part
from het_bids.registration.sampling import blurred

SMOOTHING_MM = 1.5
BRIDGE_RADIUS_MM = 4.0
SULCUS_RADIUS_MM = 6.0


def brain_mask(mean_weighted: Image) -> np.ndarray:
    """The brain with its ventricles and sulci, from a mean diffusion-weighted image.

    There the eyes, the skull and the fluid around the brain are dark. Empty if nothing is bright.
    """
    sizes_mm = mean_weighted.grid.voxel_sizes_mm
    smooth = blurred(mean_weighted, SMOOTHING_MM).data
    # The root keeps the brainstem, far from the coils, with the brain.
    root = np.sqrt(np.clip(smooth, 0, max(np.percentile(smooth, 99), 0)))
    if root.min() >= 0.99 * root.max():
        return np.zeros(root.shape, bool)
    bright = root > otsu(root)
    core = largest_part(eroded(bright, BRIDGE_RADIUS_MM, sizes_mm))
    if not core.any():
        return core
    brain = dilated(core, 1.5 * BRIDGE_RADIUS_MM, sizes_mm) & bright
    closed = eroded(dilated(brain, SULCUS_RADIUS_MM, sizes_mm), SULCUS_RADIUS_MM, sizes_mm)
    box = bounding_box(closed, 1)
    # Slice by slice, since ventricles may open onto the edge of the field of view.
    closed[box] = [ndimage.binary_fill_holes(section) for section in closed[box]]
    return closed


def dilated(mask: np.ndarray, radius_mm: float, sizes_mm: np.ndarray) -> np.ndarray:
    return ndimage.binary_dilation(mask, _ball(radius_mm, sizes_mm))


def eroded(mask: np.ndarray, radius_mm: float, sizes_mm: np.ndarray) -> np.ndarray:
    """The edge of the field of view does not count as a surface."""
    return ndimage.binary_erosion(mask, _ball(radius_mm, sizes_mm), border_value=1)


def _ball(radius_mm: float, sizes_mm: np.ndarray) -> np.ndarray:
    reach_mm = radius_mm + 0.01  # so that rounding in a header does not change the ball
    steps = np.ix_(*(np.arange(-(reach_mm // size), reach_mm // size + 1) for size in sizes_mm))
    squares = [(step * size) ** 2 for step, size in zip(steps, sizes_mm, strict=True)]
    return squares[0] + squares[1] + squares[2] <= reach_mm**2
