"""Training examples from a lab's own scans and labels."""

import numpy as np
from scipy import ndimage

from het_bids.anatomy.agreement import dice
from het_bids.anatomy.patchwork.classes import CSF
from het_bids.anatomy.patchwork.predict import Patchwork
from het_bids.anatomy.patchwork.pyramid import normalised
from het_bids.anatomy.prepare import prepare
from het_bids.errors import InputError
from het_bids.files.geometry import Image
from het_bids.simulate.warp import warp_labels
from het_bids.training import augment

MIN_AGREEMENT_DICE = 0.3


class LabelledScan:
    """Draws examples from one scan. `network` labels whatever was not drawn."""

    def __init__(self, t1w: Image, drawn_classes: Image, network: Patchwork) -> None:
        self.head = prepare(t1w, network)
        drawn = drawn_classes.resampled(self.head.grid, order=0).data
        probabilities = network.predict(self.head.data)
        predicted, drawn_indices = probabilities.argmax(axis=0), np.unique(drawn[drawn > 0])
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

    def __call__(self, rng: np.random.Generator) -> augment.Example:
        positions = self.views.draw(rng)
        classes, _ = warp_labels(self.classes, positions, np.zeros(256, np.float32))
        t1w = augment.shaded(ndimage.map_coordinates(self.head.data, positions, order=1), rng)
        is_blank = t1w < 1e-3
        t1w = augment.rescanned(t1w, augment.random_voxel_mm(rng), rng.uniform(0, 0.02), rng)
        t1w[is_blank] = 0
        return augment.Example(normalised(t1w, classes > CSF), classes)
