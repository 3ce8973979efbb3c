"""Training examples from a lab's own scans and labels."""

import numpy as np

from het_bids.anatomy.agreement import dice
from het_bids.anatomy.patchwork.classes import CSF
from het_bids.anatomy.patchwork.pyramid import normalised
from het_bids.anatomy.prediction import Predictor
from het_bids.anatomy.quality import is_skull_stripped
from het_bids.errors import InputError
from het_bids.files.geometry import Image
from het_bids.registration.sampling import cubic, within
from het_bids.simulate.warp import warp_labels
from het_bids.training import augment
from het_bids.training.ageing import LARGE_VENTRICLES, age

MIN_AGREEMENT_DICE = 0.3
# Most views stay like the lab's own scans. The three are drawn apart, or the network would learn
# that a sharp scan has no atrophy.
ATROPHY_SHARE = 0.35
AGED_SHARE = 0.3
DEGRADED_SHARE = 0.2
MAX_NOISE_SD = 0.025


class LabelledScan:
    """Draws examples from one scan. `predictor` labels whatever was not drawn."""

    def __init__(self, t1w: Image, drawn_classes: Image, predictor: Predictor) -> None:
        self.head, probabilities = predictor(t1w)
        self.is_stripped = is_skull_stripped(self.head, probabilities)
        drawn = drawn_classes.resampled(self.head.grid, order=0).data
        predicted, drawn_indices = probabilities.argmax(axis=0), np.unique(drawn[drawn > 0])
        self.drawn_classes: list[int] = drawn_indices.tolist()
        agreement = [dice(drawn == index, predicted == index) for index in drawn_indices]
        if not agreement or np.median(agreement) < MIN_AGREEMENT_DICE:
            raise InputError(
                "these labels do not lie on the structures that their numbers stand for. Check "
                "that they are of this scan, and explain them with --numbering or --structure."
            )
        # Where the network sees a drawn structure and the labels do not, its second guess holds.
        probabilities[drawn_indices] = 0
        self.classes = np.where(drawn > 0, drawn, probabilities.argmax(axis=0)).astype(np.uint8)
        self.views = augment.Views(self.head.with_data(self.classes))
        self.close_up_views = augment.CloseUpViews(self.head.with_data(self.classes))

    def __call__(self, rng: np.random.Generator) -> augment.Example:
        return _seen(self.head.data, self.classes, self.views, rng)

    def close_up(self, rng: np.random.Generator) -> augment.Example:
        views = self.close_up_views
        seen = _seen(self.head.data[views.box], self.classes[views.box], views, rng)
        noise = rng.normal(0, rng.uniform(0, MAX_NOISE_SD) * rng.integers(2), seen.t1w.shape)
        return augment.Example(np.abs(seen.t1w + noise, dtype=np.float32), seen.classes)


def _seen(
    source_t1w: np.ndarray,
    source_classes: np.ndarray,
    views: augment.Views | augment.CloseUpViews,
    rng: np.random.Generator,
) -> augment.Example:
    has_atrophy, is_aged = rng.random(2) < (ATROPHY_SHARE, AGED_SHARE)
    changes = [*augment.VOLUME_CHANGES] if has_atrophy else []
    positions = views.draw(rng, [*changes, LARGE_VENTRICLES] if is_aged else changes)
    classes, _ = warp_labels(source_classes, positions, np.zeros(256, np.float32))
    voxels = positions.reshape(3, -1)
    t1w = cubic(source_t1w, voxels) * within(voxels, source_classes.shape)
    t1w = t1w.reshape(classes.shape)
    is_blank = t1w < 1e-3
    if is_aged:
        age(t1w, classes, rng)
    t1w = augment.shaded(t1w, rng)
    if rng.random() < DEGRADED_SHARE:
        t1w = augment.rescanned(t1w, augment.random_voxel_mm(rng), rng.uniform(0, 0.02), rng)
    t1w[is_blank] = 0
    return augment.Example(normalised(t1w, classes > CSF), classes)
