"""Non-linear registration of two images of the same contrast, by compositional demons.

Displacements live on a lattice half as fine as the images, so that smoothing them and moving
between the two are small matrix products.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel.affines import from_matvec

from het_bids.files.geometry import Grid, Image
from het_bids.files.separable import along_axes, gaussian_weights, stretch
from het_bids.registration.sampling import blurred, linear, transformed, voxel_points

# In voxels of each level.
LATTICE_STEP = 2
UPDATE_SIGMA = 1.5
OFFSET_SIGMA = 3.0
MAX_STEP = 0.8
# Squared slope, per voxel, below which an image says too little to move anything.
FLAT = 5e-3
OFFSET_SHARE = 0.75


@dataclass(frozen=True)
class Level:
    """One resolution of the search.

    After each step the field is blurred by `stiffness` voxels. It moves along world `axes` alone.
    """

    voxel_mm: float
    n_steps: int
    stiffness: float
    axes: tuple[int, ...] = (0, 1, 2)


@dataclass(frozen=True)
class Deformation:
    """Displacements (3, x, y, z) in mm on an upright lattice."""

    displacements_mm: np.ndarray
    lattice: Grid

    def moved(self, points_mm: np.ndarray) -> np.ndarray:
        """World points (3, n) of the fixed image, at their places in the moving one."""
        cells = transformed(points_mm, np.linalg.inv(self.lattice.affine))
        return points_mm + np.array([linear(part, cells) for part in self.displacements_mm])


def register(
    fixed: Image, field_of_view: Image, moving: Image, box_mm: np.ndarray, levels: Sequence[Level]
) -> Deformation:
    """Match `moving`, already roughly in place, to `fixed` within the upright box (2, 3).

    Intensities run from 0 to about 1. Only what is inside `field_of_view`, a mask, pulls.
    """
    displacements = np.zeros((3, 2, 2, 2), np.float32)
    for level in levels:
        grid = _spanning(box_mm, level.voxel_mm)
        lattice = _spanning(box_mm, level.voxel_mm * LATTICE_STEP)
        deformation = Deformation(stretch(displacements, lattice.shape), lattice)
        displacements = _refine(deformation, grid, fixed, field_of_view, moving, level)
    return Deformation(displacements, lattice)


def coarsened(image: Image, voxel_mm: float) -> Image:
    """`image`, blurred enough to be sampled every `voxel_mm`."""
    return blurred(image, 0.45 * np.sqrt(np.maximum(voxel_mm**2 - image.grid.voxel_sizes_mm**2, 0)))


def _spanning(box_mm: np.ndarray, voxel_mm: float) -> Grid:
    steps = np.ceil((box_mm[1] - box_mm[0]) / voxel_mm).astype(int)
    affine = from_matvec(np.diag((box_mm[1] - box_mm[0]) / steps), box_mm[0])
    return Grid(tuple((steps + 1).tolist()), affine)


def _gaussians(source: Grid, target: Grid, sigma_mm: float) -> list[np.ndarray]:
    """Per axis, the matrix that blurs `source` and samples it on `target`, which spans the same."""
    axes = zip(source.shape, target.shape, source.voxel_sizes_mm, strict=True)
    return [
        gaussian_weights(np.linspace(0, n_old - 1, n_new), n_old, sigma_mm / size_mm)
        for n_old, n_new, size_mm in axes
    ]


def _refine(
    start: Deformation, grid: Grid, fixed: Image, field_of_view: Image, moving: Image, level: Level
) -> np.ndarray:
    lattice, axes, voxel_mm = start.lattice, list(level.axes), level.voxel_mm
    points, nodes = (
        transformed(voxel_points(np.ones(one.shape, bool)), one.affine) for one in (grid, lattice)
    )

    def sampled(image: Image, at_mm: np.ndarray) -> np.ndarray:
        return linear(image.data, transformed(at_mm, np.linalg.inv(image.affine))).reshape(
            grid.shape
        )

    target, moving = sampled(coarsened(fixed, voxel_mm), points), coarsened(moving, voxel_mm)
    trust = field_of_view.resampled(grid, order=0).data.astype(np.float32)
    gather = _gaussians(grid, lattice, UPDATE_SIGMA * voxel_mm)
    average = _gaussians(grid, lattice, OFFSET_SIGMA * voxel_mm)
    relax = _gaussians(lattice, lattice, level.stiffness * voxel_mm)
    displacements = start.displacements_mm
    for _ in range(level.n_steps):
        warped = sampled(moving, points + stretch(displacements, grid.shape).reshape(3, -1))
        misfit = (target - warped) * trust
        # Tissue that is merely a little brighter or darker than expected should not attract.
        misfit -= OFFSET_SHARE * stretch(along_axes(misfit, average), grid.shape)
        slopes = np.array([np.gradient(warped, axis=axis) for axis in axes]) * trust
        pull = along_axes(slopes * misfit, gather)
        curvature = along_axes(np.einsum("a...,a...->...", slopes, slopes), gather) / len(axes)
        steps = np.zeros_like(displacements)
        steps[axes] = pull / (curvature + FLAT)
        steps *= voxel_mm * MAX_STEP / np.sqrt(MAX_STEP**2 + (steps**2).sum(axis=0))
        # Short smooth steps, composed rather than added, keep the warp from folding.
        arrived = Deformation(displacements, lattice).moved(nodes + steps.reshape(3, -1))
        displacements = (arrived - nodes).reshape(steps.shape)
        displacements[axes] = along_axes(displacements[axes], relax)
    return displacements
