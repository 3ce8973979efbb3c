"""Rigid matches between whole shells: of one run, or of two."""

from collections.abc import Sequence

import numpy as np

from het_bids.diffusion.alignment import (
    COARSE_MM,
    FINE_MM,
    N_POINTS,
    Pose,
    align,
    scattered_points,
    smoothed,
    values_at,
)
from het_bids.diffusion.mask import eroded
from het_bids.diffusion.series import Series
from het_bids.files.geometry import Image
from het_bids.registration.sampling import linear, transformed, voxel_points
from het_bids.threads import stream

RIM_MM = 8.0
DETAIL_BANDS_MM = ((2.0, 5.0), (1.0, 3.0))


def voxel_matrices(series: Series, poses: list[Pose]) -> np.ndarray:
    """Matrices (n, 4, 4) from voxels of the reference to those of each acquired volume."""
    return np.linalg.inv(series.affine) @ [pose.matrix for pose in poses] @ series.affine


def shell_images(
    series: Series, poses: list[Pose], shell: np.ndarray, n_threads: int
) -> tuple[Image, Image]:
    """The mean and the SD of a shell's aligned volumes."""
    points = voxel_points(np.ones(series.grid.shape, bool))
    matrices = voxel_matrices(series, poses)
    total, squares = np.zeros((2, points.shape[1]), np.float32)
    for moved in stream(
        lambda n: linear(series.volumes[n], transformed(points, matrices[n])), shell, n_threads
    ):
        total += moved
        squares += moved**2
    mean = total.reshape(series.grid.shape) / len(shell)
    variance = squares.reshape(series.grid.shape) / len(shell) - mean**2
    return Image(mean, series.affine), Image(np.sqrt(np.maximum(variance, 0)), series.affine)


def match_alike(reference: Image, moving: Image, mask: np.ndarray) -> np.ndarray:
    """The rigid matrix from points of `reference` to those of `moving`, of the same contrast."""
    points, pose = scattered_points(reference.with_data(mask)), Pose()
    for sigma_mm in (2 * COARSE_MM, COARSE_MM, FINE_MM):
        target = values_at(smoothed(reference, sigma_mm), Pose(), points)
        pose = align(smoothed(moving, sigma_mm), pose, points, target[None])
    return pose.rigid


def match_across_contrasts(
    shell: Sequence[Image], b0: Image, brain: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The rigid matrix from points of a weighted shell's images to those of a b0.

    Fluid, grey and white matter mix linearly, so the b0's fine detail is a combination of the
    detail in the shell's mean and SD. That fails at the surface, where air and bone join in.
    """
    inside = eroded(brain, RIM_MM, shell[0].grid.voxel_sizes_mm)
    points = scattered_points(shell[0].with_data(inside if inside.any() else brain), 3 * N_POINTS)
    pose = Pose(start)
    for band_mm in DETAIL_BANDS_MM:
        targets = np.array([values_at(_detail(image, *band_mm), Pose(), points) for image in shell])
        pose = align(_detail(b0, *band_mm), pose, points, targets)
    return pose.rigid


def _detail(image: Image, finest_mm: float, coarsest_mm: float) -> Image:
    background = smoothed(image, max(coarsest_mm, 1.5 * image.grid.voxel_sizes_mm.min()))
    return image.with_data(smoothed(image, finest_mm).data - background.data)
