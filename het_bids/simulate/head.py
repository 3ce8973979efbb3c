"""Whole heads made from the template's brain, each with a shape and atrophy of its own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from nibabel import affines
from scipy import ndimage

from het_bids.files.geometry import Grid, Image
from het_bids.regions.table import CSF, FOURTH_VENTRICLE, LEFT_CORTEX
from het_bids.simulate.atrophy import Atrophy
from het_bids.simulate.warp import random_linear_map, smooth_noise, source_positions, warp_labels

T1W_VOXEL_MM = 2
FIELD_OF_VIEW_MM = np.array([[-96, -128, -104], [96, 100, 104]])
CSF_DEPTH_MM = 3
CSF_BRIGHTNESS = 0.25
# Outwards from the cavity: depth in mm, and brightness with white matter at 1.
COVERINGS = {
    "inner skull": (2, 0.1),
    "marrow": (4.5, 0.6),
    "outer skull": (7, 0.1),
    "fat": (11, 1.3),
    "skin": (13, 0.6),
}
NOISE_SD = 0.02


@dataclass(frozen=True)
class Head:
    """`labels` are the truth, on the grid of `t1w`."""

    t1w: Image
    labels: Image


class TemplateHead:
    """The template's brain and its aparcaseg labels, wrapped in CSF, skull, scalp and a neck."""

    def __init__(self, brain: Image, labels: Image) -> None:
        grid = Grid.around(FIELD_OF_VIEW_MM, 1)
        numbers = labels.resampled(grid, order=0).data
        t1w = brain.resampled(grid).data / np.percentile(brain.data[labels.data > 0], 85)
        is_brain = (numbers > 0) & (numbers != CSF)
        near_brain = ndimage.distance_transform_edt(~is_brain) <= CSF_DEPTH_MM + 10
        cavity = ndimage.distance_transform_edt(near_brain) > 10
        numbers[~is_brain] = CSF * cavity[~is_brain]

        depth_mm = ndimage.distance_transform_edt(~cavity)
        x, y, z = (np.arange(n) + at for n, at in zip(grid.shape, grid.affine[:3, 3], strict=True))
        neck = ((x[:, None] / 62) ** 2 + ((y + 15) / 82) ** 2 < 1)[..., None] & (z < -25)
        around = np.where(neck, 0.55, 0).astype(np.float32)
        for outer_mm, brightness in reversed(COVERINGS.values()):
            around[(depth_mm <= outer_mm) & (~neck | (brightness < 1))] = brightness
        head = np.where(cavity, np.maximum(t1w, CSF_BRIGHTNESS), around).astype(np.float32)
        self.t1w = Image(ndimage.gaussian_filter(head, 0.5), grid.affine)
        self.labels = Image(numbers, grid.affine)
        # Fluid that widens drags its banks along, so what lies on the cerebrum stays as it is.
        on_cerebrum = ndimage.distance_transform_edt(numbers < LEFT_CORTEX) <= CSF_DEPTH_MM
        held = np.where(on_cerebrum & (numbers == CSF), LEFT_CORTEX, numbers)
        self.atrophy = Atrophy(self.labels.with_data(held), (CSF, FOURTH_VENTRICLE))

    def scan(
        self,
        person_seed: list[int],
        volume_factors: Mapping[tuple[int, ...], float],
        rng: np.random.Generator,
    ) -> Head:
        """One visit. `person_seed` fixes the head's shape; `rng` its pose, shading and noise."""
        person = np.random.default_rng(person_seed)
        # The template is larger than most heads.
        shape = 1.08 * random_linear_map(person, (0, 0, 0), 0.025)
        pose = random_linear_map(rng, (4, 2, 2), 0)
        to_template = affines.from_matvec(shape @ pose, rng.normal(0, 1.5, 3))
        grid = Grid.around(FIELD_OF_VIEW_MM * 0.96, T1W_VOXEL_MM)
        atrophy_mm = self.atrophy.displacement_mm(volume_factors, n_iterations=5)
        positions = source_positions(
            grid, self.t1w.grid, to_template, [(35, 1.5)], person, atrophy_mm
        )
        t1w = ndimage.map_coordinates(self.t1w.data, positions, order=1)
        t1w *= np.exp(0.06 * smooth_noise(grid.shape, 50, rng))
        t1w = np.hypot(t1w + rng.normal(0, NOISE_SD, t1w.shape), rng.normal(0, NOISE_SD, t1w.shape))
        unused_values = np.zeros(self.labels.data.max() + 1, np.float32)
        labels, _ = warp_labels(self.labels.data, positions, unused_values)
        return Head(Image((500 * t1w).astype(np.int16), grid.affine), Image(labels, grid.affine))
