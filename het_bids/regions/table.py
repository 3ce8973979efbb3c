"""The one table of label values, names, and the regions that the score uses.

The HET paper's region lists are not public. Ours is a reconstruction from the regions that its
text names, with its counts as a guide.
"""

from dataclasses import dataclass

DESIKAN_KILLIANY = {
    1: "bankssts", 2: "caudalanteriorcingulate", 3: "caudalmiddlefrontal", 5: "cuneus",
    6: "entorhinal", 7: "fusiform", 8: "inferiorparietal", 9: "inferiortemporal",
    10: "isthmuscingulate", 11: "lateraloccipital", 12: "lateralorbitofrontal", 13: "lingual",
    14: "medialorbitofrontal", 15: "middletemporal", 16: "parahippocampal", 17: "paracentral",
    18: "parsopercularis", 19: "parsorbitalis", 20: "parstriangularis", 21: "pericalcarine",
    22: "postcentral", 23: "posteriorcingulate", 24: "precentral", 25: "precuneus",
    26: "rostralanteriorcingulate", 27: "rostralmiddlefrontal", 28: "superiorfrontal",
    29: "superiorparietal", 30: "superiortemporal", 31: "supramarginal", 32: "frontalpole",
    33: "temporalpole", 34: "transversetemporal", 35: "insula",
}  # fmt: skip
LEFT_CORTEX, RIGHT_CORTEX = 1000, 2000

# FreeSurfer's (left, right) numbers.
PAIRED = {
    "Cerebral-White-Matter": (2, 41),
    "Lateral-Ventricle": (4, 43),
    "Cerebellum-White-Matter": (7, 46),
    "Cerebellum-Cortex": (8, 47),
    "Thalamus": (10, 49),
    "Caudate": (11, 50),
    "Putamen": (12, 51),
    "Pallidum": (13, 52),
    "Hippocampus": (17, 53),
    "Amygdala": (18, 54),
    "Accumbens-area": (26, 58),
    "VentralDC": (28, 60),
}
THIRD_VENTRICLE, FOURTH_VENTRICLE, BRAINSTEM, CSF = 14, 15, 16, 24
MIDBRAIN, PONS, MEDULLA = 173, 174, 175
BRAINSTEM_PARTS = {MIDBRAIN: "Midbrain", PONS: "Pons", MEDULLA: "Medulla"}


def sided_names(pairs: dict[str, tuple[int, int]]) -> dict[int, str]:
    return {
        label: f"{side}-{name}"
        for name, pair in pairs.items()
        for side, label in zip(("Left", "Right"), pair, strict=True)
    }


def paired_names(*structures: str) -> dict[int, str]:
    return sided_names({name: PAIRED[name] for name in structures})


def gyral_names(prefix: str, left_base: int, right_base: int) -> dict[int, str]:
    return {
        base + number: f"{prefix}-{side}-{name}"
        for side, base in (("lh", left_base), ("rh", right_base))
        for number, name in DESIKAN_KILLIANY.items()
    }


APARCASEG_NAMES = {
    **paired_names(*PAIRED),
    THIRD_VENTRICLE: "3rd-Ventricle",
    FOURTH_VENTRICLE: "4th-Ventricle",
    **BRAINSTEM_PARTS,
    **gyral_names("ctx", LEFT_CORTEX, RIGHT_CORTEX),
}

# wmparc has FreeSurfer's numbers too, and two of its own for the peduncles.
LEFT_GYRAL_WHITE, RIGHT_GYRAL_WHITE = 3000, 4000
DEEP_WHITE, MIDDLE_PEDUNCLE = (5001, 5002), (5007, 5046)
CORPUS_CALLOSUM = 192
CALLOSUM_PARTS = {251: "CC_Posterior", 253: "CC_Central", 255: "CC_Anterior"}
DEEP_NUCLEI = ("Thalamus", "Caudate", "Putamen", "Pallidum", "Accumbens-area", "VentralDC")
_WMPARC_PAIRS = {
    "Cerebellum-White-Matter": PAIRED["Cerebellum-White-Matter"],
    "Middle-Cerebellar-Peduncle": MIDDLE_PEDUNCLE,
    "UnsegmentedWhiteMatter": DEEP_WHITE,
}
_WMPARC_MIDLINE = {BRAINSTEM: "Brain-Stem", **BRAINSTEM_PARTS, **CALLOSUM_PARTS}
WMPARC_NAMES = {
    **sided_names(_WMPARC_PAIRS),
    **paired_names(*DEEP_NUCLEI),
    **_WMPARC_MIDLINE,
    CORPUS_CALLOSUM: "Corpus_Callosum",
    **gyral_names("wm", LEFT_GYRAL_WHITE, RIGHT_GYRAL_WHITE),
}

# Eve Type I, by the number on the left. The right is 88 higher.
EVE_RIGHT_OFFSET = 88
EVE_WHITE = {
    "Corticospinal-Tract": 29, "Inferior-Cerebellar-Peduncle": 30, "Medial-Lemniscus": 31,
    "Superior-Cerebellar-Peduncle": 32, "Cerebral-Peduncle": 33,
    "Anterior-Limb-Internal-Capsule": 34, "Posterior-Limb-Internal-Capsule": 35,
    "Posterior-Thalamic-Radiation": 36, "Anterior-Corona-Radiata": 37,
    "Superior-Corona-Radiata": 38, "Posterior-Corona-Radiata": 39, "Cingulum-Cingulate-Gyrus": 40,
    "Cingulum-Hippocampus": 41, "Fornix-Stria-Terminalis": 42,
    "Superior-Longitudinal-Fasciculus": 43, "Superior-Fronto-Occipital-Fasciculus": 44,
    "Inferior-Fronto-Occipital-Fasciculus": 45, "Sagittal-Stratum": 46, "External-Capsule": 47,
    "Uncinate-Fasciculus": 48, "Pontine-Crossing-Tract": 49, "Middle-Cerebellar-Peduncle": 50,
    "Fornix": 51, "Genu-Corpus-Callosum": 52, "Body-Corpus-Callosum": 53,
    "Splenium-Corpus-Callosum": 54, "Retrolenticular-Internal-Capsule": 55, "Tapetum": 58,
    "Superior-Parietal-WM": 66, "Cingulum-WM": 67, "Superior-Frontal-WM": 68,
    "Middle-Frontal-WM": 69, "Inferior-Frontal-WM": 70, "Precentral-WM": 71, "Postcentral-WM": 72,
    "Angular-WM": 73, "Precuneus-WM": 74, "Cuneus-WM": 75, "Lingual-WM": 76, "Fusiform-WM": 77,
    "Superior-Occipital-WM": 78, "Inferior-Occipital-WM": 79, "Middle-Occipital-WM": 80,
    "Superior-Temporal-WM": 81, "Inferior-Temporal-WM": 82, "Middle-Temporal-WM": 83,
    "Lateral-Orbitofrontal-WM": 84, "Middle-Orbitofrontal-WM": 85, "Supramarginal-WM": 86,
    "Rectus-WM": 87, "Cerebellum-White-Matter": 88,
}  # fmt: skip
EVE_NUCLEI = {
    "Red-Nucleus": 56, "Substantia-Nigra": 57, "Caudate": 59, "Putamen": 60, "Thalamus": 61,
    "Pallidum": 62,
}  # fmt: skip
# Eve's own midbrain, pons and medulla are only what the tracts leave over.
EVE_REMAINDERS = {"Midbrain-Remainder": 63, "Pons-Remainder": 64, "Medulla-Remainder": 65}
EVE_PAIRS = {
    name: (left, left + EVE_RIGHT_OFFSET)
    for name, left in (EVE_WHITE | EVE_NUCLEI | EVE_REMAINDERS).items()
}
EVE_BRAINSTEM, EVE_MIDBRAIN, EVE_PONS, EVE_MEDULLA = 200, 201, 202, 203
_EVE_MIDLINE = {
    EVE_BRAINSTEM: "Brain-Stem",
    EVE_MIDBRAIN: "Midbrain",
    EVE_PONS: "Pons",
    EVE_MEDULLA: "Medulla",
}

# The rows of each diffusion table, and those among them that are unions of others.
DIFFUSION_NAMES = {"wmparc": WMPARC_NAMES, "Eve": sided_names(EVE_PAIRS) | _EVE_MIDLINE}
UNIONS: dict[str, dict[int, tuple[int, ...]]] = {
    "wmparc": {BRAINSTEM: tuple(BRAINSTEM_PARTS), CORPUS_CALLOSUM: tuple(CALLOSUM_PARTS)},
    "Eve": {EVE_BRAINSTEM: (EVE_MIDBRAIN, EVE_PONS, EVE_MEDULLA)},
}


@dataclass(frozen=True)
class Region:
    """One feature of the score: labels of both sides, merged."""

    name: str
    labels: tuple[int, ...]
    modalities: tuple[str, ...]


def _volume(name: str, *labels: int) -> Region:
    return Region(name, labels, ("volume",))


def _white(name: str, *labels: int) -> Region:
    return Region(name, labels, ("fa", "md", "fw"))


def _grey(name: str, *labels: int) -> Region:
    return Region(name, labels, ("md", "fw"))


_NOT_SCORED = ("Cerebral-White-Matter", "Lateral-Ventricle")

REGIONS: dict[str, tuple[Region, ...]] = {
    "aparcaseg": (
        *(_volume(name, *pair) for name, pair in PAIRED.items() if name not in _NOT_SCORED),
        _volume("Striatum", *PAIRED["Caudate"], *PAIRED["Putamen"], *PAIRED["Accumbens-area"]),
        _volume("Brain-Stem", *BRAINSTEM_PARTS),
        *(_volume(name, label) for label, name in BRAINSTEM_PARTS.items()),
        *(
            _volume(name, LEFT_CORTEX + number, RIGHT_CORTEX + number)
            for number, name in DESIKAN_KILLIANY.items()
        ),
    ),
    "wmparc": (
        *(_white(name, *pair) for name, pair in _WMPARC_PAIRS.items()),
        *(_white(name, label) for label, name in _WMPARC_MIDLINE.items()),
        *(
            _white(f"wm-{name}", LEFT_GYRAL_WHITE + number, RIGHT_GYRAL_WHITE + number)
            for number, name in DESIKAN_KILLIANY.items()
        ),
        *(_grey(name, *PAIRED[name]) for name in DEEP_NUCLEI),
    ),
    "Eve": (
        *(_white(name, *EVE_PAIRS[name]) for name in EVE_WHITE),
        *(_white(name, label) for label, name in _EVE_MIDLINE.items()),
        *(_grey(name, *EVE_PAIRS[name]) for name in EVE_NUCLEI),
    ),
}
