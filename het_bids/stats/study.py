"""A cohort as the statistics take it: who was seen when, and what was measured."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

import pandas as pd

CONTROL, PD, MSA = "CON", "PD", "MSA"
SUBTYPES = ("MSA-C", "MSA-P")
GROUPS = (CONTROL, PD, MSA, *SUBTYPES)
BASELINE, FOLLOW_UP = "baseline", "12-month"
MIN_PEOPLE = 3

MODALITY_LABELS = {"volume": "volume", "fa": "FA", "md": "MD", "fw": "free water"}


class LeftOutError(Exception):
    """An analysis lacks its data. The message says which, and completes 'Left out: ...'."""


class Kind(Enum):
    HET = auto()
    SIMPLE = auto()
    CLINICAL = auto()


@dataclass(frozen=True)
class Marker:
    """One number per visit.

    Attributes
    ----------
    direction
        -1 if it is lower in MSA, and 1 if it is higher.
    values
        By visit, for the visits that have one.
    parts
        By modality, visits by regions: the marker is the mean over modalities of the means over
        regions. With them, a change can be taken over just the regions that both visits have.
    variance_factor
        How far learning the marker from these same people widens a statistic's variance.
    """

    name: str
    label: str
    units: str
    kind: Kind
    direction: int
    values: pd.Series
    modalities: tuple[str, ...] = ()
    parts: dict[str, pd.DataFrame] = field(default_factory=dict)
    variance_factor: float = 1.0
    adjusted_for: tuple[str, ...] = ()


@dataclass(frozen=True)
class Regions:
    """One modality. Tables are visits by regions; `scanner` is by visit."""

    direction: int
    values: pd.DataFrame
    z: pd.DataFrame
    het: pd.DataFrame
    scanner: pd.Series
    published_het: pd.DataFrame | None = None


@dataclass(frozen=True)
class Contrast:
    """MSA or a subtype against PD at one timepoint. `is_msa` has one visit per person."""

    group: str
    timepoint: str
    is_msa: pd.Series

    @property
    def key(self) -> dict[str, str]:
        return {"contrast": f"{self.group}_vs_{PD}", "timepoint": self.timepoint}

    def measured(self, *markers: Marker) -> pd.DataFrame | None:
        """`is_msa` and a column per marker, for the people with all; None if they are too few."""
        columns = {one.name: one.values.reindex(self.is_msa.index) for one in markers}
        rows = pd.DataFrame({"is_msa": self.is_msa, **columns}).dropna()
        return rows if min(rows["is_msa"].sum(), (~rows["is_msa"]).sum()) >= MIN_PEOPLE else None


@dataclass(frozen=True)
class Study:
    """`visits` has `group`, `age`, `sex`, `site`, `years` and `timepoint`; see `timeline`.

    `clinical` has a column per clinical score, and `p_msa` one per HET marker.
    """

    visits: pd.DataFrame
    clinical: pd.DataFrame
    regions: dict[str, Regions]
    markers: list[Marker]
    p_msa: pd.DataFrame
    prevalence: float

    def at(self, timepoint: str, group: str) -> pd.Index:
        rows = (self.visits["timepoint"] == timepoint) & is_in(self.visits["group"], group)
        return self.visits.index[rows]

    def groups(self) -> list[str]:
        """The groups that anybody is in."""
        return [name for name in GROUPS if is_in(self.visits["group"], name).any()]

    def of_kind(self, *kinds: Kind) -> list[Marker]:
        return [marker for marker in self.markers if marker.kind in kinds]

    def contrasts(self) -> list[Contrast]:
        if found := list(self._contrasts()):
            return found
        raise LeftOutError(
            f"it needs {MIN_PEOPLE} MSA and {MIN_PEOPLE} PD patients with held-out scores, and "
            f"there are {len(self.at(BASELINE, MSA))} and {len(self.at(BASELINE, PD))}"
        )

    def _contrasts(self) -> Iterator[Contrast]:
        for timepoint in (BASELINE, FOLLOW_UP):
            others = self.at(timepoint, PD)
            for group in (MSA, *SUBTYPES):
                cases = self.at(timepoint, group)
                if min(len(cases), len(others)) >= MIN_PEOPLE:
                    is_msa = [True] * len(cases) + [False] * len(others)
                    yield Contrast(group, timepoint, pd.Series(is_msa, cases.append(others)))


def is_in(groups: pd.Series, name: str) -> pd.Series:
    """MSA includes its subtypes."""
    return groups.isin([MSA, *SUBTYPES] if name == MSA else [name])


def table_of(rows: list[dict], otherwise: str) -> pd.DataFrame:
    if not rows:
        raise LeftOutError(otherwise)
    return pd.DataFrame(rows)
