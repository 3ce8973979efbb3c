"""Estimates the lower end of a medulla that skull stripping or the field of view cut off.

Otherwise its volume would tell where the scan was cut, which differs from visit to visit.
"""

import numpy as np
from nibabel import affines
from scipy import ndimage

from het_bids.anatomy.brainstem import own_axes
from het_bids.files.geometry import Image

BLANK_BRIGHTNESS = 0.1
LOOK_BELOW_MM = 3
# Volumes counted from the lower end. The slab lies clear of an oblique cut.
TIP_MM3 = 150
SLAB_MM3 = (300, 900)
# What is missing is a frustum from the slab's area down to this one. Both numbers are fitted to
# the training label maps, cut 10 to 20 mm below the pons.
UNCUT_AREA_MM2 = 105
FRUSTUM_FACTOR = 0.78


def cut_off_medulla_mm3(head: Image, brainstem: np.ndarray, to_template: np.ndarray) -> float:
    """From a prepared 1 mm head and its probability of brainstem. 0 where the cord is in sight."""
    probabilities = brainstem[brainstem > 0]
    if probabilities.sum() < SLAB_MM3[1]:
        return 0.0
    points_mm = affines.apply_affine(head.affine, np.argwhere(brainstem > 0))
    up = own_axes(points_mm, probabilities, to_template)[2]
    height_mm = points_mm @ up
    levels_mm = np.arange(height_mm.min() - 0.5, height_mm.max() + 1, 0.5)
    below_mm3 = [np.clip(level - height_mm + 0.5, 0, 1) @ probabilities for level in levels_mm]
    tip_mm, *slab_mm = np.interp([TIP_MM3, *SLAB_MM3], below_mm3, levels_mm)

    beneath_mm = points_mm[height_mm <= tip_mm + 0.5] - LOOK_BELOW_MM * up
    voxels = affines.apply_affine(np.linalg.inv(head.affine), beneath_mm)
    if np.median(ndimage.map_coordinates(head.data, voxels.T, order=0)) > BLANK_BRIGHTNESS:
        return 0.0
    area_mm2 = float(np.ptp(SLAB_MM3) / np.ptp(slab_mm))
    return FRUSTUM_FACTOR * max(area_mm2**1.5 - UNCUT_AREA_MM2**1.5, 0)
