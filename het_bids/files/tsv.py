"""Writing one table with its sidecar."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from het_bids.files.atomic import write_json, write_text

FORMULA_STARTS = ("=", "+", "-", "@")


def write_tsv(path: Path, table: pd.DataFrame) -> None:
    """Write without the index, with `n/a` for missing, and with no cell that runs as a formula."""
    safe = table.rename(columns=_inert)
    for column in safe.select_dtypes(["object", "string", "category"]):
        safe[column] = safe[column].map(_inert)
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


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # Spreadsheets that ignore quotes would start a new cell, and so a formula, after these.
    text = re.sub(r"[\t\r\n]", " ", cell)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
