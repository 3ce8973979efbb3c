"""Measures of a segmentation's quality, and the reasons to distrust it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from het_bids.anatomy.patchwork.classes import BACKGROUND, BRAIN, CLASS_INDEX, CORTEX, WHITE_MATTER
from het_bids.files.geometry import Image
from het_bids.regions.table import BRAINSTEM_PARTS, LEFT_CORTEX, PAIRED

# Wide enough for the severest MSA: a flag must mean a failed scan, never a sick patient.
PLAUSIBLE = {
    # Across thicker slices a healthy putamen measures as small as a diseased one.
    "SliceThicknessMm": (0, 4, "slice thickness in mm"),
    "HeadSizeMl": (850, 2400, "head size in mL"),
    "BrainShareOfHead": (0.5, 0.95, "brain volume over head size"),
    "CortexShareOfHead": (0.18, 0.47, "cortical volume over head size"),
    "CavityOverAffineHeadSize": (0.75, 1.25, "intracranial volume over the affine head size"),
    "TemplateCorrelation": (0.88, 1, "correlation with the template"),
    "ContrastToNoise": (1, np.inf, "grey-white contrast over noise"),
    "Confidence": (0.7, 1, "the network's mean confidence"),
    "CutSurfaceMm2": (0, 1200, "area in mm2 where the field of view cuts the brain"),
    "PutamenMl": (1.5, 16, "putamen volume in mL"),
    "PutamenAsymmetry": (0, 0.9, "left-right difference of the putamen over its mean"),
    "BrainstemMl": (6, 38, "brainstem volume in mL"),
    "PonsShareOfBrainstem": (0.25, 0.8, "the pons's share of the brainstem"),
    "MedullaShareCutOff": (0, 0.5, "the share of the medulla that is missing from the scan"),
    "CerebellumMl": (40, 220, "cerebellar volume in mL"),
}
_SPARSE = np.s_[..., ::2, ::2, ::2]


@dataclass(frozen=True)
class Quality:
    measures: dict[str, float]
    flags: list[str]


def is_skull_stripped(head: Image, probabilities: np.ndarray) -> bool:
    """True if the shell where the skull and scalp would be is mostly blank."""
    brain = probabilities[_SPARSE][BRAIN].sum(axis=0) > 0.5
    distance_mm = ndimage.distance_transform_edt(~brain, sampling=2)
    shell = head.data[_SPARSE][(distance_mm > 8) & (distance_mm < 14)]
    return not shell.size or bool(np.mean(shell > 0.02) < 0.35)


def assess(
    head: Image,
    probabilities: np.ndarray,
    volumes_mm3: dict[int, float],
    cut_off_medulla_mm3: float,
    intracranial_mm3: float | None,
    affine_head_size_mm3: float,
    template_correlation: float,
    slice_thickness_mm: float,
) -> Quality:
    def millilitres(*labels: int) -> float:
        return sum(volumes_mm3[label] for label in labels) / 1000 + 1e-9

    head_ml = (intracranial_mm3 or affine_head_size_mm3) / 1000
    fluid = [label for name in CLASS_INDEX if "Ventricle" in name for label in PAIRED.get(name, ())]
    left_ml, right_ml = map(millilitres, PAIRED["Putamen"])
    _, pons_ml, medulla_ml = brainstem_ml = [millilitres(label) for label in BRAINSTEM_PARTS]
    sparse, t1w = probabilities[_SPARSE], head.data[_SPARSE]
    white, grey = (t1w[sparse[index] > 0.5] for index in (WHITE_MATTER, CORTEX))
    measures = {
        "SliceThicknessMm": slice_thickness_mm,
        "HeadSizeMl": head_ml,
        "BrainShareOfHead": (millilitres(*volumes_mm3) - millilitres(*fluid)) / head_ml,
        "TemplateCorrelation": template_correlation,
        "ContrastToNoise": (white.mean() - grey.mean()) / np.sqrt((white.var() + grey.var()) / 2),
        "Confidence": sparse.max(axis=0)[sparse[BACKGROUND] < 0.5].mean(),
        "CutSurfaceMm2": _cut_surface_mm2(probabilities),
        "PutamenMl": left_ml + right_ml,
        "PutamenAsymmetry": 2 * abs(left_ml - right_ml) / (left_ml + right_ml),
        "BrainstemMl": sum(brainstem_ml),
        "PonsShareOfBrainstem": pons_ml / sum(brainstem_ml),
        "MedullaShareCutOff": cut_off_medulla_mm3 / 1000 / medulla_ml,
        "CerebellumMl": millilitres(
            *PAIRED["Cerebellum-Cortex"], *PAIRED["Cerebellum-White-Matter"]
        ),
    }
    if intracranial_mm3:
        measures["CavityOverAffineHeadSize"] = intracranial_mm3 / affine_head_size_mm3
    measures = {name: round(float(np.nan_to_num(value)), 3) for name, value in measures.items()}
    return Quality(measures, _flags(measures))


def imported_flags(volumes_mm3: dict[int, float], intracranial_mm3: float) -> list[str]:
    """A tool's estimate of head size can go astray unnoticed, and distort every ratio."""
    measures = {"HeadSizeMl": intracranial_mm3 / 1000}
    if cortex_mm3 := sum(volume for label, volume in volumes_mm3.items() if label > LEFT_CORTEX):
        measures["CortexShareOfHead"] = round(cortex_mm3 / intracranial_mm3, 3)
    return _flags(measures)


def _flags(measures: dict[str, float]) -> list[str]:
    return [
        f"{meaning} is {measures[name]:g}, outside {low:g} to {high:g}"
        for name, (low, high, meaning) in PLAUSIBLE.items()
        if name in measures and not low <= measures[name] <= high
    ]


def _cut_surface_mm2(probabilities: np.ndarray) -> float:
    faces = (np.take(probabilities[BRAIN], [0, -1], axis) for axis in (1, 2, 3))
    return float(sum(face.sum() for face in faces))
