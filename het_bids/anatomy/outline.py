"""Cleans the network's probabilities, and carries them to the scan's own grid."""

import numpy as np
from scipy import ndimage

from het_bids.anatomy.patchwork.classes import BACKGROUND, BRAIN, CLASS_INDEX, CLASSES, CORTEX, CSF
from het_bids.files.geometry import Grid, bounding_box, largest_part
from het_bids.files.separable import interpolate

# Summed over a whole head, the faint probability that a softmax gives everywhere is millilitres.
NEGLIGIBLE_PROBABILITY = 0.08
ISLAND_SHARE = 0.1
MIN_CAVITY_WIDTH_MM = 9
_SCATTERED = (BACKGROUND, CSF, CORTEX, CLASS_INDEX["Lateral-Ventricle"])


def clean(probabilities: np.ndarray) -> None:
    """Drop faint probabilities, leaks out of the brain or cavity, and stray islands. In place."""
    probabilities *= probabilities > NEGLIGIBLE_PROBABILITY
    # Dura and marrow can pass for cortex, but only as sheets that are thin and barely attached.
    is_brain = probabilities[BRAIN].sum(axis=0) > 0.5
    core = largest_part(ndimage.minimum_filter(is_brain, 3))
    brain = ndimage.maximum_filter(core, 7)
    probabilities[BRAIN] *= brain
    inside = ndimage.minimum_filter(probabilities[BACKGROUND] < 0.5, MIN_CAVITY_WIDTH_MM)
    cavity = ndimage.maximum_filter(largest_part(inside), MIN_CAVITY_WIDTH_MM) | (brain & is_brain)
    probabilities[CSF:] *= ndimage.maximum_filter(cavity, 3)
    for index in range(len(CLASSES)):
        present = probabilities[index] > 0
        if index not in _SCATTERED and present.any():
            box = bounding_box(present)
            parts, _ = ndimage.label(present[box])
            sizes = np.bincount(parts[present[box]], probabilities[index][box][present[box]])
            probabilities[index][box] *= (sizes >= ISLAND_SHARE * sizes.max())[parts]
    emptied = ~probabilities.any(axis=0)
    probabilities[BACKGROUND][emptied & ~cavity] = probabilities[CSF][emptied & cavity] = 1
    probabilities /= probabilities.sum(axis=0)


class LabelCanvas:
    """Keeps, for each voxel of `target`, the label of the likeliest class painted so far."""

    def __init__(self, source: Grid, target: Grid) -> None:
        self.positions = target.positions_in(source)
        self.labels = np.zeros(target.shape, np.int16)
        self.best = np.zeros(target.shape, np.float32)

    def paint(self, probability: np.ndarray, labels: np.ndarray, box: tuple[slice, ...]) -> None:
        """Offer one class, given within `box` of the source grid."""
        covered = tuple(
            slice(*np.searchsorted(at, [side.start - 0.5, side.stop - 0.5]))
            for at, side in zip(self.positions, box, strict=True)
        )
        at = [p[c] - side.start for p, c, side in zip(self.positions, covered, box, strict=True)]
        if not all(map(len, at)):
            return
        offered = interpolate(probability, at)
        # Between voxels, the nearest one may hold none of this class, and so no label.
        spread = np.where(labels > 0, labels, ndimage.maximum_filter(labels, 3))
        nearest = spread[np.ix_(*(np.floor(p + 0.5).astype(int) for p in at))]
        wins = offered > self.best[covered]
        self.best[covered][wins], self.labels[covered][wins] = offered[wins], nearest[wins]
