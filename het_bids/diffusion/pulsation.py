"""Patches of a slice that lost signal to the heartbeat, which shakes the brainstem most."""

import numpy as np
from scipy import ndimage
from scipy.stats import median_abs_deviation

from het_bids.files.geometry import Grid
from het_bids.files.separable import along_axes, gaussian_weights
from het_bids.threads import each, stacked

CELL_MM = 5.0
MIN_KNOWN_SHARE = 0.4
MIN_RELATIVE_SIGNAL = 0.8
MIN_PEAK_LOSS = 0.2
MIN_PEAK_LOSS_IN_SD = 5.0
MIN_EDGE_LOSS = 0.1
# A dark patch also spoils the other volumes' predictions, by up to this share of its loss.
ECHO_SHARE = 0.4
# Fewer directions predict each other too poorly, and have none to spare.
MIN_VOLUMES = 10


class Cells:
    """A coarse lattice within each slice of `grid`."""

    def __init__(self, grid: Grid) -> None:
        steps = [1, *np.maximum(CELL_MM / grid.voxel_sizes_mm[1:], 1)]
        self.of_voxel = [
            np.rint(np.arange(size) / step).astype(int)
            for size, step in zip(grid.shape, steps, strict=True)
        ]
        self.means = [np.eye(grid.shape[0])] + [
            gaussian_weights(np.arange(cells[-1] + 1) * step, len(cells), step)
            for cells, step in zip(self.of_voxel[1:], steps[1:], strict=True)
        ]

    def losses(self, compared: np.ndarray) -> np.ndarray:
        """The share of signal lost per cell, from images (3, x, y, z): known, seen, expected."""
        known, seen, expected = along_axes(compared, self.means)
        # Against the faint signal of fluid, any small error would be a large share.
        floor = MIN_RELATIVE_SIGNAL * known * expected.sum() / max(known.sum(), 1)
        scale = np.where(known > MIN_KNOWN_SHARE, np.maximum(expected, floor), np.inf)
        return (expected - seen) / scale

    def dark_patches(self, losses: np.ndarray, n_threads: int) -> np.ndarray:
        """The mask (volume, x, y, z) of dark patches, given a shell's `losses` (volume, cells)."""
        dark = np.zeros((len(losses), *map(len, self.of_voxel)), bool)
        if len(losses) < MIN_VOLUMES or not losses.any():
            return dark
        usual = stacked(lambda x: np.median(losses[:, x], axis=0), range(dark.shape[1]), n_threads)
        sample = (losses[:, ::4] - usual[::4])[losses[:, ::4] != 0]
        min_peak = max(
            MIN_PEAK_LOSS, MIN_PEAK_LOSS_IN_SD * median_abs_deviation(sample, scale="normal")
        )
        echoes = ECHO_SHARE * ndimage.maximum_filter1d(losses.max(axis=0) - usual, 3, axis=0)

        def find(n: int) -> None:
            loss = np.maximum(losses[n] - usual, 0)
            # A tract that is predicted badly goes on in the next slices. A heartbeat does not.
            excess = loss - ndimage.minimum_filter1d(loss, 3, axis=0)
            peaks = (excess > min_peak) & (loss > echoes)
            for x in np.flatnonzero(peaks.any(axis=(1, 2))):
                patches = ndimage.binary_propagation(peaks[x], mask=excess[x] > MIN_EDGE_LOSS)
                dark[n, x] = patches[np.ix_(*self.of_voxel[1:])]

        each(find, range(len(losses)), n_threads)
        return dark
