"""Diffusion scans with known truth. Slices lie along the third axis, and phase along the second."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import fft
from scipy.spatial.transform import Rotation

from het_bids.diffusion.scheme import world_axes
from het_bids.files.geometry import Grid, Image
from het_bids.files.separable import along_axes
from het_bids.registration.sampling import linear, transformed, voxel_points
from het_bids.simulate.dwi_tissue import Tissue, draw_tissue

WHITE_MATTER_B0 = 1000.0
BRAINSTEM_XY_MM = (0, -28)
FINE = 2  # samples along each edge of a voxel


@dataclass(frozen=True)
class Artefacts:
    """Per volume: world matrices (4, 4) of head motion and eddy currents; signal left per slice."""

    motion: np.ndarray
    eddy: np.ndarray
    slice_gains: np.ndarray


def protocol(n_b0: int, shells: Mapping[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Interleaved b-values (n,) and vectors (n, 3), b0 first, for {b-value: directions}."""
    bvals, bvecs, times = [np.zeros(n_b0)], [np.zeros((n_b0, 3))], [np.arange(n_b0) / max(n_b0, 1)]
    for bval, count in shells.items():
        number = np.arange(count)
        # A spiral over half the sphere, with every other vector reversed.
        height, angle = (number + 0.5) / count, number * np.pi * (3 - np.sqrt(5)) + bval
        ring = np.sqrt(1 - height**2)
        spiral = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
        bvals.append(np.full(count, float(bval)))
        bvecs.append(spiral * (-1) ** number[:, None])
        times.append(height)
    order = np.argsort(np.concatenate(times), kind="stable")
    return np.concatenate(bvals)[order], np.concatenate(bvecs)[order]


def simulate_dwi(
    labels: Image,
    grid: Grid,
    bvals: np.ndarray,
    bvecs: np.ndarray,
    rng: np.random.Generator,
    *,
    fa_factor: Mapping[int, float] | None = None,
    md_factor: Mapping[int, float] | None = None,
    free_water_rise: Mapping[int, float] | None = None,
    snr: float = 25,
    motion: float = 1.0,
) -> Image:
    """A scan of aparcaseg `labels`. `bvecs` (n, 3) are those of its bvec file.

    The head moves by up to `motion` mm along, and `motion` degrees about, each axis.
    """
    tissue = draw_tissue(
        labels, rng, fa_factor=fa_factor, md_factor=md_factor, free_water_rise=free_water_rise
    )
    artefacts = draw_artefacts(grid, bvals, bvecs, rng, motion=motion)
    return with_noise(acquire(tissue, grid, bvals, bvecs, artefacts), snr, rng)


def draw_artefacts(
    grid: Grid,
    bvals: np.ndarray,
    bvecs: np.ndarray,
    rng: np.random.Generator,
    *,
    motion: float = 0,
    eddy_strain: float = 0,
    dropout_share: float = 0,
) -> Artefacts:
    """Motion that drifts and jerks, eddy currents that follow the gradient, and dark slices.

    `eddy_strain` is the SD of the shears and the stretch at b = 1000.
    """
    n_volumes, centre = len(bvals), grid.corners_mm.mean(axis=0)
    path = np.cumsum(rng.standard_t(3, (n_volumes, 6)), axis=0)
    path -= path[0]
    path *= motion / np.maximum(np.abs(path).max(axis=0), 1e-9)
    turns = Rotation.from_rotvec(path[:, 3:], degrees=True).as_matrix()
    gradients = bvecs * np.sqrt(bvals / 1000)[:, None]
    fields = gradients @ rng.normal(0, eddy_strain, (3, 4)) * [1, 1, 1, 50]
    phase = grid.affine[:3, 1] / grid.voxel_sizes_mm[1]

    def about_centre(matrix: np.ndarray, shift_mm: np.ndarray) -> np.ndarray:
        return from_matvec(matrix, centre - matrix @ centre + shift_mm)

    is_dark = (rng.random((n_volumes, grid.shape[2])) < dropout_share) & (bvals > 0)[:, None]
    return Artefacts(
        np.array([about_centre(turn, step[:3]) for turn, step in zip(turns, path, strict=True)]),
        np.array([about_centre(np.eye(3) + np.outer(phase, f[:3]), phase * f[3]) for f in fields]),
        np.where(is_dark, rng.uniform(0.1, 0.7, is_dark.shape), 1),
    )


def acquire(
    tissue: Tissue,
    grid: Grid,
    bvals: np.ndarray,
    bvecs: np.ndarray,
    artefacts: Artefacts | None = None,
) -> Image:
    """The noiseless scan. With `artefacts` it also rings; without, each voxel is a plain mean."""
    directions = bvecs @ world_axes(grid.affine, fsl_convention=True).T
    head_mm = apply_affine(tissue.head.affine, 3 * np.argwhere(tissue.head.data[::3, ::3, ::3]))
    head = apply_affine(np.linalg.inv(grid.affine), head_mm)
    margin = 10 / grid.voxel_sizes_mm
    low = np.maximum(head.min(axis=0) - margin, 0).astype(int)
    high = np.minimum(head.max(axis=0) + margin + 1, grid.shape).astype(int)
    fine_shape = FINE * (high - low)
    fine_affine = grid.affine @ from_matvec(np.eye(3) / FINE, low + 0.5 / FINE - 0.5)
    points = voxel_points(np.ones(fine_shape, bool))
    receivers = [
        _receiver(grid.shape[axis], low[axis], high[axis], rings=artefacts is not None and axis < 2)
        for axis in range(3)
    ]
    artefacts = artefacts or draw_artefacts(grid, bvals, bvecs, np.random.default_rng(0))
    volumes = np.empty((*grid.shape, len(bvals)), np.float32, order="F")
    for number, (motion, eddy) in enumerate(zip(artefacts.motion, artefacts.eddy, strict=True)):
        signal = tissue.signal(bvals[number], directions[number] @ motion[:3, :3])
        to_tissue = np.linalg.inv(eddy @ motion @ tissue.head.affine) @ fine_affine
        fine = linear(signal, transformed(points, to_tissue)).reshape(fine_shape)
        gains = artefacts.slice_gains[number] * WHITE_MATTER_B0 / np.linalg.det(eddy)
        volumes[..., number] = along_axes(fine, receivers) * gains.astype(np.float32)
    return Image(volumes, grid.affine)


def with_pulsation(scan: Image, bvals: np.ndarray, share: float, rng: np.random.Generator) -> Image:
    """A noiseless scan with a dark patch about the brainstem in `share` of its weighted slices."""
    data = scan.data.copy(order="K")
    in_plane = np.indices((*scan.grid.shape[:2], 1))[..., 0].transpose(1, 2, 0)
    offsets_mm = apply_affine(scan.affine, in_plane)[..., :2] - BRAINSTEM_XY_MM
    is_hit = (rng.random(data.shape[2:]) < share) & (bvals > 0)
    for section, number in np.argwhere(is_hit):
        distances = (offsets_mm - rng.normal(0, 4, 2)) / rng.uniform([8, 10], [16, 28])
        depth = rng.uniform(0.3, 0.95)
        data[..., section, number] *= 1 - depth * np.exp(-0.5 * (distances**2).sum(axis=-1))
    return scan.with_data(data)


def with_noise(scan: Image, snr: float, rng: np.random.Generator) -> Image:
    """The magnitude after complex noise. `snr` is that of white matter at b = 0."""
    noisy = np.empty_like(scan.data)
    for number in range(noisy.shape[3]):
        real, imaginary = rng.standard_normal((2, *scan.grid.shape[::-1]), np.float32)
        real += scan.data[..., number].T * (snr / WHITE_MATTER_B0)
        noisy[..., number] = np.sqrt(real**2 + imaginary**2).T * (WHITE_MATTER_B0 / snr)
    return scan.with_data(noisy)


def _receiver(size: int, low: int, high: int, *, rings: bool) -> np.ndarray:
    """The matrix from the fine samples of voxels `low` to `high` to a whole line of voxels."""
    offsets = np.arange(size)[:, None] - ((np.arange(FINE * low, FINE * high) + 0.5) / FINE - 0.5)
    if not rings:
        return (np.abs(offsets) < 0.5).astype(np.float32) / FINE
    waves = np.cos(2 * np.pi * offsets[..., None] * fft.fftfreq(size))
    return waves.mean(axis=-1).astype(np.float32) / FINE
