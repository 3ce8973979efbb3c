"""What the network tells apart. It sees no sides; registration names those."""

import numpy as np

from het_bids.regions import table

# In the order of the network's outputs, each with the FreeSurfer numbers that it stands for.
CLASSES: dict[str, tuple[int, ...]] = {
    "Background": (0,),
    "CSF": (table.CSF,),
    "Cerebral-Cortex": (3, 42),
    **table.PAIRED,
    "3rd-Ventricle": (table.THIRD_VENTRICLE,),
    "4th-Ventricle": (table.FOURTH_VENTRICLE,),
    "Brain-Stem": (table.BRAINSTEM,),
}
CLASS_INDEX = {name: index for index, name in enumerate(CLASSES)}
BACKGROUND, CSF, CORTEX = 0, 1, 2
BRAIN = slice(CSF + 1, None)
WHITE_MATTER, BRAINSTEM = CLASS_INDEX["Cerebral-White-Matter"], CLASS_INDEX["Brain-Stem"]
PUTAMEN = CLASS_INDEX["Putamen"]

# FreeSurfer's finer labels, by the class that holds them.
_PARTS = {
    "Cerebral-Cortex": range(1000, 3000),
    "Cerebral-White-Matter": (25, 57, 30, 62, 77, 78, 79, 80, *range(251, 256)),
    "Lateral-Ventricle": (5, 44, 31, 63, 72, 136, 137, 163, 164),
    "Brain-Stem": tuple(table.BRAINSTEM_PARTS),
    "CSF": (85,),
}


def classes_of(labels: np.ndarray) -> np.ndarray:
    """Class indices (uint8) of FreeSurfer labels. Unknown labels are background."""
    lookup = np.zeros(max(int(labels.max()) + 1, 3000), np.uint8)
    for name, numbers in (*CLASSES.items(), *_PARTS.items()):
        lookup[list(numbers)] = CLASS_INDEX[name]
    return lookup[labels]
