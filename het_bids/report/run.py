"""What the group report shows besides the statistics."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from het_bids.report.visit_summary import VisitSummary


@dataclass(frozen=True)
class ModelTables:
    """The tables of `group/` that describe the score. `shap` and `z` are visits by regions."""

    scores: pd.DataFrame
    weights: pd.DataFrame
    performance: pd.DataFrame
    comparison: pd.DataFrame | None
    shap: Mapping[str, pd.DataFrame]
    z: Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Run:
    """`visits` include those that statistics leave out; `linked` are the people with a page."""

    title: str
    settings: Mapping[str, Any]
    provenance: Mapping[str, Mapping[str, str]]
    visits: pd.DataFrame
    excluded: pd.DataFrame
    model: ModelTables
    summaries: Sequence[VisitSummary]
    linked: Collection[str]
    eve_dir: Path | None
