"""One modality's visits, as the score takes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

CONTROL, PD, MSA, MSA_C, MSA_P = "CON", "PD", "MSA", "MSA-C", "MSA-P"
MSA_GROUPS = (MSA_C, MSA_P, MSA)
PATIENT_GROUPS = (*MSA_GROUPS, PD)
MODALITIES = ("volume", "fa", "md", "fw")
COMBINED = "combined"

# The sign of HET in MSA, as the paper reads it.
MSA_DIRECTION = {"volume": -1, "fa": -1, "md": 1, "fw": 1, COMBINED: -1}


@dataclass(frozen=True)
class Cohort:
    """Rows are visits, indexed by person and visit, each person's in order of time.

    Attributes
    ----------
    features
        Visits by regions, NaN where not measured.
    visits
        `group` (one of this module's labels, the same at all of a person's visits, else NaN),
        `age` in years, `site`, `scanner`, and `trainable`.
    """

    modality: str
    features: pd.DataFrame
    visits: pd.DataFrame

    @property
    def values(self) -> np.ndarray:
        # One memory layout, so that sums over regions round alike for every caller.
        return np.ascontiguousarray(self.features.to_numpy(float))

    @property
    def person(self) -> np.ndarray:
        return self.features.index.get_level_values(0).to_numpy()

    @property
    def group(self) -> np.ndarray:
        return self.visits["group"].fillna("").to_numpy(str)

    @property
    def is_msa(self) -> np.ndarray:
        return np.isin(self.group, MSA_GROUPS)

    @property
    def age(self) -> np.ndarray:
        return self.visits["age"].to_numpy(float)

    @property
    def site(self) -> np.ndarray:
        return self.visits["site"].fillna("").to_numpy(str)

    @property
    def scanner(self) -> np.ndarray:
        return self.visits["scanner"].fillna("").to_numpy(str)

    def rows(self, keep: np.ndarray) -> Self:
        return type(self)(self.modality, self.features[keep], self.visits[keep])

    def with_regions(self, regions: list[str]) -> Self:
        return type(self)(self.modality, self.features[regions], self.visits)

    def trainable(self, *groups: str) -> Self:
        return self.rows(np.isin(self.group, groups) & self.visits["trainable"].to_numpy(bool))

    def baseline(self) -> Self:
        """Each person's first visit among these."""
        return self.rows(is_first(self.person))


def is_first(person: np.ndarray) -> np.ndarray:
    return ~pd.Index(person).duplicated()
