"""Finds the brain in a T1w and makes the 1 mm, bias-corrected image that the network expects."""

import ants
import numpy as np
from nibabel import affines

from het_bids.anatomy.patchwork.classes import BRAIN
from het_bids.anatomy.patchwork.predict import Patchwork
from het_bids.anatomy.patchwork.pyramid import normalised
from het_bids.errors import InputError
from het_bids.files.geometry import Image, bounding_box, largest_part
from het_bids.files.itk import to_ants
from het_bids.files.separable import interpolate

MARGIN_MM = 16
MIN_BRAIN_ML = 300
BIAS_VOXEL_MM = 6
GREY_PERCENTILE = 40
USUAL_GREY = 0.76


def prepare(t1w: Image, network: Patchwork) -> Image:
    """The head around the brain, along the scan's own axes, with white matter near 1."""
    t1w = t1w.reoriented()
    # Standardised images have a negative background.
    floor = min(np.percentile(t1w.data[::4, ::4, ::4], 1), 0)
    t1w = t1w.with_data(t1w.data - np.float32(floor))
    np.maximum(t1w.data, 0, out=t1w.data)
    brain = _find_brain(t1w.respaced(network.coarsest_mm), network)
    head = _cropped_around(t1w, brain).respaced(1)
    small = head.respaced(BIAS_VOXEL_MM)
    corrected = head.data / _on_grid_of(head, _bias_field(small, _on_grid_of(small, brain) > 0.6))
    inside = _on_grid_of(head, brain) > 0.5
    return head.with_data(_with_usual_contrast(normalised(corrected, inside), inside))


def _with_usual_contrast(t1w: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """A power law that sets grey against white matter, since very dark cortex passes for CSF."""
    grey = np.clip(np.percentile(t1w[brain], GREY_PERCENTILE), 0.3, 0.87)
    return t1w ** np.float32(np.log(USUAL_GREY) / np.log(grey))


def _find_brain(coarse: Image, network: Patchwork) -> Image:
    """The probability of brain. The second pass is scaled by the brain that the first one found."""
    brain = coarse.data > coarse.data.mean()
    for _ in range(2):
        _check_size(brain, coarse)
        probability = network.locate(normalised(coarse.data, brain))[BRAIN].sum(axis=0)
        brain = largest_part(probability > 0.5)
    _check_size(brain, coarse)
    return coarse.with_data(probability * brain)


def _check_size(brain: np.ndarray, coarse: Image) -> None:
    if brain.sum() * coarse.grid.voxel_volume_mm3 < MIN_BRAIN_ML * 1000:
        raise InputError(
            "no brain was found. Check that it is a T1-weighted image of the whole brain, "
            "with the right voxel size and orientation."
        )


def _cropped_around(t1w: Image, brain: Image) -> Image:
    found = brain.cropped(bounding_box(brain.data > 0))
    corners = affines.apply_affine(np.linalg.inv(t1w.affine), found.grid.corners_mm)
    margin = MARGIN_MM / t1w.grid.voxel_sizes_mm
    low = np.maximum(np.rint(corners.min(axis=0) - margin), 0).astype(int)
    high = np.rint(corners.max(axis=0) + margin).astype(int) + 1
    return t1w.cropped(tuple(map(slice, low, high)))


def _bias_field(small: Image, brain: np.ndarray) -> Image:
    """N4, kept stiff so that it cannot flatten the contrast of the deep nuclei."""
    scaled = small.with_data(small.data / small.data[brain].mean() + 0.01)
    field = ants.n4_bias_field_correction(
        to_ants(scaled),
        mask=to_ants(small.with_data(brain)),
        shrink_factor=1,
        convergence={"iters": [12, 12], "tol": 0},
        spline_param=[1, 1, 1],
        return_bias_field=True,
    )
    return small.with_data(field.numpy())


def _on_grid_of(target: Image, source: Image) -> np.ndarray:
    return interpolate(source.data, target.grid.positions_in(source.grid))
