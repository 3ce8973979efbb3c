"""An array with its place in the world. Coordinates are RAS+ millimetres throughout."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from nibabel import affines, orientations
from scipy import ndimage

from het_bids.files.separable import along_axes, cubic_weights, gaussian_weights


@dataclass(frozen=True)
class Grid:
    """Three-dimensional sampling positions: a shape, and the affine from voxels to the world."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @property
    def voxel_sizes_mm(self) -> np.ndarray:
        return affines.voxel_sizes(self.affine)

    @property
    def voxel_volume_mm3(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    @property
    def corners_mm(self) -> np.ndarray:
        corners = list(product(*((0, size - 1) for size in self.shape)))
        return affines.apply_affine(self.affine, corners)

    @classmethod
    def around(cls, points_mm: np.ndarray, voxel_mm: float, margin_mm: float = 0) -> Self:
        """The upright isotropic grid centred on the box that holds `points_mm` (n, 3)."""
        low, high = points_mm.min(axis=0) - margin_mm, points_mm.max(axis=0) + margin_mm
        steps = np.ceil((high - low) / voxel_mm - 1e-3).astype(int)
        origin = (low + high - steps * voxel_mm) / 2
        return cls(tuple((steps + 1).tolist()), affines.from_matvec(np.eye(3) * voxel_mm, origin))

    def respaced(self, voxel_mm: float) -> Self:
        """The same axes and first voxel centre, with isotropic voxels."""
        # A header's 0.99999 mm is 1 mm, and needs no interpolation.
        steps = np.round(voxel_mm / self.voxel_sizes_mm, 3)
        shape = np.floor((np.array(self.shape) - 1) / steps + 1e-6).astype(int) + 1
        return type(self)(tuple(shape.tolist()), self.affine @ np.diag([*steps, 1]))

    def positions_in(self, other: "Grid") -> list[np.ndarray]:
        """Per axis, where our voxels lie among those of a grid with the same axes."""
        to_other = np.linalg.inv(other.affine) @ self.affine
        return [np.arange(n) * to_other[a, a] + to_other[a, 3] for a, n in enumerate(self.shape)]


@dataclass(frozen=True)
class Image:
    """Three spatial axes, then optionally one of volumes."""

    data: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.data.shape[:3], self.affine)

    def with_data(self, data: np.ndarray) -> Self:
        return type(self)(data, self.affine)

    def reoriented(self, like_affine: np.ndarray | None = None) -> Self:
        """The same voxels, stored along the axes of `like_affine` (default: nearest to RAS)."""
        target = orientations.io_orientation(np.eye(4) if like_affine is None else like_affine)
        change = orientations.ornt_transform(orientations.io_orientation(self.affine), target)
        data = np.ascontiguousarray(orientations.apply_orientation(self.data, change))
        return type(self)(data, self.affine @ orientations.inv_ornt_aff(change, self.data.shape))

    def cropped(self, box: tuple[slice, ...]) -> Self:
        shift = affines.from_matvec(np.eye(3), [axis.start for axis in box])
        return type(self)(self.data[box], self.affine @ shift)

    def resampled(self, grid: Grid, order: int = 1) -> Self:
        """A 3D image on another grid, zero outside. Use `order=0` for labels."""
        to_source = np.linalg.inv(self.affine) @ grid.affine
        data = ndimage.affine_transform(
            self.data, to_source, output_shape=grid.shape, order=order, mode="grid-constant"
        )
        return type(self)(data, grid.affine)

    def respaced(self, voxel_mm: float) -> Self:
        """A 3D image with isotropic voxels along its own axes: averaged if they are much larger."""
        grid = self.grid.respaced(voxel_mm)
        steps, matrices = voxel_mm / self.grid.voxel_sizes_mm, []
        for at, size, step in zip(
            grid.positions_in(self.grid), self.data.shape, steps, strict=True
        ):
            shrinks = step > 1.4
            matrices.append(
                gaussian_weights(at, size, 0.33 * step) if shrinks else cubic_weights(at, size)
            )
        return type(self)(along_axes(self.data, matrices), grid.affine)


def largest_part(mask: np.ndarray) -> np.ndarray:
    parts, n_parts = ndimage.label(mask)
    return parts == np.bincount(parts[mask]).argmax() if n_parts > 1 else mask


def bounding_box(mask: np.ndarray, margin_voxels: int = 0) -> tuple[slice, ...]:
    """Slices that hold every true voxel of a non-empty mask."""
    (box,) = ndimage.find_objects(mask.astype(np.uint8))
    return tuple(
        slice(max(axis.start - margin_voxels, 0), min(axis.stop + margin_voxels, size))
        for axis, size in zip(box, mask.shape, strict=True)
    )
