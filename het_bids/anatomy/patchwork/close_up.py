"""The box in which one network sees a whole putamen, cut alike for training and prediction."""

import numpy as np

# A large putamen spans 25 x 50 x 30 mm. The first axis points towards the midline.
BOX_VOXELS = (32, 56, 40)
MIN_CENTRE_DISTANCE_MM = 25
# Within the box, these are about the putamen's grey and white matter.
GREY_AND_WHITE_PERCENTILES = (35, 85)


def putamen_centres(putamen: np.ndarray) -> list[np.ndarray]:
    """The voxels in the middle of the left and the right one. Empty unless the mask has both."""
    voxels = np.argwhere(putamen)
    if not len(voxels):
        return []
    is_left = voxels[:, 0] < np.percentile(voxels[:, 0], (1, 99)).mean()
    if not is_left.any():
        return []
    left, right = voxels[is_left].mean(axis=0), voxels[~is_left].mean(axis=0)
    return [left, right] if right[0] - left[0] >= MIN_CENTRE_DISTANCE_MM else []


def standardised(box: np.ndarray) -> np.ndarray:
    """The same contrast in every box, since the putamen's fades with age."""
    grey, white = np.percentile(box[::2, ::2, ::2], GREY_AND_WHITE_PERCENTILES).tolist()
    return np.clip((box - grey) / max(white - grey, 1e-6) - 0.5, -4, 3)
