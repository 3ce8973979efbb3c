"""Reads other people's label images as the network's classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from het_bids.anatomy.patchwork.classes import CLASS_INDEX, classes_of
from het_bids.errors import ExitCode, InputError

NEUROMORPHOMETRICS = {
    "Cerebral-Cortex": tuple(range(100, 208)),
    "Cerebral-White-Matter": (44, 45),
    "Lateral-Ventricle": (49, 50, 51, 52),
    "Cerebellum-White-Matter": (40, 41),
    "Cerebellum-Cortex": (38, 39, 71, 72, 73),
    "Thalamus": (59, 60),
    "Caudate": (36, 37),
    "Putamen": (57, 58),
    "Pallidum": (55, 56),
    "Hippocampus": (47, 48),
    "Amygdala": (31, 32),
    "Accumbens-area": (23, 30),
    "VentralDC": (61, 62),
    "3rd-Ventricle": (4,),
    "4th-Ventricle": (11,),
    "Brain-Stem": (35,),
}


@dataclass(frozen=True)
class Numbering:
    """Label values by structure. With none given: FreeSurfer's, or a bare mask of the putamen."""

    structures: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def classes(self, labels: np.ndarray) -> np.ndarray:
        """Class indices, with 0 wherever nothing was drawn."""
        labels = np.maximum(labels, 0)
        structures = self.structures or ({"Putamen": (1, 2)} if labels.max() <= 2 else {})
        if not structures:
            classes = classes_of(labels)
            # FreeSurfer's CSF is a few cisterns, and ours is all the rest of the cavity.
            return classes * (classes != CLASS_INDEX["CSF"])
        classes = np.zeros(labels.shape, np.uint8)
        for name, values in structures.items():
            classes[np.isin(labels, values)] = _class_named(name)
        return classes


def _class_named(name: str) -> int:
    known = {key.lower().replace("-", ""): index for key, index in CLASS_INDEX.items() if index}
    if (key := name.lower().replace("-", "").replace("_", "")) not in known:
        raise InputError(
            f"'{name}' is no structure of the segmenter. Use: {', '.join(list(CLASS_INDEX)[1:])}.",
            ExitCode.USAGE,
        )
    return known[key]
