"""Decides who is scored and who is trained on, and keeps the reason for everybody else."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from het_bids.dataset.clinical import reasons_not_trained
from het_bids.dataset.clinical_exclusions import read_exclusions
from het_bids.dataset.measures import VISIT_KEY, Measures
from het_bids.score.cohort import Cohort

NOT_SCORED, NOT_TRAINED, NOT_USED = "not scored", "not trained on", "not used"
EXCLUDED_COLUMNS = [*VISIT_KEY, "modality", "region", "effect", "reason"]


@dataclass
class Exclusions:
    """Collects the rows of `excluded.tsv`."""

    rows: list[dict[str, str]] = field(default_factory=list)

    def add(self, effect: str, reason: str, **what: str) -> None:
        self.rows.append({**what, "effect": effect, "reason": reason})

    def add_visits(self, effect: str, reasons: pd.Series, **what: str) -> None:
        for visit, reason in reasons.items():
            self.add(effect, reason, **dict(zip(VISIT_KEY, visit, strict=True)), **what)

    def add_table(self, effect: str, table: pd.DataFrame) -> None:
        self.rows += table.assign(effect=effect).to_dict("records")

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.rows, columns=EXCLUDED_COLUMNS).drop_duplicates()
        return table.sort_values(EXCLUDED_COLUMNS, ignore_index=True)


def build_cohorts(
    visits: pd.DataFrame,
    measures: Measures,
    unwanted_path: Path | None,
    trains: bool,
    exclusions: Exclusions,
) -> dict[str, Cohort]:
    """Per modality with any measured visit. Each cohort's `visits` also has its `quality_flags`."""
    unwanted = pd.DataFrame()
    if unwanted_path:
        unwanted = read_exclusions(unwanted_path, visits.index, list(measures.features))
    exclusions.add_table(NOT_SCORED, measures.excluded)
    exclusions.add_table(NOT_SCORED, unwanted)
    if trains:
        exclusions.add_visits(NOT_TRAINED, reasons_not_trained(visits))
    cohorts = {}
    for modality, features in measures.features.items():
        kept = visits.index.isin(features.index) & _reasons(unwanted, modality, visits.index).eq("")
        features, rows = features.reindex(visits.index[kept]), visits[kept]
        if features.isna().all(axis=None):
            exclusions.add_visits(
                NOT_SCORED, pd.Series("nothing measured", rows.index), modality=modality
            )
            continue
        flags = _reasons(measures.flags, modality, rows.index)
        reasons = flags.where(flags != "", _reasons_unfit(features))
        if trains:
            exclusions.add_visits(NOT_TRAINED, reasons[reasons != ""], modality=modality)
        scanner = measures.scanners.reindex(rows.index, columns=[modality])[modality]
        rows = rows[["group", "age", "site"]].assign(
            scanner=scanner.astype(object), trainable=reasons == "", quality_flags=flags
        )
        cohorts[modality] = Cohort(modality, features, rows)
    return cohorts


def _reasons(table: pd.DataFrame, modality: str, visits: pd.Index) -> pd.Series:
    """Per visit, the table's reasons for this modality, or an empty string."""
    if table.empty:
        return pd.Series("", visits)
    reasons = table[table["modality"] == modality].groupby(VISIT_KEY)["reason"].agg("; ".join)
    return pd.Series([reasons.get(visit, "") for visit in visits], visits)


def _reasons_unfit(features: pd.DataFrame) -> pd.Series:
    reasons = pd.Series("", features.index)
    # One scan under two IDs would be in a training fold and a test fold at once.
    if features.shape[1] >= 5:
        owners = features.index.to_frame(index=False)["participant_id"]
        copies = owners.groupby(pd.util.hash_pandas_object(features, index=False).to_numpy())
        reasons[copies.transform("nunique").to_numpy() > 1] = "same values as another person"
    measured = features.loc[:, features.notna().mean() > 0.5]
    reasons[measured.isna().mean(axis=1) > 0.5] = "most regions are not measured"
    return reasons
