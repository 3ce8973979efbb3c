"""Writes the tables, their sidecars and the model into one folder."""

from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from het_bids.files.tsv import write_table
from het_bids.score.model_file import save_model
from het_bids.workflow import group_tables
from het_bids.workflow.group_analysis import GroupResult
from het_bids.workflow.group_columns import column_descriptions

LIBRARIES = ("numpy", "pandas", "scikit-learn", "lightgbm", "catboost", "xgboost", "xgboost-cpu")


def write_results(result: GroupResult, folder: Path) -> None:
    tables = {
        "het": group_tables.het_table(result),
        "regional_het": group_tables.regional_table(result),
        "weights": group_tables.weights_table(result),
        "performance": group_tables.performance_table(result),
        "visits": result.visits.reset_index(),
        "excluded": result.excluded,
    }
    if result.trainings:
        tables["shap"] = group_tables.shap_table(result)
        tables["model_comparison"] = group_tables.comparison_table(result)
        tables["seed_scores"] = group_tables.seed_table(result)
    metadata = run_metadata(result)
    for name, table in tables.items():
        write_table(folder / f"{name}.tsv", table, column_descriptions(name), metadata)
    # Also after scoring with a saved model, which may have lain in the folder that this replaces.
    save_model(folder / "model", result.model)


def run_metadata(result: GroupResult) -> dict[str, Any]:
    """What every sidecar says about the run. The number of processes changes no result."""
    settings = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in asdict(result.settings).items()
        if name != "nprocs"
    }
    return {
        "AssumedPrevalence": result.model.prevalence,
        "FeatureProvenance": result.model.provenance,
        "Settings": settings,
        "LibraryVersions": {
            name: each.version for name in LIBRARIES for each in distributions(name=name)
        },
    }
