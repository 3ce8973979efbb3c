"""One run, laid out the same way however its file was stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from nibabel import orientations

from het_bids.diffusion.scheme import Scheme, world_axes
from het_bids.files.geometry import Grid, Image
from het_bids.threads import stacked

AXIS_OF_LETTER = {"i": 0, "j": 1, "k": 2}
WORLD_AXIS_OF_DIRECTION = {"LR": 0, "RL": 0, "AP": 1, "PA": 1, "SI": 2, "IS": 2}


@dataclass(frozen=True)
class Series:
    """`volumes` is float32 (volume, slice, row, column); `affine` maps the last three to the world.

    `phase_axes` are the spatial axes (1, 2 or, if unknown, both) along which the phase was encoded.
    """

    volumes: np.ndarray
    affine: np.ndarray
    scheme: Scheme
    phase_axes: tuple[int, ...]

    @property
    def grid(self) -> Grid:
        return Grid(self.volumes.shape[1:], self.affine)

    @property
    def phase_directions(self) -> np.ndarray:
        """Unit world vectors (n, 3) along which eddy currents and susceptibility displace."""
        return world_axes(self.affine, fsl_convention=False).T[list(self.phase_axes)]

    def cropped(self, box: tuple[slice, ...], n_threads: int = 1) -> Self:
        affine = Image(self.volumes[0], self.affine).cropped(box).affine
        volumes = stacked(lambda volume: volume[box], list(self.volumes), n_threads)
        return replace(self, volumes=volumes, affine=affine)


def as_series(
    image: Image,
    scheme: Scheme,
    measured: np.ndarray,
    metadata: Mapping[str, Any],
    direction: str | None = None,
    n_threads: int = 1,
) -> Series:
    """The `measured` volumes of a 4D image, given its BIDS sidecar and `dir-` label."""
    change = orientations.io_orientation(image.affine)
    world_axis = change[:, 0].astype(int).tolist()
    slice_axis = _slice_axis(image.grid, metadata, axial=world_axis.index(2))
    order = [slice_axis, *sorted({0, 1, 2} - {slice_axis}, key=lambda axis: -world_axis[axis])]
    change[:, 0] = np.argsort(order)
    turned = orientations.apply_orientation(image.data, change)
    volumes = stacked(lambda number: turned[..., number], list(measured), n_threads)

    phase_axis = _named_axis(metadata, "PhaseEncodingDirection", "PhaseEncodingAxis")
    if phase_axis is None and (label := str(direction).upper()) in WORLD_AXIS_OF_DIRECTION:
        phase_axis = world_axis.index(WORLD_AXIS_OF_DIRECTION[label])
    phase_axes = tuple(axis for axis in (1, 2) if order[axis] == phase_axis) or (1, 2)
    affine = image.affine @ orientations.inv_ornt_aff(change, image.grid.shape)
    return Series(volumes, affine, scheme, phase_axes)


def phase_encoding(metadata: Mapping[str, Any], stored: Grid) -> np.ndarray | None:
    """The signed world direction of the phase encoding, if the sidecar gives it."""
    if (axis := _named_axis(metadata, "PhaseEncodingDirection")) is None:
        return None
    sign = -1 if str(metadata["PhaseEncodingDirection"]).endswith("-") else 1
    return sign * world_axes(stored.affine, fsl_convention=False)[:, axis]


def _named_axis(metadata: Mapping[str, Any], *keys: str) -> int | None:
    letters = (str(metadata.get(key))[:1] for key in keys)
    return next((AXIS_OF_LETTER[letter] for letter in letters if letter in AXIS_OF_LETTER), None)


def _slice_axis(grid: Grid, metadata: Mapping[str, Any], axial: int) -> int:
    """Slices are rarely named, and need not be the third axis of a file that was reoriented."""
    if (named := _named_axis(metadata, "SliceEncodingDirection")) is not None:
        return named
    for thickness in (grid.voxel_sizes_mm, 1 / np.array(grid.shape)):
        thin, middle, thick = np.sort(thickness)
        if middle < 1.01 * thin and thick > 1.02 * middle:
            return int(np.argmax(thickness))
    return axial
