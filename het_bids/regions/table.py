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


def paired_names(*structures: str) -> dict[int, str]:
    return {
        label: f"{side}-{name}"
        for name in structures
        for side, label in zip(("Left", "Right"), PAIRED[name], strict=True)
    }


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


@dataclass(frozen=True)
class Region:
    """One feature of the score: labels of both sides, merged."""

    name: str
    labels: tuple[int, ...]
    modalities: tuple[str, ...]


def _volume(name: str, *labels: int) -> Region:
    return Region(name, labels, ("volume",))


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
}
