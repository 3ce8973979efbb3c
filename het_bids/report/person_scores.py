"""The scores on a person's page. Its charts are plain SVG, which costs nothing for 600 people."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from het_bids.report.html import render

N_DRIVERS = 5
AXIS_LEFT, AXIS_RIGHT = 105, 450


@dataclass(frozen=True)
class ScoreScale:
    """What a score is read against.

    `groups` gives each group's size and its 5th, 25th, 50th, 75th and 95th percentiles. `zone`
    is the low end of the indeterminate zone, the threshold, and the high end.
    """

    label: str
    direction: int
    groups: dict[str, tuple[int, list[float]]]
    zone: tuple[float, float, float] | None


@dataclass(frozen=True)
class Drivers:
    """The regions that add most to one visit's HET: name, contribution, and z-score."""

    session: str
    regions: list[tuple[str, float, float]]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def x(self, value: float) -> float:
        return round(float(np.interp(value, [self.low, self.high], [AXIS_LEFT, AXIS_RIGHT])), 1)

    def ticks(self) -> list[float]:
        rough = (self.high - self.low) / 7
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return [n * step for n in range(math.ceil(self.low / step), int(self.high // step) + 1)]


def drivers_of(session: str, regional_het: pd.Series, z: pd.Series) -> Drivers:
    """HET is the mean over regions, so each contributes its own HET over their number."""
    contributions = regional_het.to_numpy() / len(regional_het)
    order = np.argsort(-abs(contributions), kind="stable")[:N_DRIVERS]
    regions = [
        (z.index[n], contributions[n], z.iloc[n]) for n in order if abs(contributions[n]) > 0
    ]
    return Drivers(session, regions)


def scores_section(
    diagnoses: Sequence[str],
    rows: Sequence[Mapping[str, Any]],
    scales: Mapping[str, ScoreScale],
    drivers: Mapping[str, Drivers],
    excluded: Sequence[Mapping[str, Any]],
    prevalence: float,
) -> str:
    """`rows` are the person's in `het.tsv`, with `years`, `change` and `scanner_changed`."""
    panels = []
    for modality, scale in scales.items():
        own = [row for row in rows if row["modality"] == modality]
        scored = [row for row in own if math.isfinite(row["het"])]
        spread = [value for _, percentiles in scale.groups.values() for value in percentiles]
        shown = [-1, 1, *spread, *(scale.zone or ()), *(row["het"] for row in scored)]
        margin = 0.05 * np.ptp(shown)
        if own:
            panels.append(
                {"scale": scale, "rows": own, "scored": scored, "drivers": drivers.get(modality)}
                | {"axis": Axis(min(shown) - margin, max(shown) + margin)}
            )
    return render(
        "scores.html",
        diagnoses=diagnoses,
        panels=panels,
        excluded=excluded,
        prevalence=prevalence,
        left=AXIS_LEFT,
        right=AXIS_RIGHT,
    )
