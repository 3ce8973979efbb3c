"""Divides a brainstem at the notches above and below the belly of the pons."""

import numpy as np
from scipy import ndimage, special

MIDLINE_SD_MM = 2.0
PROFILE_STEP_MM = 0.25
NOTCH_LEVELS_MM = (4, 23)
# Of the belly's reach. Nearer the axis, the outline falls because the label ends.
UPPER_LEDGE_SHARE, LOWER_LEDGE_SHARE = 0.55, 0.3
# The belly curves in gently at its lower end, so the notch lies below the steepest level.
LOWER_NOTCH_DROP_MM = 1.5


def brainstem_shares(
    points_mm: np.ndarray, probabilities: np.ndarray, to_template: np.ndarray
) -> np.ndarray:
    """The share (3, n) of each 1 mm voxel that lies in the midbrain, the pons and the medulla.

    The two cuts are planes across the brainstem's own axis, through the two notches.
    """
    centred_mm = points_mm - np.average(points_mm, axis=0, weights=probabilities)
    axes = own_axes(points_mm, probabilities, to_template)
    across_mm, forward_mm, height_mm = axes @ centred_mm.T
    in_midline = probabilities * np.exp(-0.5 * (across_mm / MIDLINE_SD_MM) ** 2)
    levels_mm, front_mm = _front_outline(height_mm, forward_mm, in_midline)
    top_mm = _ledge(levels_mm, front_mm, UPPER_LEDGE_SHARE)
    bottom_mm = -_ledge(-levels_mm, front_mm, LOWER_LEDGE_SHARE) - LOWER_NOTCH_DROP_MM
    midbrain = np.clip(height_mm - top_mm + 0.5, 0, 1)
    medulla = np.clip(bottom_mm - height_mm + 0.5, 0, 1 - midbrain)
    return np.stack([midbrain, 1 - midbrain - medulla, medulla])


def own_axes(
    points_mm: np.ndarray, probabilities: np.ndarray, to_template: np.ndarray
) -> np.ndarray:
    """Unit world vectors (3, 3): across a brainstem, forward, and up along it.

    The affine `to_template` only tells which way is up and which is right.
    """
    left, _, right = np.linalg.svd(to_template[:3, :3])
    upright = left @ right
    centred_mm = points_mm - np.average(points_mm, axis=0, weights=probabilities)
    lean, rise = _axis(centred_mm @ upright[1:].T, probabilities)
    return np.array([[1, 0, 0], [0, rise, -lean], [0, lean, rise]]) @ upright


def _axis(sagittal_mm: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From the centre of the lower end to that of the upper, which a thin pons does not move."""
    up = np.array([0.3, 0.95])
    for _ in range(2):
        height_mm = sagittal_mm @ up
        ends = [weights * special.expit(side * height_mm - 16) for side in (1, -1)]
        upper, lower = (np.average(sagittal_mm, axis=0, weights=end + 1e-12) for end in ends)
        up = (upper - lower) / np.linalg.norm(upper - lower)
    return up


def _front_outline(
    height_mm: np.ndarray, forward_mm: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Levels along the axis, and how far forward the brainstem reaches at each."""
    bins = np.rint((height_mm - height_mm.min()) / PROFILE_STEP_MM).astype(int)
    mass, moment, square = (
        ndimage.gaussian_filter1d(
            np.bincount(bins, weights * forward_mm**power), 1 / PROFILE_STEP_MM
        )
        for power in range(3)
    )
    solid = mass > 0.15 * mass.max()
    centre = moment[solid] / mass[solid]
    # A uniform bar ends sqrt(3) standard deviations from its centre.
    half_depth = np.sqrt(3 * np.maximum(square[solid] / mass[solid] - centre**2, 0))
    return height_mm.min() + np.flatnonzero(solid) * PROFILE_STEP_MM, centre + half_depth


def _ledge(levels_mm: np.ndarray, front_mm: np.ndarray, least_share: float) -> float:
    """The positive level at which the outline falls most steeply from the belly.

    A weighted mean, where a maximum would jump between neighbouring levels from scan to scan.
    """
    fall = np.maximum(-np.gradient(front_mm, levels_mm), 0)
    in_reach = (levels_mm > NOTCH_LEVELS_MM[0]) & (levels_mm < NOTCH_LEVELS_MM[1])
    on_belly = special.expit(2 * (front_mm - least_share * front_mm.max()))
    return float(np.average(levels_mm, weights=fall**3 * in_reach * on_belly + 1e-12))
