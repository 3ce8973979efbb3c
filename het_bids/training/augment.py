"""What differs between scans of any origin: pose, shape, atrophy, shading, resolution and noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from nibabel import affines

from het_bids.anatomy.patchwork.classes import CLASS_INDEX, CSF, PUTAMEN
from het_bids.anatomy.patchwork.close_up import BOX_VOXELS, putamen_centres
from het_bids.errors import InputError
from het_bids.files.geometry import Grid, Image, bounding_box
from het_bids.files.separable import along_axes, cubic_weights, gaussian_weights
from het_bids.simulate.atrophy import Atrophy
from het_bids.simulate.warp import random_linear_map, smooth_noise, source_positions
from het_bids.training.tissues import CLASS_OF_TISSUE, TISSUE

# Centred a little below the brain, to take in some neck.
HEAD_GRID = Grid((180, 220, 200), affines.from_matvec(np.eye(3), [-90, -106, -116]))
CLOSE_UP_GRID = Grid(BOX_VOXELS, affines.from_matvec(np.eye(3), (1 - np.array(BOX_VOXELS)) / 2))
CLOSE_UP_MARGIN_VOXELS = 22
# Tissues that change together: how often, and the range of their volume factor.
VolumeChange = tuple[tuple[str, ...], float, tuple[float, float]]
VOLUME_CHANGES = (
    (("Putamen",), 0.9, (0.42, 1.4)),
    (("Pallidum", "pallidum rim"), 0.3, (0.7, 1.3)),
    (("pons",), 0.45, (0.5, 1.15)),
    (("Brain-Stem",), 0.2, (0.6, 1.05)),
    (("Cerebellum-White-Matter",), 0.5, (0.5, 1.4)),
    (("Cerebellum-Cortex",), 0.3, (0.55, 1.1)),
    (("Lateral-Ventricle", "plexus"), 0.25, (1.1, 2)),
)
TILT_SD_DEGREES = (9, 5, 5)
SIZE_SD = 0.055


@dataclass(frozen=True)
class Example:
    """A normalised 1 mm head or a close-up, and the class of each voxel."""

    t1w: np.ndarray
    classes: np.ndarray


class Views:
    """New poses, shapes and atrophy for one image of tissues, or of classes alone."""

    def __init__(self, tissues: Image) -> None:
        self.grid = tissues.grid
        inside = CLASS_OF_TISSUE[tissues.data] > 0
        centre = np.argwhere(inside[::4, ::4, ::4]).mean(axis=0) * 4
        self.centre_mm = affines.apply_affine(tissues.affine, centre)
        self.atrophy = _atrophy(tissues)

    def draw(self, rng: np.random.Generator, changes: Sequence[VolumeChange]) -> np.ndarray:
        """Source positions for `HEAD_GRID`, mirrored half of the time."""
        atrophy_mm = _displacement_mm(self.atrophy, changes, rng, n_iterations=5)
        linear = random_linear_map(rng, TILT_SD_DEGREES, SIZE_SD) * [rng.choice([-1, 1]), 1, 1]
        to_source = affines.from_matvec(linear, self.centre_mm + rng.normal(0, 3, 3))
        bends = [(30, rng.uniform(0, 3.5)), (10, rng.uniform(0, 1.0))]
        return source_positions(HEAD_GRID, self.grid, to_source, bends, rng, atrophy_mm)


class CloseUpViews:
    """As `Views`, of either putamen. The source is the part `box` of the image."""

    def __init__(self, tissues: Image) -> None:
        putamen = tissues.data == PUTAMEN
        if not (centres := putamen_centres(putamen)):
            raise InputError("the putamen is not labelled on both sides. Label both, or neither.")
        self.centres_mm = affines.apply_affine(tissues.affine, centres)
        self.box = bounding_box(putamen, CLOSE_UP_MARGIN_VOXELS)
        part = tissues.cropped(self.box)
        self.grid, self.atrophy = part.grid, _atrophy(part)

    def draw(self, rng: np.random.Generator, changes: Sequence[VolumeChange]) -> np.ndarray:
        """Source positions for `CLOSE_UP_GRID`. The right side is mirrored."""
        atrophy_mm = _displacement_mm(self.atrophy, changes, rng, n_iterations=3)
        side = rng.integers(2)
        # A box follows the scan's own axes, which may be tilted against the world's.
        linear = self.grid.affine[:3, :3] @ random_linear_map(rng, TILT_SD_DEGREES, SIZE_SD)
        centre_mm = self.centres_mm[side] + rng.normal(0, 1, 3)
        to_source = affines.from_matvec(linear * [(1, -1)[side], 1, 1], centre_mm)
        bends = [(30, rng.uniform(0, 2)), (10, rng.uniform(0, 1.5))]
        return source_positions(CLOSE_UP_GRID, self.grid, to_source, bends, rng, atrophy_mm)


def _atrophy(tissues: Image) -> Atrophy:
    fluid = np.flatnonzero(np.isin(CLASS_OF_TISSUE, (CSF, CLASS_INDEX["4th-Ventricle"])))
    inside = CLASS_OF_TISSUE[tissues.data] > 0
    return Atrophy(tissues.with_data(tissues.data * inside), fluid.tolist())


def _displacement_mm(
    atrophy: Atrophy, changes: Sequence[VolumeChange], rng: np.random.Generator, n_iterations: int
) -> Image | None:
    factors = {
        tuple(TISSUE[name] for name in names): rng.uniform(*limits)
        for names, chance, limits in changes
        if rng.random() < chance
    }
    return atrophy.displacement_mm(factors, n_iterations) if factors else None


def shaded(t1w: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return t1w * np.exp(rng.uniform(0, 0.14) * smooth_noise(t1w.shape, rng.uniform(45, 120), rng))


def random_voxel_mm(rng: np.random.Generator) -> np.ndarray:
    """Mostly about 1 mm; else coarse in all directions, or thick slices."""
    voxel_mm, kind = np.ones(3), rng.random()
    if kind < 0.22:
        voxel_mm *= rng.uniform(1.3, 2.6)
    elif kind < 0.36:
        voxel_mm[rng.integers(3)] = rng.uniform(1.5, 6)
    return voxel_mm


def rescanned(
    t1w: np.ndarray, voxel_mm: np.ndarray, noise_sd: float, rng: np.random.Generator
) -> np.ndarray:
    """Acquire a 1 mm image at `voxel_mm` with noise, and interpolate it back."""
    blur, down, up = rng.uniform(0.25, 0.7), [], []
    for size, step in zip(t1w.shape, voxel_mm, strict=True):
        # Even a 1 mm scan may have been interpolated before it reaches us.
        centres = np.arange(0, size, step) + rng.uniform(-0.5, 0.5) * (rng.random() < 0.5)
        smoothing = gaussian_weights(np.arange(size), size, blur * step)
        down.append(cubic_weights(centres, size) @ smoothing)
        up.append(cubic_weights((np.arange(size) - centres[0]) / step, len(centres)))
    acquired = along_axes(t1w, down)
    acquired += np.float32(noise_sd) * rng.standard_normal(acquired.shape, np.float32)
    return along_axes(np.abs(acquired), up)
