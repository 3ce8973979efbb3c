"""Turns the network's classes into FreeSurfer's labels: sides, gyri and brainstem parts."""

from functools import cache

import numpy as np
from nibabel import affines
from scipy import ndimage

from het_bids.anatomy.brainstem import brainstem_shares
from het_bids.anatomy.patchwork.classes import BRAINSTEM, CLASSES, CORTEX
from het_bids.anatomy.registration import Registration
from het_bids.files.geometry import Image
from het_bids.regions import table
from het_bids.regions.template import template_labels


def label_shares(
    class_index: int, points_mm: np.ndarray, probabilities: np.ndarray, registration: Registration
) -> tuple[np.ndarray, np.ndarray]:
    """Labels (k, n) for the n voxels of one class, and the share (k, n) of the voxel in each."""
    if class_index == BRAINSTEM:
        shares = brainstem_shares(points_mm, probabilities, registration.to_template)
        return np.broadcast_to(np.array([*table.BRAINSTEM_PARTS])[:, None], shares.shape), shares
    numbers = list(CLASSES.values())[class_index]
    if len(numbers) == 1:
        labels = np.full(len(points_mm), numbers[0])
    else:
        in_template_mm = registration.template_points(points_mm)
        is_right = in_template_mm[:, 0] > 0
        if class_index == CORTEX:
            labels = np.where(is_right, table.RIGHT_CORTEX, table.LEFT_CORTEX)
            labels += _gyri_at(in_template_mm)
        else:
            labels = np.where(is_right, numbers[1], numbers[0])
    return labels[None], np.ones((1, len(labels)), np.float32)


def _gyri_at(points_mm: np.ndarray) -> np.ndarray:
    gyri = _nearest_gyrus()
    voxels = affines.apply_affine(np.linalg.inv(gyri.affine), points_mm)
    return ndimage.map_coordinates(gyri.data, voxels.T, order=0, mode="nearest")


@cache
def _nearest_gyrus() -> Image:
    """The Desikan-Killiany number of the atlas's nearest cortex, everywhere."""
    atlas = template_labels()
    numbers = np.where(atlas.data > table.LEFT_CORTEX, atlas.data % 1000, 0).astype(np.uint8)
    unnamed = ~np.isin(numbers, list(table.DESIKAN_KILLIANY))
    nearest = ndimage.distance_transform_edt(unnamed, return_distances=False, return_indices=True)
    return atlas.with_data(numbers[tuple(nearest)])
