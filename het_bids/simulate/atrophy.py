"""Warps that shrink or swell chosen structures and leave the volume of their neighbours alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import fft, ndimage

from het_bids.files.geometry import Grid, Image, bounding_box

FLUID_REACH_VOXELS = 10


class Atrophy:
    """Warps of one label image. `fluid` labels take up the lost room, so the skull stays put."""

    def __init__(self, labels: Image, fluid: Sequence[int], voxel_mm: float = 2) -> None:
        occupied = labels.cropped(bounding_box(labels.data > 0))
        self.labels = labels.resampled(Grid.around(occupied.grid.corners_mm, voxel_mm, 6), order=0)
        # Mostly open cisterns: a sulcus is thinner than the field, so its banks would swell too.
        is_fluid = np.isin(self.labels.data, fluid).astype(np.float32)
        self.fluid = ndimage.uniform_filter(is_fluid) ** 4

    def displacement_mm(
        self, factors: Mapping[tuple[int, ...], float], n_iterations: int = 10
    ) -> Image:
        """From each atrophied position to its origin (x, y, z, 3), for volume factors by labels."""
        changes = [(np.isin(self.labels.data, group), factor) for group, factor in factors.items()]
        voxels = _displacement([one for one in changes if one[0].any()], self.fluid, n_iterations)
        return self.labels.with_data(np.moveaxis(voxels, 0, -1) * self.labels.affine[0, 0])


def warped(image: Image, displacement_mm: Image, order: int = 3) -> Image:
    """The image after a warp of `Atrophy`, on its own grid."""
    shifts_mm = [
        displacement_mm.with_data(displacement_mm.data[..., axis]).resampled(image.grid).data
        for axis in range(3)
    ]
    to_voxels = np.linalg.inv(image.affine[:3, :3]).astype(np.float32)
    positions = np.indices(image.data.shape, np.float32) + np.tensordot(to_voxels, shifts_mm, 1)
    moved = ndimage.map_coordinates(image.data, positions, order=order)
    # A spline rings into the blank around a stripped brain.
    return image.with_data(moved * (ndimage.map_coordinates(image.data, positions, order=1) != 0))


def _displacement(
    changes: Sequence[tuple[np.ndarray, float]], fluid: np.ndarray, n_iterations: int
) -> np.ndarray:
    """The gradient field whose divergence is the local compression.

    Each iteration moves the masks by the last field, and corrects the compression by the volumes
    that it gave.
    """
    displacement = np.zeros((3, *fluid.shape), np.float32)
    boxes = [bounding_box(mask, FLUID_REACH_VOXELS) for mask, _ in changes]
    compressions = np.ones(len(changes))
    for iteration in range(n_iterations):
        step = 1 if iteration < 2 else 0.5  # whole steps get near quickly, and then oscillate
        divergence = np.zeros(fluid.shape, np.float32)
        for index, ((mask, factor), box) in enumerate(zip(changes, boxes, strict=True)):
            positions = np.indices(mask[box].shape, np.float32) + displacement[:, *box]
            moved = ndimage.map_coordinates(mask[box], positions, np.float32, order=1)
            compressions[index] *= (moved.sum() / mask[box].sum() / factor) ** step
            compressions[index] = max(compressions[index], 0.3)  # further, the warp folds
            source = moved * np.float32(compressions[index] - 1)
            room = fluid[box] * (1 - moved)
            divergence[box] += source - room * np.clip(source.sum() / (room.sum() + 1), -0.5, 0.4)
        displacement += step * (_field_with_divergence(divergence) - displacement)
    return displacement


def _field_with_divergence(divergence: np.ndarray) -> np.ndarray:
    shape = [fft.next_fast_len(size, real=True) for size in divergence.shape]
    frequencies = [fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2])]
    waves = np.ix_(*[(2 * np.pi * axis).astype(np.float32) for axis in frequencies])
    squared = waves[0] ** 2 + waves[1] ** 2 + waves[2] ** 2
    squared[0, 0, 0] = 1
    potential = fft.rfftn(divergence, shape) / -squared
    inside = tuple(map(slice, divergence.shape))
    return np.stack([fft.irfftn(1j * np.sin(wave) * potential, shape)[inside] for wave in waves])
