"""Slices, or parts of them, that lost signal because they moved while being weighted."""

import numpy as np
from scipy.stats import median_abs_deviation

from het_bids.diffusion.prediction import leave_one_out
from het_bids.diffusion.pulsation import Cells
from het_bids.diffusion.series import Series
from het_bids.registration.sampling import linear, transformed, voxel_points, within
from het_bids.threads import batches, each, stacked

MIN_LOSS = 0.1
MIN_LOSS_IN_SD = 4.0
MIN_SLICE_AREA_MM2 = 300
MIN_VOLUMES = 3
# A slice that is mostly dark patches has probably dropped out as a whole.
MAX_PATCHED_SHARE = 0.7


def repair_dropout(
    series: Series, mask: np.ndarray, to_acquired: np.ndarray, dropped: np.ndarray, n_threads: int
) -> None:
    """Replace slices and patches darker than predicted by the prediction; mark them in `dropped`.

    `to_acquired` (volume, 4, 4) takes voxels of the reference, and of `mask`, to each volume's.
    """
    for shell in series.scheme.shells:
        if len(shell) >= MIN_VOLUMES:
            masks = _repair_shell(series, shell, mask, to_acquired[shell], n_threads)
            for number, found in zip(shell, masks, strict=True):
                dropped[number] |= found


def _repair_shell(
    series: Series, shell: np.ndarray, mask: np.ndarray, to_acquired: np.ndarray, n_threads: int
) -> np.ndarray:
    points, cells = voxel_points(mask), Cells(series.grid)
    min_voxels = MIN_SLICE_AREA_MM2 / series.grid.voxel_sizes_mm[1:].prod()
    volumes, members = [series.volumes[number] for number in shell], range(len(shell))

    def in_reference(n: int) -> np.ndarray:
        return linear(volumes[n], transformed(points, to_acquired[n]))

    predicted = stacked(in_reference, members, n_threads)
    predictor = leave_one_out(series.scheme[shell])
    parts = [predicted[:, part] for part in batches(points.shape[1], 20_000)]
    each(lambda signals: np.copyto(signals, predictor @ signals), parts, n_threads)

    def losses(n: int) -> tuple[np.ndarray, np.ndarray]:
        """Moves the prediction to where volume `n` was acquired, and compares slices and cells."""
        image = np.full(mask.shape, np.nan, np.float32)
        image[mask] = predicted[n]
        voxels = transformed(points, np.linalg.inv(to_acquired[n]))
        predicted[n] = np.where(within(voxels, mask.shape), linear(image, voxels), np.nan)
        image[mask] = predicted[n]
        known = image > 0
        compared = np.array([known, volumes[n] * known, np.fmax(image, 0)], np.float32)
        count, seen, expected = compared.sum(axis=(2, 3))
        return 1 - seen / np.where(count >= min_voxels, expected, np.nan), cells.losses(compared)

    by_slice, by_cell = map(np.array, zip(*each(losses, members, n_threads), strict=True))
    dropped = cells.dark_patches(by_cell, n_threads)
    areas = mask.sum(axis=(1, 2))
    dark_slices = _outliers(by_slice, areas)

    def replace(n: int) -> None:
        patched = np.count_nonzero(dropped[n] & mask, axis=(1, 2))
        dropped[n, dark_slices[n] | (patched > MAX_PATCHED_SHARE * areas)] = True
        lost = dropped[n][mask] & (predicted[n] > 0)
        volumes[n][tuple(points[:, lost].astype(int))] = predicted[n, lost]

    each(replace, members, n_threads)
    return dropped


def _outliers(losses: np.ndarray, areas: np.ndarray) -> np.ndarray:
    dropped = np.zeros(losses.shape, bool)
    judged = np.isfinite(losses).sum(axis=0) >= MIN_VOLUMES
    if judged.any():
        excess = losses[:, judged] - np.nanmedian(losses[:, judged], axis=0)
        spread = median_abs_deviation(excess, scale="normal", nan_policy="omit")
        # Small slices are predicted less well. Spread beyond what their size explains comes from
        # dropout in the volumes that predict them, and must not hide that dropout.
        typical = np.median(spread)
        spread = np.clip(spread, typical, 2 * typical * np.sqrt(areas.max() / areas[judged]))
        dropped[:, judged] = excess > np.maximum(MIN_LOSS, MIN_LOSS_IN_SD * spread)
    return dropped
