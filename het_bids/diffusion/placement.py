"""Carries labels onto a diffusion scan, distortions and all."""

import tempfile
import threading

import ants
import numpy as np
from nibabel.affines import apply_affine, from_matvec

from het_bids.diffusion.parcellation import Parcellation, Placement, Target
from het_bids.diffusion.voting import majority
from het_bids.files.geometry import Grid, Image
from het_bids.files.itk import read_affine, to_ants
from het_bids.registration.affine import settled
from het_bids.registration.deformation import Deformation, Level, coarsened, register
from het_bids.registration.sampling import linear, transformed, voxel_points

LINEAR_MM = 6.0
FINEST_MM = 2.0
MARGIN_MM = 8.0
CORD_OVERLAP_MM = 3.0
# ANTs draws from one random generator per process.
_ANTS_LOCK = threading.Lock()


def place(parcellation: Parcellation, target: Target, seed: int) -> Placement:
    """Register linearly, then non-linearly; a person's own anatomy mainly along the phase axis."""
    # In a world turned to the scan's axes, the phase axis is one of the world's.
    to_world = from_matvec(target.field.affine[:3, :3] / target.field.voxel_sizes_mm)
    turn = np.linalg.inv(to_world)
    scan = Image(target.anatomy.data, turn @ target.anatomy.affine)
    field = Image(np.ones(target.field.shape, np.uint8), turn @ target.field.affine)
    to_scan = turn @ np.linalg.inv(linear_match(target, parcellation, seed))
    anatomy = Image(parcellation.anatomy.data, to_scan @ parcellation.anatomy.affine)

    grid = _extended(scan.grid, _brain_points(anatomy))
    brain_mm = _brain_points(scan)
    box_mm = np.array([brain_mm.min(axis=0) - MARGIN_MM, brain_mm.max(axis=0) + MARGIN_MM])
    pulling = _above_cord(field, parcellation.anatomy, np.linalg.inv(to_scan))
    deformation = register(scan, pulling, anatomy, box_mm, _levels(target, parcellation.is_own))

    voxels = _source_voxels(grid, deformation, anatomy)
    layers = [majority(layer.data, voxels) for layer in parcellation.layers]
    moved = linear(coarsened(anatomy, FINEST_MM).data, voxels.reshape(3, -1))
    seen, fixed = (one.resampled(grid, order=0).data.ravel() for one in (field, scan))
    compared = (seen > 0) & (moved + fixed > 0.1)
    return Placement(
        parcellation.name,
        tuple(Image(layer, to_world @ grid.affine) for layer in layers),
        float(np.corrcoef(fixed[compared], moved[compared])[0, 1]),
        float(seen[moved > 0.1].mean()),
    )


def linear_match(target: Target, parcellation: Parcellation, seed: int) -> np.ndarray:
    """The world matrix from the scan to the anatomy. ANTs must be limited to one thread."""
    fixed, moving = (
        coarsened(image, 1.5 * LINEAR_MM).resampled(
            Grid.around(_brain_points(image), LINEAR_MM, 2 * MARGIN_MM)
        )
        for image in (target.anatomy, parcellation.anatomy)
    )
    field = Image(np.ones(target.field.shape, np.uint8), target.field.affine)
    seen = field.resampled(fixed.grid, order=0)
    # To ANTs, 0 asks for a seed from the clock. Its strict mode admits only its slowest presets.
    ants.config.set_ants_deterministic(False, seed % (2**31 - 1) + 1)
    path = None
    with _ANTS_LOCK, tempfile.TemporaryDirectory() as folder:
        for kind in ("Rigid",) if parcellation.is_own else ("Rigid", "Affine"):
            (path,) = ants.registration(
                to_ants(fixed),
                to_ants(moving),
                kind,
                initial_transform=path,
                outprefix=f"{folder}/{kind}",
                mask=to_ants(seen),
                aff_metric="GC",
                aff_iterations=(60,),
                aff_shrink_factors=(1,),
                aff_smoothing_sigmas=(0,),
                aff_random_sampling_rate=0.06,
            )["fwdtransforms"]
        matrix = read_affine(str(path))
    return settled(matrix, fixed, moving, seen.data > 0, is_rigid=parcellation.is_own)


def _levels(target: Target, is_own: bool) -> list[Level]:
    finest_mm = max(FINEST_MM, round(0.75 * float(np.cbrt(target.field.voxel_volume_mm3)), 1))
    if not is_own:
        return [Level(8, 30, 1.0), Level(4, 50, 1.0), Level(finest_mm, 25, 1.1)]
    # The first level, stiff and free in all axes, takes up what distortion did to the rigid fit.
    axes = target.phase_axes
    return [Level(5, 15, 3.0), Level(4, 40, 1.1, axes), Level(finest_mm, 20, 1.3, axes)]


def _above_cord(field: Image, anatomy: Image, to_anatomy: np.ndarray) -> Image:
    """The field of view down to where the anatomy ends, lest the cord draw the medulla into it."""
    heights_mm = transformed(voxel_points(field.data), to_anatomy @ field.affine)[2]
    above = heights_mm > _brain_points(anatomy)[:, 2].min() + CORD_OVERLAP_MM
    return field.with_data(above.reshape(field.grid.shape).astype(np.uint8))


def _brain_points(image: Image) -> np.ndarray:
    """World points (n, 3) of the brain, a few millimetres apart."""
    steps = np.maximum(3.01 // image.grid.voxel_sizes_mm, 1).astype(int)
    coarse = image.data[tuple(slice(None, None, step) for step in steps)]
    return apply_affine(image.affine, steps * np.argwhere(coarse > 0.1))


def _extended(grid: Grid, points_mm: np.ndarray) -> Grid:
    """`grid` with as many more voxels on each side as it takes to hold the points."""
    voxels = np.rint(apply_affine(np.linalg.inv(grid.affine), points_mm)).astype(int)
    low = np.minimum(voxels.min(axis=0) - 2, 0)
    high = np.maximum(voxels.max(axis=0) + 3, grid.shape)
    return Grid(tuple((high - low).tolist()), grid.affine @ from_matvec(np.eye(3), low))


def _source_voxels(grid: Grid, deformation: Deformation, source: Image) -> np.ndarray:
    points = transformed(voxel_points(np.ones(grid.shape, bool)), grid.affine)
    voxels = transformed(deformation.moved(points), np.linalg.inv(source.affine))
    return voxels.reshape(3, *grid.shape)
