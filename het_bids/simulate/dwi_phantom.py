"""A fixed brain, and files of simulated scans, for testing the diffusion stage on its own."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from het_bids.dataset.scans import DwiFiles
from het_bids.diffusion.voting import majority
from het_bids.files.geometry import Grid, Image, bounding_box
from het_bids.regions import table
from het_bids.regions.template import template_labels
from het_bids.registration.sampling import transformed, voxel_points

PONS_HEIGHTS_MM = (-48, -22)
BRAIN_CENTRE_MM = (0, -18, 6)
DISTORTION_CENTRE_MM, DISTORTION_SD_MM = (0, -16, -33), 18
INFERIOR_HORNS, WHITE_MATTER_EXTRAS = (5, 44), (77, 251, 252, 253, 254, 255)


def phantom_labels() -> Image:
    """The template's atlas in aparcaseg numbers, at 1 mm, in a shell of fluid. Needs no network."""
    atlas = template_labels()
    atlas = atlas.cropped(bounding_box(atlas.data > 0, 8))
    labels, brain = atlas.data.copy(), atlas.data > 0
    x_mm, _, z_mm = apply_affine(atlas.affine, np.argwhere(brain)).T
    values, side = labels[brain], (x_mm > 0).astype(int)
    stem_parts = np.array([table.MEDULLA, table.PONS, table.MIDBRAIN])
    labels[brain] = np.select(
        [
            np.isin(values, list(table.APARCASEG_NAMES)),
            values == table.BRAINSTEM,
            np.isin(values, INFERIOR_HORNS),
            np.isin(values, WHITE_MATTER_EXTRAS),
        ],
        [
            values,
            stem_parts[np.digitize(z_mm, PONS_HEIGHTS_MM)],
            np.take(table.PAIRED["Lateral-Ventricle"], side),
            np.take(table.PAIRED["Cerebral-White-Matter"], side),
        ],
        table.CSF,
    )
    labels[(ndimage.uniform_filter(brain.astype(np.float32), 9) > 0.15) & ~brain] = table.CSF
    return atlas.with_data(labels)


def axial_grid(shape: tuple[int, int, int], voxel_mm: float) -> Grid:
    """Centred on the phantom, and stored LAS as converters write it."""
    axes = np.diag([-voxel_mm, voxel_mm, voxel_mm])
    return Grid(shape, from_matvec(axes, BRAIN_CENTRE_MM - axes @ (np.array(shape) - 1) / 2))


def displaced(labels: Image, displacement_voxels: np.ndarray) -> Image:
    """Each voxel takes the label found at its own position plus the displacement (3, x, y, z)."""
    origins = np.indices(labels.grid.shape, np.float32) + displacement_voxels
    return labels.with_data(ndimage.map_coordinates(labels.data, origins, order=0))


def distorted(image: Image, peak_mm: float) -> Image:
    """An upright image of the phantom, pushed back around the pons as air in the sinuses does."""
    positions_mm = apply_affine(image.affine, np.moveaxis(np.indices(image.grid.shape), 0, -1))
    squares = ((positions_mm - DISTORTION_CENTRE_MM) ** 2).sum(axis=-1) / DISTORTION_SD_MM**2
    displacement = np.zeros((3, *image.grid.shape), np.float32)
    displacement[1] = peak_mm / image.grid.voxel_sizes_mm[1] * np.exp(-squares / 2)
    return displaced(image, displacement)


def true_labels(labels: Image, grid: Grid) -> Image:
    """The label that fills most of each voxel of a scan that is in register with `labels`."""
    to_labels = np.linalg.inv(labels.affine) @ grid.affine
    centres = transformed(voxel_points(np.ones(grid.shape, bool)), to_labels)
    return Image(majority(labels.data, centres.reshape(3, *grid.shape)), grid.affine)


def write_run(
    stem: Path,
    scan: Image,
    bvals: np.ndarray,
    bvecs: np.ndarray,
    direction: str | None = None,
    **metadata: Any,
) -> DwiFiles:
    """Write `stem`.nii.gz in 16 bits, with its gradient files."""
    paths = [Path(f"{stem}{suffix}") for suffix in (".nii.gz", ".bval", ".bvec")]
    nib.Nifti1Image(np.rint(scan.data).astype(np.int16), scan.affine).to_filename(paths[0])
    np.savetxt(paths[1], bvals[None], "%g")
    np.savetxt(paths[2], bvecs.T, "%.6f")
    return DwiFiles(paths[0], paths[1], paths[2], metadata, direction)
