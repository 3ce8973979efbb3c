"""Volumes that another tool measured."""

import math
from dataclasses import dataclass
from pathlib import Path

from het_bids.errors import InputError
from het_bids.regions.table import BRAINSTEM, PAIRED

_ALWAYS_MEASURED = (*PAIRED["Putamen"], *PAIRED["Cerebellum-Cortex"], BRAINSTEM)


@dataclass(frozen=True)
class ImportedVolumes:
    """One visit's volumes and names by FreeSurfer number. `source` is a BIDS label."""

    source: str
    files: tuple[Path, ...]
    names: dict[int, str]
    volumes_mm3: dict[int, float]
    intracranial_mm3: float

    def __post_init__(self) -> None:
        values = [*self.volumes_mm3.values(), self.intracranial_mm3]
        has_numbers = all(math.isfinite(value) and value >= 0 for value in values)
        has_regions = all(label in self.volumes_mm3 for label in _ALWAYS_MEASURED)
        if not (has_numbers and has_regions and self.intracranial_mm3):
            raise InputError(
                f"{self.files[0]} lacks volumes of the putamen, cerebellum, brainstem or head, or "
                "has one that is not a number. Run the tool again for this visit."
            )
