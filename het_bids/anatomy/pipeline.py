"""The anatomical stage: a T1w in, labels and volumes out."""

from dataclasses import dataclass

import numpy as np
from nibabel import affines

from het_bids.anatomy.medulla import cut_off_medulla_mm3
from het_bids.anatomy.naming import label_shares
from het_bids.anatomy.outline import LabelCanvas, clean
from het_bids.anatomy.patchwork.classes import BACKGROUND, BRAINSTEM, CLASSES, CSF
from het_bids.anatomy.patchwork.segmenter import Segmenter
from het_bids.anatomy.prediction import Predictor
from het_bids.anatomy.quality import Quality, assess, is_skull_stripped
from het_bids.anatomy.registration import CLASS_SHADES, Registration, register_to_template
from het_bids.files.geometry import Grid, Image, bounding_box
from het_bids.regions.table import APARCASEG_NAMES, MEDULLA

# Intracranial volume times the affine's determinant, averaged over the training label maps.
TEMPLATE_CAVITY_MM3 = 2_180_000


@dataclass(frozen=True)
class Anatomy:
    """`labels` lie on the T1w's own grid. `intracranial_mm3` is None without a skull."""

    labels: Image
    volumes_mm3: dict[int, float]
    intracranial_mm3: float | None
    affine_head_size_mm3: float
    quality: Quality


def segment_t1w(t1w: Image, segmenter: Segmenter | None = None, n_threads: int = 1) -> Anatomy:
    """Segment a whole head or a skull-stripped brain, by default with the shipped weights."""
    head, probabilities = Predictor(segmenter or Segmenter.open(), n_threads)(t1w)
    clean(probabilities)
    shaded = head.with_data(np.tensordot(CLASS_SHADES, probabilities, 1))
    registration = register_to_template(shaded)
    labels, volumes_mm3 = _labelled(probabilities, head.grid, t1w.reoriented().grid, registration)
    cut_off_mm3 = cut_off_medulla_mm3(head, probabilities[BRAINSTEM], registration.to_template)
    volumes_mm3[MEDULLA] += cut_off_mm3

    cavity_mm3 = head.grid.voxel_volume_mm3 * float(
        (1 - probabilities[BACKGROUND]).sum(dtype=float)
    )
    head_size_mm3 = TEMPLATE_CAVITY_MM3 / float(np.linalg.det(registration.to_template))
    intracranial_mm3 = None if is_skull_stripped(head, probabilities) else cavity_mm3
    quality = assess(
        head,
        probabilities,
        volumes_mm3,
        cut_off_mm3,
        intracranial_mm3,
        head_size_mm3,
        registration.correlation,
        t1w.grid.voxel_sizes_mm.max(),
    )
    labels = Image(labels.reoriented(t1w.affine).data, t1w.affine)
    return Anatomy(labels, volumes_mm3, intracranial_mm3, head_size_mm3, quality)


def _labelled(
    probabilities: np.ndarray, grid: Grid, scan_grid: Grid, registration: Registration
) -> tuple[Image, dict[int, float]]:
    """Labels on the scan's grid, and each label's volume as a sum of probabilities."""
    canvas = LabelCanvas(grid, scan_grid)
    whole = tuple(slice(0, size) for size in grid.shape)
    canvas.paint(probabilities[BACKGROUND], np.zeros(grid.shape, np.int16), whole)
    totals = np.zeros(max(APARCASEG_NAMES) + 1)
    for index in range(CSF, len(CLASSES)):
        if not probabilities[index].any():
            continue
        box = bounding_box(probabilities[index] > 0, 1)
        probability = Image(probabilities[index], grid.affine).cropped(box)
        present = probability.data > 0
        points_mm = affines.apply_affine(probability.affine, np.argwhere(present))
        labels, shares = label_shares(index, points_mm, probability.data[present], registration)
        weights = shares * probability.data[present]
        totals += np.bincount(labels.ravel(), weights.ravel(), len(totals))
        winners = np.zeros(present.shape, np.int16)
        winners[present] = np.take_along_axis(labels, shares.argmax(axis=0)[None], 0)[0]
        canvas.paint(probability.data, winners, box)
    volumes_mm3 = {label: float(totals[label] * grid.voxel_volume_mm3) for label in APARCASEG_NAMES}
    return Image(canvas.labels, scan_grid.affine), volumes_mm3
