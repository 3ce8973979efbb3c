"""From the raw runs of one phase encoding to maps of FA, MD and free water."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from operator import call

import numpy as np
from nibabel.affines import apply_affine, from_matvec

from het_bids.diffusion import denoise
from het_bids.diffusion.alignment import Pose
from het_bids.diffusion.gibbs import remove_ringing
from het_bids.diffusion.mask import brain_mask, dilated
from het_bids.diffusion.matching import match_across_contrasts, match_alike, shell_images
from het_bids.diffusion.medians import MIN_MD, is_tissue
from het_bids.diffusion.motion import estimate_motion, rotated
from het_bids.diffusion.parcellation import Target, t1_like
from het_bids.diffusion.rician import remove_rician_bias
from het_bids.diffusion.scheme import Scheme
from het_bids.diffusion.series import Series
from het_bids.diffusion.tensor import TensorFit, fit_free_water, fit_tensor
from het_bids.errors import InputError
from het_bids.files.geometry import Grid, Image, bounding_box
from het_bids.registration import sampling
from het_bids.threads import each, stacked

MASK_MARGIN_MM = 4.0
CROP_MARGIN_MM = 6.0
MIN_BRAIN_ML = 100


class Step(Enum):
    """The corrections, each with its phrase for a methods paragraph."""

    DENOISING = "MP-PCA denoising"
    GIBBS = "Gibbs ringing removal by subvoxel shifts"
    RICIAN = "Rician bias correction"
    MOTION = "motion and eddy-current correction against predicted images, with rotated gradients"
    DROPOUT = "exclusion of slices and patches with signal dropout"


@dataclass(frozen=True)
class CleanRun:
    """A run cropped to the brain and cleaned, but not yet resampled.

    The world of `series` and `poses` has its origin at `centre_mm`, the middle of the brain.
    `field` is the whole field of view, in the scanner's world.
    """

    name: str
    series: Series
    centre_mm: np.ndarray
    field: Grid
    brain: np.ndarray
    mask: np.ndarray
    poses: list[Pose]
    dropped: np.ndarray
    snr: float
    steps: tuple[Step, ...]

    @property
    def grid(self) -> Grid:
        """The cropped grid, in the scanner's world."""
        affine = from_matvec(np.eye(3), self.centre_mm) @ self.series.affine
        return Grid(self.brain.shape, affine)


@dataclass(frozen=True)
class Scan:
    """Runs merged on the first one's cropped grid.

    `signals` is (volume, voxel of `runs[0].mask`), NaN where it dropped out or left the field.
    """

    runs: Sequence[CleanRun]
    signals: np.ndarray
    scheme: Scheme
    fit: TensorFit

    def maps(self, n_threads: int = 1) -> dict[str, Image]:
        """`fa`, `md` in mm2/s and, from several shells, `fw` in the voxels that hold tissue."""
        maps = {"fa": self.fit.fa, "md": self.fit.md}
        if self.scheme.is_multi_shell:
            tissue = is_tissue(self.fit.md)
            maps["fw"] = np.full_like(self.fit.md, np.nan)
            maps["fw"][tissue] = fit_free_water(self.signals[:, tissue], self.scheme, n_threads)
        return {name: self.as_image(values) for name, values in maps.items()}

    def target(self) -> Target:
        first = self.runs[0]
        anatomy = t1_like(self.as_image(self.fit.fa), self.as_image(self.fit.md), first.brain)
        return Target(anatomy, first.field, first.series.phase_axes)

    def as_image(self, values: np.ndarray) -> Image:
        first = self.runs[0]
        data = np.full(first.mask.shape, np.nan, np.float32)
        data[first.mask] = values
        return Image(data, first.grid.affine)


def clean_run(
    series: Series, name: str, steps: Collection[Step] = tuple(Step), n_threads: int = 1
) -> CleanRun:
    """Apply `steps` to the run called `name`. This overwrites `series`."""
    brain = _find_brain(series, name)
    field, sizes_mm = series.grid, series.grid.voxel_sizes_mm
    mask = dilated(brain, max(MASK_MARGIN_MM, sizes_mm.min()), sizes_mm)
    box = bounding_box(mask, round(CROP_MARGIN_MM / sizes_mm.min()))
    if len(series.volumes) < denoise.MIN_VOLUMES or Step.DENOISING not in steps:
        steps = set(steps) - {Step.DENOISING, Step.RICIAN}

    noise_sd = np.zeros(mask[box].shape, np.float32)
    if Step.DENOISING in steps:
        noise_sd = _denoise(series.volumes[:, *box], mask[box], n_threads)
    if Step.GIBBS in steps:
        remove_ringing(series.volumes, mask, n_threads)
    series, brain, mask = series.cropped(box, n_threads), brain[box], mask[box]
    if Step.RICIAN in steps:
        remove_rician_bias(series.volumes, noise_sd, n_threads)

    centre_mm = apply_affine(series.affine, np.argwhere(brain).mean(axis=0))
    series = replace(series, affine=from_matvec(np.eye(3), -centre_mm) @ series.affine)
    poses, dropped = [Pose()] * len(series.volumes), np.zeros(series.volumes.shape, bool)
    if Step.MOTION in steps:
        poses, dropped = estimate_motion(
            series, brain, mask, repair=Step.DROPOUT in steps, n_threads=n_threads
        )
    done = tuple(step for step in Step if step in steps)
    snr = _b0_snr(series, brain, noise_sd)
    return CleanRun(name, series, centre_mm, field, brain, mask, poses, dropped, snr, done)


def merge_and_fit(runs: Sequence[CleanRun], n_threads: int = 1) -> Scan:
    """Interpolate every volume once, onto the first b0 of the first run, and fit the tensor."""
    first = runs[0]
    points = sampling.transformed(sampling.voxel_points(first.mask), first.series.affine)
    resamplings: list[Callable[[], np.ndarray]] = []
    schemes = []
    for run in runs:
        offset, gain = (np.eye(4), 1.0) if run is first else match_runs(first, run, n_threads)
        poses = [pose.after(offset) for pose in run.poses]
        resamplings += [
            partial(_resampled, run, n, pose, gain, points) for n, pose in enumerate(poses)
        ]
        schemes.append(rotated(run.series.scheme, np.array([pose.rigid[:3, :3] for pose in poses])))
    merged, scheme = stacked(call, resamplings, n_threads), Scheme.joined(schemes)
    fit = fit_tensor(merged, scheme, n_threads)
    if np.mean(fit.md[first.brain[first.mask]] > MIN_MD / 10) < 0.5:
        raise InputError(
            f"{first.name} does not lose signal with its b-values. Check that they are in s/mm2 "
            "and in the order of its volumes, and that its b0 is not blank."
        )
    return Scan(runs, merged, scheme, fit)


def _denoise(volumes: np.ndarray, mask: np.ndarray, n_threads: int) -> np.ndarray:
    noisy = each(np.copy, volumes, n_threads)
    noise_sd = denoise.denoise(volumes, mask, n_threads)
    denoise.restore_detail(volumes, noisy, n_threads)
    return noise_sd


def _find_brain(series: Series, name: str) -> np.ndarray:
    # The lowest weighted shell, or else the b0.
    shell = series.scheme.shells[:2][-1]
    mean = np.reshape(sum(series.volumes[number] for number in shell), series.grid.shape)
    brain = brain_mask(Image(mean, series.affine))
    if brain.sum() * series.grid.voxel_volume_mm3 < 1000 * MIN_BRAIN_ML:
        raise InputError(
            f"{name} shows no brain: under {MIN_BRAIN_ML} mL of it is bright. "
            "Check the image and its voxel size, and convert it again."
        )
    return brain


def _b0_snr(series: Series, brain: np.ndarray, noise_sd: np.ndarray) -> float:
    known = brain & (noise_sd > 0)
    if not (known.any() and series.scheme.is_b0.any()):
        return np.nan
    return float(np.median(series.volumes[series.scheme.is_b0.argmax()][known] / noise_sd[known]))


def match_runs(first: CleanRun, run: CleanRun, n_threads: int) -> tuple[np.ndarray, float]:
    """The rigid matrix from `first` to `run`, and the factor that undoes a change of gain."""
    (reference, _), (moving, spread) = (
        shell_images(one.series, one.poses, one.series.scheme.shells[0], n_threads)
        for one in (first, run)
    )
    if not run.series.scheme.is_b0.any():
        to_first = match_across_contrasts((moving, spread), reference, run.brain, np.eye(4))
        return np.linalg.inv(to_first), 1.0
    offset = match_alike(reference, moving, first.mask)
    moved = Image(moving.data, np.linalg.inv(offset) @ moving.affine).resampled(reference.grid)
    both = first.brain & (moved.data > 0)
    return offset, float(np.median(reference.data[both] / moved.data[both]))


def _resampled(
    run: CleanRun, number: int, pose: Pose, gain: float, points: np.ndarray
) -> np.ndarray:
    volume = run.series.volumes[number]
    voxels = sampling.transformed(points, np.linalg.inv(run.series.affine) @ pose.matrix)
    # Signal that eddy currents spread over more voxels is fainter in each.
    values = sampling.cubic(volume, voxels) * np.float32(gain * np.linalg.det(pose.matrix))
    nearest = np.ravel_multi_index(tuple(np.rint(voxels).astype(int)), volume.shape, "clip")
    values[run.dropped[number].take(nearest) | ~sampling.within(voxels, volume.shape)] = np.nan
    return values
