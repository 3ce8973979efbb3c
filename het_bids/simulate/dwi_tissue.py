"""Diffusion properties, voxel by voxel, for an image of anatomical labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from het_bids.diffusion.tensor import FREE_WATER_MM2_PER_S
from het_bids.files.geometry import Image, bounding_box
from het_bids.regions import table
from het_bids.regions.table import PAIRED
from het_bids.simulate.warp import smooth_noise

# b0 signal, FA and MD (mm2/s) of the tissue, and share of free water.
GREY = (1.25, 0.12, 0.75e-3, 0.1)
PROPERTIES = {
    PAIRED["Cerebral-White-Matter"]: (1.0, 0.5, 0.68e-3, 0.05),
    PAIRED["Cerebellum-White-Matter"]: (1.0, 0.5, 0.65e-3, 0.05),
    table.MIDDLE_PEDUNCLE: (1.0, 0.65, 0.65e-3, 0.05),
    (*table.BRAINSTEM_PARTS, *PAIRED["VentralDC"]): (1.0, 0.5, 0.68e-3, 0.05),
    PAIRED["Thalamus"]: (1.05, 0.3, 0.7e-3, 0.05),
    PAIRED["Pallidum"]: (0.7, 0.28, 0.7e-3, 0.05),
    (*PAIRED["Putamen"], *PAIRED["Caudate"]): (1.05, 0.16, 0.68e-3, 0.05),
    (table.CSF, table.THIRD_VENTRICLE, table.FOURTH_VENTRICLE, *PAIRED["Lateral-Ventricle"]): (
        (2.8, 0.0, 0.7e-3, 1.0)
    ),
}
BUNDLE_WIDTH_MM, TEXTURE_MM, COIL_MM = 20.0, 8.0, 90.0
TEXTURE_SD, COIL_SD = 0.1, 0.1


@dataclass(frozen=True)
class Tissue:
    """A cylindrical tensor and free water in each true voxel of `head`, as flat float32 arrays."""

    head: Image
    tissue_b0: np.ndarray
    water_b0: np.ndarray
    axes: np.ndarray
    radial: np.ndarray
    axial_excess: np.ndarray

    def signal(self, bval: float, bvec: np.ndarray) -> np.ndarray:
        """The noiseless image for a world direction. White matter has about 1 at b = 0."""
        diffusivity = self.radial + self.axial_excess * (bvec.astype(np.float32) @ self.axes) ** 2
        water = self.water_b0 * np.float32(np.exp(-bval * FREE_WATER_MM2_PER_S))
        volume = np.zeros(self.head.data.shape, np.float32)
        volume[self.head.data] = self.tissue_b0 * np.exp(np.float32(-bval) * diffusivity) + water
        return volume


def draw_tissue(
    labels: Image,
    rng: np.random.Generator,
    *,
    fa_factor: Mapping[int, float] | None = None,
    md_factor: Mapping[int, float] | None = None,
    free_water_rise: Mapping[int, float] | None = None,
) -> Tissue:
    """Typical values for aparcaseg `labels`, changed as given, with randomly wandering fibres."""
    labels = labels.cropped(bounding_box(labels.data > 0, 2))
    head = labels.data > 0
    by_label = np.tile(
        np.array(GREY, np.float32), (max(labels.data.max(), *table.MIDDLE_PEDUNCLE) + 1, 1)
    )
    for values, properties in PROPERTIES.items():
        by_label[list(values)] = properties
    for column, factors in ((1, fa_factor), (2, md_factor)):
        for label, factor in (factors or {}).items():
            by_label[label, column] *= factor
    for label, rise in (free_water_rise or {}).items():
        by_label[label, 3] += rise
    b0, fa, md, water = by_label[labels.data[head]].T

    def noise(spacing_mm: float) -> np.ndarray:
        return smooth_noise(head.shape, spacing_mm / labels.grid.voxel_sizes_mm.mean(), rng)[head]

    axes = np.array([noise(BUNDLE_WIDTH_MM) for _ in range(3)])
    fa = np.clip(fa * (1 + TEXTURE_SD * noise(TEXTURE_MM)), 0, 0.95)
    b0 = b0 * np.exp(COIL_SD * noise(COIL_MM))
    spread = md * fa / np.sqrt(3 - 2 * fa**2)
    return Tissue(
        labels.with_data(head),
        b0 * (1 - water),
        b0 * water,
        axes / np.linalg.norm(axes, axis=0),
        radial=md - spread,
        axial_excess=3 * spread,
    )
