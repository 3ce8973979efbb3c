"""The tables of `group/`, as DataFrames."""

from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd

from het_bids.dataset.measures import VISIT_KEY
from het_bids.score.cohort import COMBINED, MSA_DIRECTION, MSA_GROUPS, PATIENT_GROUPS
from het_bids.score.metrics import auc, brier
from het_bids.workflow.group_analysis import GroupResult

HET_COLUMNS = ["het", "p_msa", "weight_coverage", "scored_by"]
EXTRA_HET_COLUMNS = ["het_published", "p_msa_c", "call", "flags", "combined_from"]


def het_table(result: GroupResult) -> pd.DataFrame:
    table = _by_visit(result, result.scores)
    extras = [column for column in EXTRA_HET_COLUMNS if column in table]
    table["flags"] = table["flags"].mask(table["flags"] == "")
    return table[[*VISIT_KEY, "diagnosis", "modality", *HET_COLUMNS, *extras]]


def regional_table(result: GroupResult) -> pd.DataFrame:
    parts = {}
    for modality, scored in result.scored.items():
        raw = result.model.models[modality].aligned(result.cohorts[modality]).features
        columns = {"het": scored.regional, "z": scored.z, "value": raw}
        training = result.trainings.get(modality)
        if training and training.published_regional is not None:
            columns["het_published"] = training.published_regional.reindex(raw.index)
        parts[modality] = _long(columns)
    return _by_visit(result, parts)


def weights_table(result: GroupResult) -> pd.DataFrame:
    """Heaviest first."""
    parts = []
    for modality in result.scored:
        model = result.model.models[modality]
        part = pd.DataFrame(
            {"modality": modality, "region": model.regions, **asdict(model.scorer.weights)}
        )
        parts.append(part.sort_values("value", key=lambda value: -value.abs(), kind="stable"))
    return pd.concat(parts, ignore_index=True).rename(columns={"value": "weight"})


def shap_table(result: GroupResult) -> pd.DataFrame:
    totals = ["base_value", "prediction"]
    parts = {
        modality: _long({"shap": training.shap.drop(columns=totals)}).join(training.shap[totals])
        for modality, training in result.trainings.items()
    }
    return _by_visit(result, parts)


def seed_table(result: GroupResult) -> pd.DataFrame:
    parts = {
        modality: training.seed_scores[["seed", "fold", "het", "p_msa"]]
        for modality, training in result.trainings.items()
    }
    return _by_visit(result, parts)


def comparison_table(result: GroupResult) -> pd.DataFrame:
    parts = {name: each.comparison.set_index("protocol") for name, each in result.trainings.items()}
    return pd.concat(parts, names=["modality"]).reset_index()


def performance_table(result: GroupResult) -> pd.DataFrame:
    """MSA against PD at each held-out patient's first scored visit, and the cut-off."""
    rows = []
    for modality in result.scores:
        visits = result.held_out(modality)
        baseline = visits[visits["group"].isin(PATIENT_GROUPS)].groupby(level=0).head(1)
        is_msa, p_msa = baseline["group"].isin(MSA_GROUPS).to_numpy(), baseline["p_msa"].to_numpy()
        row = {"modality": modality, "n_msa": is_msa.sum(), "n_pd": (~is_msa).sum()}
        row |= dict.fromkeys(["auc_het", "auc_p_msa", "brier"], float("nan"))
        if row["n_msa"] and row["n_pd"]:
            row["auc_het"] = auc(is_msa, baseline["het"].to_numpy() * MSA_DIRECTION[modality])
            row["auc_p_msa"] = auc(is_msa, p_msa)
            row["brier"] = brier(is_msa, p_msa, result.model.prevalence)
        is_combined = modality == COMBINED
        cut = (
            result.model.combined_threshold
            if is_combined
            else result.model.models[modality].threshold
        )
        rows.append(row | {"prevalence": result.model.prevalence} | (asdict(cut) if cut else {}))
    return pd.DataFrame(rows).rename(columns={"value": "threshold"})


def _long(columns: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Tables of visits by regions become the columns of one with a row per visit and region."""
    first = next(iter(columns.values()))
    values = {name: table.to_numpy().ravel() for name, table in columns.items()}
    regions = first.columns.tolist() * len(first)
    return pd.DataFrame({"region": regions, **values}, first.index.repeat(first.shape[1]))


def _by_visit(result: GroupResult, parts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each modality's rows in one table, in the order of the visits, with their diagnosis."""
    # A column with no value would take no part in choosing the column's type, and pandas warns.
    columns = list(dict.fromkeys(column for part in parts.values() for column in part))
    table = pd.concat(
        part.dropna(axis=1, how="all").assign(modality=name) for name, part in parts.items()
    ).reindex(columns=["modality", *columns])
    position = result.visits.index.get_indexer(table.index)
    table.insert(0, "diagnosis", result.visits["diagnosis"].to_numpy()[position])
    return table.iloc[position.argsort(kind="stable")].reset_index()
