"""Brings labels to coarser voxels by letting 27 points in each voxel vote."""

import numba
import numpy as np


def majority(labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The label that fills most of each voxel, whose centres (3, x, y, z) index `labels`."""
    edges = np.array(np.gradient(centres, axis=(1, 2, 3))).reshape(3, 3, -1)
    return _vote(labels, centres.reshape(3, -1), edges).reshape(centres.shape[1:])


@numba.njit(nogil=True, cache=True, fastmath=True)
def _vote(labels: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    winners = np.zeros(centres.shape[1], labels.dtype)
    votes, at = np.empty(27, labels.dtype), np.empty(3, np.int64)
    for n in range(len(winners)):
        for sample in range(27):
            a, b, c = (sample // 9 - 1) / 3, (sample // 3 % 3 - 1) / 3, (sample % 3 - 1) / 3
            for axis in range(3):
                offset = a * edges[0, axis, n] + b * edges[1, axis, n] + c * edges[2, axis, n]
                at[axis] = min(max(int(centres[axis, n] + offset + 0.5), 0), labels.shape[axis] - 1)
            votes[sample] = labels[at[0], at[1], at[2]]
        most = 0
        for turn in range(27):
            candidate, count = votes[(turn + 13) % 27], 0  # the centre wins a tie
            for vote in votes:
                count += vote == candidate
            if count > most:
                winners[n], most = candidate, count
            if most > 13:
                break
    return winners
