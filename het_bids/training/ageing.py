"""Makes a scan look older, since labels are often drawn on the young and used on the old."""

import numpy as np
from scipy import ndimage

from het_bids.anatomy.patchwork.classes import BRAIN, CLASS_INDEX, CLASSES, PUTAMEN, WHITE_MATTER
from het_bids.files.geometry import bounding_box
from het_bids.training.texture import add_texture

LARGE_VENTRICLES = (("Lateral-Ventricle", "plexus"), 1.0, (1.5, 3.3))
PALLIDUM = CLASS_INDEX["Pallidum"]
# A sharp change of brightness would give the drawn outline away.
EDGE_SD_MM = 1.5


def age(t1w: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> None:
    """Fade the putamen, darken the pallidum, and add mottle and lacunes. In place."""
    box = bounding_box(np.isin(classes, (PUTAMEN, PALLIDUM)), 8)
    near = classes[box]
    contrast = np.median(t1w[box][near == WHITE_MATTER]) - np.median(t1w[box][near == PUTAMEN])
    shifts = np.zeros(len(CLASSES), np.float32)
    shifts[[PUTAMEN, PALLIDUM]] = contrast * rng.uniform([0, -0.4], [0.5, 0.1])
    t1w[box] += ndimage.gaussian_filter(shifts[near], EDGE_SD_MM)

    strengths = np.zeros((len(CLASSES), 3), np.float32)
    strengths[BRAIN] = contrast * rng.random(3) * [0.12, 0.2, -4]
    add_texture(t1w, classes, strengths, rng)
