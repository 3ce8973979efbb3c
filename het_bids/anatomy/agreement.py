"""How well two outlines of one structure agree."""

import numpy as np
from scipy import ndimage

from het_bids.files.geometry import bounding_box


def dice(first: np.ndarray, second: np.ndarray) -> float:
    sizes = np.count_nonzero(first) + np.count_nonzero(second)
    return 2 * np.count_nonzero(first & second) / sizes if sizes else np.nan


def hausdorff_95_mm(first: np.ndarray, second: np.ndarray, voxel_sizes_mm: np.ndarray) -> float:
    """The larger of the two 95th percentiles of distance from one surface to the other."""
    if not (first.any() and second.any()):
        return np.nan
    box = bounding_box(first | second)
    surfaces = [mask[box] & ~ndimage.binary_erosion(mask[box]) for mask in (first, second)]
    distances_mm = (
        ndimage.distance_transform_edt(~other, voxel_sizes_mm)[surface]
        for surface, other in (surfaces, surfaces[::-1])
    )
    return max(float(np.percentile(one_way, 95)) for one_way in distances_mm)
