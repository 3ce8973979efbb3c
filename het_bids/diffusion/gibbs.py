"""Gibbs ringing removal by local subvoxel shifts (Kellner et al. 2016).

Each line is resampled at several shifts, and each voxel takes the shift at which its neighbours
oscillate least. All the shifts of a slice are one matrix product, for the wanted voxels only.
"""

from functools import cache

import numba
import numpy as np
from scipy import fft

from het_bids.files.geometry import bounding_box
from het_bids.threads import each

# In voxels. The smallest come first, and win a tie.
SHIFTS = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5], np.float32) / 10
# Oscillation is summed over the steps between the 1st and the 4th neighbour on one side.
REACH = 4


def remove_ringing(volumes: np.ndarray, mask: np.ndarray, n_threads: int = 1) -> None:
    """Correct float32 `volumes` (n, slice, row, column) in place, in a box around each mask slice.

    Slices must be whole, as the scanner reconstructed them.
    """
    shape = mask.shape[1:]
    damping = np.ix_(*(1 + np.cos(2 * np.pi * fft.fftfreq(size)) for size in shape))
    share = (damping[1] + 1e-9) / (damping[0] + damping[1] + 2e-9)
    share = share[:, : shape[1] // 2 + 1].astype(np.float32)

    def correct(index: int) -> None:
        rows, columns = bounding_box(mask[index])
        row_shifter, column_shifter = _shifter(shape[0], rows), _shifter(shape[1], columns)
        sections = volumes[:, index]
        # The part of each slice that rings down its columns; the rest rings along its rows.
        vertical = fft.irfft2(fft.rfft2(sections) * share, shape)
        horizontal = (sections[:, rows] - vertical[:, rows]).transpose(0, 2, 1)
        down = _unrung(row_shifter, vertical[..., columns].copy())
        along = _unrung(column_shifter, horizontal.copy())
        sections[:, rows, columns] = down + along.transpose(0, 2, 1)

    each(correct, np.flatnonzero(mask.any(axis=(1, 2))), n_threads)


def _shifter(size: int, wanted: slice) -> np.ndarray:
    """The matrix from a line to its values at `wanted` and within reach, at each shift in turn."""
    positions = np.arange(wanted.start - REACH, wanted.stop + REACH)
    offsets = (positions[:, None] - np.arange(size)) % size
    return _shift_kernels(size).take(offsets, axis=1).reshape(-1, size)


@cache
def _shift_kernels(size: int) -> np.ndarray:
    phases = np.exp(2j * np.pi * np.outer(SHIFTS, fft.rfftfreq(size)))
    return fft.irfft(phases, size).astype(np.float32)


@numba.njit(nogil=True, cache=True)
def _unrung(shifter: np.ndarray, sections: np.ndarray) -> np.ndarray:
    """The rows that `shifter` wants of each section, without the ringing down its columns."""
    n_rows = len(shifter) // len(SHIFTS) - 2 * REACH
    best = np.empty((len(sections), n_rows, sections.shape[2]), np.float32)
    for number in range(len(sections)):
        _choose_smoothest(shifter @ sections[number], SHIFTS, best[number].reshape(-1))
    return best


@numba.njit(nogil=True, cache=True, fastmath=True)
def _choose_smoothest(stacked: np.ndarray, shifts: np.ndarray, best: np.ndarray) -> None:
    length, width, size = len(stacked) // len(shifts), stacked.shape[1], len(best)
    least = np.full(size, 1e30, np.float32)
    steps = np.empty((length - 1) * width, np.float32)
    for number in range(len(shifts)):
        # Flat views that start at different rows make each loop one long run of SIMD.
        lines = stacked[number * length : (number + 1) * length].reshape(-1)
        following = lines[width:]
        for i in range(len(steps)):
            steps[i] = abs(following[i] - lines[i])
        before2, before1 = steps[width:], steps[2 * width :]
        after1, after2, after3 = steps[5 * width :], steps[6 * width :], steps[7 * width :]
        way = -1 if shifts[number] > 0 else 1
        behind, here = lines[(REACH - way) * width :], lines[REACH * width :]
        ahead, beyond = lines[(REACH + way) * width :], lines[(REACH + 2 * way) * width :]
        fraction = abs(shifts[number])
        for i in range(size):
            swing = min(steps[i] + before2[i] + before1[i], after1[i] + after2[i] + after3[i])
            value = _between(behind[i], here[i], ahead[i], beyond[i], fraction)
            best[i] = value if swing < least[i] else best[i]
            least[i] = min(swing, least[i])


@numba.njit(nogil=True, cache=True, fastmath=True)
def _between(
    a: np.float32, b: np.float32, c: np.float32, d: np.float32, t: np.float32
) -> np.float32:
    """The cubic from `b` to `c`, held within their range so that it cannot ring.

    The published method interpolates linearly, which lowers the FA of thin tracts.
    """
    s = np.float32(1) - t
    bend = np.float32(0.5) * s * t * (s * (a - b - b + c) + t * (b - c - c + d))
    return min(max(b + t * (c - b) - bend, min(b, c)), max(b, c))
