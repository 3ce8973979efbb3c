"""Turns a whole-head label map into tissues: the classes, split wherever brightness differs.

A network that never saw a claustrum draws it into the putamen, and one that never saw the
thalamus fade into white matter draws it too small. So these are added, by distance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from het_bids.anatomy.patchwork.classes import CLASS_INDEX, CLASSES, classes_of
from het_bids.errors import InputError
from het_bids.files.geometry import Image, bounding_box, largest_part


@dataclass(frozen=True)
class Tissue:
    """`shade` runs from -1 (CSF) through 0 (cortex) to 1 (white matter); -2 is black."""

    target: str
    shade: tuple[float, float]
    grain: float = 0.1
    mottle: float = 0.1


# The first tissues are the classes themselves, in their order. `grain` and `mottle` are the
# largest SD of the texture at 1 mm and at 4-10 mm, in shades.
TISSUES = {
    "Background": Tissue("Background", (-2, -2), 0, 0),
    "CSF": Tissue("CSF", (-1.1, -0.65), 0.2, 0.25),
    "Cerebral-Cortex": Tissue("Cerebral-Cortex", (0, 0), 0.1, 0.18),
    "Cerebral-White-Matter": Tissue("Cerebral-White-Matter", (1, 1), 0.06, 0.12),
    "Lateral-Ventricle": Tissue("Lateral-Ventricle", (-1.05, -0.95), 0.05, 0.05),
    "Cerebellum-White-Matter": Tissue("Cerebellum-White-Matter", (0.7, 1.05), 0.08, 0.14),
    "Cerebellum-Cortex": Tissue("Cerebellum-Cortex", (-0.15, 0.25), 0.4, 0.15),
    "Thalamus": Tissue("Thalamus", (0.25, 0.65), 0.08, 0.15),
    "Caudate": Tissue("Caudate", (0, 0.4)),
    "Putamen": Tissue("Putamen", (0.15, 0.65), 0.1, 0.14),
    "Pallidum": Tissue("Pallidum", (0.55, 1.05), 0.12, 0.14),
    "Hippocampus": Tissue("Hippocampus", (-0.1, 0.2), 0.2, 0.15),
    "Amygdala": Tissue("Amygdala", (-0.05, 0.25)),
    "Accumbens-area": Tissue("Accumbens-area", (0, 0.35)),
    "VentralDC": Tissue("VentralDC", (0.6, 1), 0.1, 0.22),
    "3rd-Ventricle": Tissue("3rd-Ventricle", (-1.05, -0.8)),
    "4th-Ventricle": Tissue("4th-Ventricle", (-1.05, -0.85)),
    "Brain-Stem": Tissue("Brain-Stem", (0.5, 1), 0.1, 0.18),
    "pons": Tissue("Brain-Stem", (0.65, 1.05), 0.12, 0.15),
    "claustrum": Tissue("Cerebral-White-Matter", (0.2, 0.85), 0.15, 0.2),
    "inner claustrum": Tissue("Cerebral-White-Matter", (0.25, 0.95), 0.15, 0.2),
    "capsule": Tissue("Cerebral-White-Matter", (0.6, 1)),
    "basal forebrain": Tissue("Cerebral-White-Matter", (0, 1), 0.12, 0.2),
    "commissure": Tissue("Cerebral-White-Matter", (0.6, 1.15), 0.1, 0.25),
    "lesion": Tissue("Cerebral-White-Matter", (-0.2, 0.9), 0.1, 0.2),
    "thalamus rim": Tissue("Thalamus", (0.65, 0.95)),
    "thalamus shell": Tissue("Thalamus", (0.5, 0.8)),
    "pallidum rim": Tissue("Pallidum", (0.55, 0.95), 0.12, 0.14),
    "plexus": Tissue("Lateral-Ventricle", (-0.8, 0.1), 0.3, 0.3),
    "near CSF": Tissue("CSF", (-1.1, -0.65), 0.2, 0.25),
    "far CSF": Tissue("CSF", (-1.2, -0.75), 0.2, 0.25),
    "dura": Tissue("CSF", (-1.3, 0), 0.2, 0.45),
    "sinus": Tissue("CSF", (-1.3, 0.5), 0.1, 0.3),
    "spinal CSF": Tissue("Background", (-1.2, -0.75), 0.2, 0.25),
    "cord": Tissue("Background", (0.4, 1)),
    "vessel": Tissue("Background", (-1.5, 2), 0.2, 0.3),
    "eye": Tissue("Background", (-1.2, -0.6)),
    "soft tissue": Tissue("Background", (-0.5, 1.5), 0.4, 1.3),
    "fat": Tissue("Background", (0, 3.5), 0.4, 0.7),
    "mucosa": Tissue("Background", (-1, 0.8), 0.3, 0.5),
    "skin": Tissue("Background", (-0.8, 1.5), 0.3, 0.4),
    "bone": Tissue("Background", (-1.9, -1), 0.15, 0.25),
    "marrow": Tissue("Background", (-1.3, 2.2), 0.4, 0.8),
}
TISSUE = {name: index for index, name in enumerate(TISSUES)}
CLASS_OF_TISSUE = np.array([CLASS_INDEX[tissue.target] for tissue in TISSUES.values()], np.uint8)

_NUMBERED = {
    "lesion": (25, 57),
    "plexus": (136, 137, 163, 164),
    "vessel": (502, 514),
    "eye": (506,),
    "soft tissue": (507,),
    "mucosa": (508, 509, 530),
    "skin": (511,),
    "cord": (512,),
    "bone": (515,),
    "marrow": (516,),
}
_SMOOTHED = ("Thalamus", "Caudate", "Pallidum", "Putamen")
PONS_HALF_HEIGHT_MM = 12
PUTAMEN_TO_CORTEX_MM = 3.4


def tissues_of(label_map: Image) -> Image:
    """Tissue indices (uint8) of a 1 mm label map that has CSF and the tissues of the head."""
    has_tissues = np.isin([12, 16, 8, 24, 507], label_map.data).all()
    if not has_tissues or not np.allclose(label_map.grid.voxel_sizes_mm, 1, atol=0.05):
        raise InputError(
            "this is no 1 mm whole-head label map in SynthSeg's numbering. For a scan with its "
            "labels, use --scans."
        )
    label_map = label_map.reoriented()
    label_map = label_map.cropped(bounding_box(label_map.data > 0, 2))
    labels, tissues = label_map.data, classes_of(label_map.data)
    for name, numbers in _NUMBERED.items():
        tissues[np.isin(labels, numbers)] = TISSUE[name]
    under_skin = ndimage.maximum_filter(tissues == TISSUE["skin"], 9)
    tissues[under_skin & (tissues == TISSUE["soft tissue"])] = TISSUE["fat"]
    _split_fluid(tissues)
    _split_nuclei(tissues[bounding_box(tissues == TISSUE["Putamen"], 28)])
    brainstem = tissues == TISSUE["Brain-Stem"]
    widest = ndimage.uniform_filter1d(brainstem.sum(axis=(0, 1)), 15).argmax()
    at_pons = np.abs(np.arange(tissues.shape[2]) - widest) <= PONS_HALF_HEIGHT_MM
    tissues[brainstem & at_pons] = TISSUE["pons"]
    return label_map.with_data(tissues)


def _split_fluid(head: np.ndarray) -> None:
    """Settle what lies in the cavity, and layer its CSF so that any skull strip can be mimicked."""
    box = bounding_box(CLASS_OF_TISSUE[head] > CLASS_INDEX["CSF"], 14)
    was_fluid = head == TISSUE["CSF"]
    head[was_fluid] = TISSUE["spinal CSF"]
    tissues, fluid = head[box], was_fluid[box]
    brain = CLASS_OF_TISSUE[tissues] > CLASS_INDEX["CSF"]
    inside = brain | fluid | (tissues == TISSUE["vessel"])
    inside = ndimage.gaussian_filter(inside.astype(np.float32), 2) > 0.5
    inside[..., : bounding_box(tissues == TISSUE["Cerebellum-Cortex"])[2].start - 1] = False
    cavity = ndimage.binary_fill_holes(largest_part(inside)) & ~brain
    # A closing by 7 mm, then the distance outwards from it.
    beyond_mm = 7 - _depth_mm(_depth_mm(~brain) <= 7)
    is_sinus = cavity & (tissues == TISSUE["vessel"])
    tissues[cavity] = TISSUE["far CSF"]
    tissues[cavity & (_depth_mm(cavity | brain) < 2)] = TISSUE["dura"]
    tissues[cavity & (beyond_mm < 1.5)] = TISSUE["near CSF"]
    tissues[cavity & (beyond_mm < -0.3)] = TISSUE["CSF"]
    tissues[is_sinus] = TISSUE["sinus"]


def _split_nuclei(tissues: np.ndarray) -> None:
    # The maps' putamen often takes in the claustrum, and so nearly touches the insula.
    to_cortex = _depth_mm(tissues != TISSUE["Cerebral-Cortex"])
    overdrawn = (tissues == TISSUE["Putamen"]) & (to_cortex < PUTAMEN_TO_CORTEX_MM)
    tissues[overdrawn] = TISSUE["Cerebral-White-Matter"]

    # The maps' outlines are ragged from slice to slice, and real nuclei are not.
    names = [name for name in CLASSES if name in _SMOOTHED] + ["Cerebral-White-Matter"]
    indices = np.array([TISSUE[name] for name in names], np.uint8)
    shares = [ndimage.gaussian_filter((tissues == i).astype(np.float32), 0.9) for i in indices]
    among = np.isin(tissues, indices)
    tissues[among] = indices[np.argmax(shares, axis=0)][among]

    white = tissues == TISSUE["Cerebral-White-Matter"]
    to_putamen, to_pallidum, to_white = (
        _depth_mm(tissues != TISSUE[name])
        for name in ("Putamen", "Pallidum", "Cerebral-White-Matter")
    )
    lateral = white & (to_putamen + to_cortex < 10) & (to_pallidum > to_putamen + 2)
    tissues[lateral] = TISSUE["capsule"]
    clear = lateral & (to_putamen > 1.2) & (to_cortex > 1.2)
    tissues[clear & (to_putamen < 3.1) & (to_putamen + to_cortex < 8)] = TISSUE["inner claustrum"]
    tissues[clear & (np.abs(to_putamen - to_cortex) < 1.2)] = TISSUE["claustrum"]
    # The maps call the grey matter under the lentiform nucleus white.
    lentiform = (to_putamen == 0) | (to_pallidum == 0)
    beneath = np.logical_or.accumulate(lentiform[..., ::-1], axis=2)[..., ::-1]
    low = np.arange(tissues.shape[2]) < np.percentile(np.nonzero(lentiform)[2], 15)
    near = np.minimum(to_putamen, to_pallidum) < 5
    tissues[white & beneath & low & near] = TISSUE["basal forebrain"]
    # Their pallidum takes in the anterior commissure, and stops short of the internal capsule.
    pallidum = to_pallidum == 0
    is_ventral = np.arange(tissues.shape[2]) < np.percentile(np.nonzero(pallidum)[2], 35)
    tissues[white & (to_pallidum <= 1) & ~is_ventral] = TISSUE["Pallidum"]
    tissues[pallidum & is_ventral & (pallidum.cumsum(axis=2) <= 2)] = TISSUE["commissure"]
    tissues[(tissues == TISSUE["Pallidum"]) & (to_putamen < 3)] = TISSUE["pallidum rim"]
    thalamus = tissues == TISSUE["Thalamus"]
    to_fluid = _depth_mm(~np.isin(tissues, (TISSUE["Lateral-Ventricle"], TISSUE["CSF"])))
    for name, depth_mm in (("thalamus shell", 6), ("thalamus rim", 3)):
        tissues[thalamus & (to_white < depth_mm) & (to_white < to_fluid)] = TISSUE[name]


def _depth_mm(mask: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(mask)
