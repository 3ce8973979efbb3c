"""Writing one table with its sidecar."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from het_bids.files.atomic import write_json, write_text

FORMULA_START = r"^(?=[=+\-@\t\r])"


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Write without the index, with `n/a` for missing, and with no cell that runs as a formula."""
    safe = table.rename(columns=dict(zip(table.columns, _as_text(table.columns), strict=True)))
    for column in safe.select_dtypes(["object", "string", "category"]):
        safe[column] = safe[column].astype(object).replace(FORMULA_START, "'", regex=True)
    options = {"sep": "\t", "na_rep": "n/a", "float_format": "%.7g", "lineterminator": "\n"}
    write_text(path, safe.to_csv(index=False, **options))


def write_table(
    path: Path,
    table: pd.DataFrame,
    columns: Mapping[str, Mapping[str, Any]],
    metadata: Mapping[str, Any],
) -> None:
    """Write a TSV and its JSON sidecar. `columns` gives BIDS descriptions by column name."""
    write_tsv(path, table)
    described = {name: columns[name] for name in table.columns if name in columns}
    sidecar = {**described, **metadata, "HetBidsVersion": version("het_bids")}
    write_json(path.with_suffix(".json"), sidecar)


def _as_text(names: pd.Index) -> pd.Index:
    return names.astype(str).str.replace(FORMULA_START, "'", regex=True)
