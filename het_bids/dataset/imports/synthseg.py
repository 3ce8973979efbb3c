"""The CSV files of SynthSeg's `--vol`: one per scan, or one with a row per scan."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd

from het_bids.dataset.imports.volumes import ImportedVolumes
from het_bids.dataset.scans import Visit
from het_bids.errors import InputError
from het_bids.regions.table import APARCASEG_NAMES, BRAINSTEM

HEAD_SIZE_COLUMN = "total intracranial"
NAMES = APARCASEG_NAMES | {BRAINSTEM: "Brain-Stem"}
_LABEL_OF_COLUMN = {name.lower().replace("-", " "): label for label, name in NAMES.items()}
_LABEL_OF_COLUMN |= {"left ventral dc": 28, "right ventral dc": 60}


def is_volumes_folder(folder: Path) -> bool:
    return bool(_rows_by_person(folder))


def read_visit(folder: Path, visit: Visit, is_only_visit: bool) -> list[ImportedVolumes]:
    sessions = (visit.session, None) if is_only_visit else (visit.session,)
    rows = _rows_by_person(folder).get(visit.participant, [])
    matching = [(path, row) for session, path, row in rows if session in sessions]
    if len(matching) > 1:
        names = ", ".join(path.name for path, _ in matching)
        raise InputError(f"{folder} has several rows for {visit}, in {names}. Keep one of them.")
    found = []
    for path, row in matching:
        values = pd.to_numeric(row, errors="coerce")
        volumes = {n: float(values[name]) for name, n in _LABEL_OF_COLUMN.items() if name in row}
        head_size = float(values.get(HEAD_SIZE_COLUMN, 0))
        found.append(ImportedVolumes("synthseg", (path,), NAMES, volumes, head_size))
    return found


@cache
def _rows_by_person(folder: Path) -> dict[str, list[tuple[str | None, Path, pd.Series]]]:
    """A row is known by the scan that it names, or else by its file's path."""
    rows = defaultdict(list)
    for path in sorted(folder.rglob("*.csv")):
        with path.open("rb") as file:
            if HEAD_SIZE_COLUMN.encode() not in file.readline():
                continue
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        table.columns = table.columns.str.strip().str.lower().str.replace("-", " ")
        for _, row in table.iterrows():
            name = f"{row.iloc[0]} {path.relative_to(folder)}"
            person, session = (re.search(rf"{key}-[A-Za-z0-9+]+", name) for key in ("sub", "ses"))
            if person:
                rows[person[0]].append((session[0] if session else None, path, row))
    return rows
