"""From a T1w to class probabilities, stripping the skull first for weights that never saw one."""

import numpy as np
from scipy import ndimage

from het_bids.anatomy.outline import clean
from het_bids.anatomy.patchwork.classes import BACKGROUND, BRAIN, CSF
from het_bids.anatomy.patchwork.predict import Patchwork
from het_bids.anatomy.patchwork.segmenter import Segmenter
from het_bids.anatomy.prepare import prepare
from het_bids.anatomy.quality import is_skull_stripped
from het_bids.files.geometry import Image

STRIP_MARGIN_MM = 2


class Predictor:
    def __init__(self, segmenter: Segmenter, n_threads: int = 1) -> None:
        self.network = Patchwork(segmenter, n_threads)
        self.stripper = segmenter.stripper and Patchwork(segmenter.stripper, n_threads)

    def __call__(self, t1w: Image) -> tuple[Image, np.ndarray]:
        """The prepared head, and its probabilities (classes, x, y, z) before cleaning."""
        first = self.stripper or self.network
        head = prepare(t1w, first)
        probabilities = first.predict(head.data)
        if first is self.network:
            return head, probabilities
        if is_skull_stripped(head, probabilities):
            return head, self.network.predict(head.data)

        clean(probabilities)
        outside = probabilities[BACKGROUND].copy()
        is_brain = probabilities[BRAIN].sum(axis=0) > 0.5
        kept = ndimage.binary_dilation(is_brain, iterations=STRIP_MARGIN_MM) & (outside < 0.5)
        probabilities = self.network.predict(head.data * kept)
        # The cavity stays the stripper's, and what was blanked within it is fluid.
        probabilities[CSF] += probabilities[BACKGROUND]
        probabilities *= 1 - outside
        probabilities[BACKGROUND] = outside
        return head, probabilities
