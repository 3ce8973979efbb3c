"""Draws nested training patches, most of them on the structures that matter."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from het_bids.anatomy.patchwork.classes import CLASSES
from het_bids.anatomy.patchwork.pyramid import PATCH_VOXELS, coarsened, cut_patch
from het_bids.training.augment import Example

ON_LABEL_SHARE = 0.8
_ATTENTION = {
    "Background": 0,
    "Putamen": 14,
    "Pallidum": 2,
    "Brain-Stem": 4,
    "Cerebellum-White-Matter": 2.5,
    "Cerebellum-Cortex": 2.5,
    "Cerebral-Cortex": 2.5,
    "CSF": 1.5,
}
CLASS_ATTENTION = np.array([_ATTENTION.get(name, 0.4) for name in CLASSES])
FOCUS_ATTENTION = 60


def most_attended(classes: Iterable[int]) -> int:
    return max(sorted(classes), key=lambda index: CLASS_ATTENTION[index])


class Pyramid:
    """An example at the resolution of each level. Most of its patches lie on the class `focus`."""

    def __init__(
        self,
        example: Example,
        voxel_sizes_mm: tuple[int, ...],
        focus: int | None,
        rng: np.random.Generator,
    ):
        self.attention = np.where(
            np.arange(len(CLASSES)) == focus, FOCUS_ATTENTION, CLASS_ATTENTION
        )
        self.t1w = {size: coarsened(example.t1w, size) for size in voxel_sizes_mm}
        # An even block has no middle voxel; always taking the same neighbour would shift labels.
        self.classes = {
            size: example.classes[np.ix_(*(_middles(n, size, rng) for n in example.classes.shape))]
            for size in voxel_sizes_mm
        }


def _middles(n_voxels: int, size: int, rng: np.random.Generator) -> np.ndarray:
    starts = np.arange(0, n_voxels, size)
    return np.minimum(starts + (size - rng.integers(2, size=len(starts))) // 2, n_voxels - 1)


@dataclass(frozen=True)
class Patch:
    pyramid: Pyramid
    voxel_mm: int
    corner_mm: np.ndarray
    t1w: np.ndarray
    classes: np.ndarray


def draw_root(pyramid: Pyramid, voxel_mm: int, rng: np.random.Generator) -> Patch:
    centre = _draw_voxel(pyramid.classes[voxel_mm], pyramid.attention, rng)
    start = centre + rng.integers(-10, 11, 3) - PATCH_VOXELS // 2
    # The first pass over a new scan knows its brightness only roughly.
    return _cut(pyramid, voxel_mm, start, rng, gain_sd=0.2)


def draw_child(parent: Patch, voxel_mm: int, rng: np.random.Generator) -> Patch:
    centre = _draw_voxel(parent.classes, parent.pyramid.attention, rng)
    centre_mm = (centre + 0.5) * parent.voxel_mm
    inside_mm = centre_mm + (rng.uniform(-9, 9, 3) - PATCH_VOXELS / 2) * voxel_mm
    inside_mm = np.clip(inside_mm, 0, PATCH_VOXELS * (parent.voxel_mm - voxel_mm))
    start = np.rint((parent.corner_mm + inside_mm) / voxel_mm).astype(int)
    return _cut(parent.pyramid, voxel_mm, start, rng, gain_sd=0.06)


def _draw_voxel(classes: np.ndarray, attention: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    flat = classes.ravel()
    attention = attention * (np.bincount(flat, minlength=len(CLASSES)) > 0)
    if attention.any() and rng.random() < ON_LABEL_SHARE:
        chosen = rng.choice(len(CLASSES), p=attention / attention.sum())
        index = rng.choice(np.flatnonzero(flat == chosen))
    else:
        index = rng.integers(flat.size)
    return np.array(np.unravel_index(index, classes.shape))


def _cut(
    pyramid: Pyramid, voxel_mm: int, start: np.ndarray, rng: np.random.Generator, gain_sd: float
) -> Patch:
    gain, gamma = np.exp(rng.normal(0, [gain_sd, 0.1])).tolist()
    t1w = gain * cut_patch(pyramid.t1w[voxel_mm], start) ** gamma
    classes = cut_patch(pyramid.classes[voxel_mm], start)
    return Patch(pyramid, voxel_mm, start * voxel_mm, t1w, classes)
