"""The close-up: a network that sees one whole putamen, in a box. Training cuts it alike."""

from typing import TYPE_CHECKING

import numpy as np

from het_bids.anatomy.patchwork.pyramid import cut_patch, overlap

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# A large putamen spans 25 x 50 x 30 mm. The first axis points towards the midline.
BOX_VOXELS = (32, 56, 40)
MIN_CENTRE_DISTANCE_MM = 25
# Within the box, these are about the putamen's grey and white matter.
GREY_AND_WHITE_PERCENTILES = (35, 85)
# Even and odd, since a network that halves its image sees the two differently.
SHIFTS_VOXELS = (0, 1)


def with_close_ups(
    network: "InferenceSession", t1w: np.ndarray, putamen: np.ndarray, part: tuple[slice, ...]
) -> np.ndarray:
    """The mean of the close-ups and of `putamen`, the hierarchy's answer in `part` of `t1w`."""
    corner = [side.start for side in part]
    n_looks = np.full_like(putamen, len(SHIFTS_VOXELS))
    sums = n_looks * putamen
    for centre, inwards in zip(putamen_centres(putamen > 0.5), (1, -1), strict=False):
        for shift in SHIFTS_VOXELS:
            start = np.floor(centre - np.divide(BOX_VOXELS, 2)).astype(int) + shift
            box = standardised(cut_patch(t1w, start + corner, BOX_VOXELS)[::inwards])
            seen = network.run(None, {"box": box[None, None]})[0][0, ::inwards]
            in_part, in_box = overlap(start, putamen.shape, BOX_VOXELS)
            sums[in_part] += seen[in_box]
            n_looks[in_part] += 1
    return sums / n_looks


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
