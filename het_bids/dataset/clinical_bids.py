"""Diagnoses, ages, dates and clinical scores from the tables of a BIDS dataset."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from het_bids.dataset.clinical import attach, complete_visits, tidy, unmatched_people
from het_bids.dataset.clinical_terms import Vocabulary
from het_bids.dataset.measures import NO_SESSION, VISIT_KEY
from het_bids.errors import InputError
from het_bids.files.atomic import read_json
from het_bids.files.user_table import read_user_table
from het_bids.score.wording import listed

log = logging.getLogger(__name__)

YEARS_PER_UNIT = {"year": 1, "month": 1 / 12, "week": 7 / 365.25, "day": 1 / 365.25}


def read_bids_visits(
    bids_dir: Path, keys: pd.DataFrame, vocabulary: Vocabulary
) -> tuple[pd.DataFrame, list[str]]:
    """The visits table of `keys`, and the people in `participants.tsv` who have no visit in it.

    Sessions files overrule `participants.tsv`, which overrules `phenotype/`.
    """
    visits, people = keys[VISIT_KEY].reset_index(drop=True), keys["participant_id"].unique()
    for path in sorted(bids_dir.glob("phenotype/[!.]*.tsv")):
        visits = _with_phenotype(visits, path, vocabulary)
    absent = []
    if (path := bids_dir / "participants.tsv").exists():
        rows = _read_rows(path, vocabulary)
        visits = attach(visits, rows, str(path))
        absent = unmatched_people(rows["participant_id"], visits["participant_id"])
        if unlisted := unmatched_people(visits["participant_id"], rows["participant_id"]):
            log.warning("%s has no row for %s. IDs are text: 01 is not 1.", path, listed(unlisted))
    if (path := bids_dir / "sessions.tsv").exists():
        visits = attach(visits, _read_rows(path, vocabulary), str(path))
    paths = {person: bids_dir / person / f"{person}_sessions.tsv" for person in people}
    sessions = [
        attach(own[VISIT_KEY], _read_rows(paths[person], vocabulary, person), str(paths[person]))
        for person, own in visits.groupby("participant_id")
        if paths[person].exists()
    ]
    if sessions:
        rows = pd.concat(each.dropna(axis=1, how="all") for each in sessions)
        visits = attach(visits, rows, "the sessions files")
    vocabulary.check_found({*visits, *VISIT_KEY}, f"{bids_dir}, in its participant tables,")
    scan_times = [_scan_time(bids_dir, *key) for key in visits[VISIT_KEY].to_numpy()]
    times = pd.Series(scan_times, dtype="datetime64[ns]")
    visits["acq_time"] = visits["acq_time"].fillna(times) if "acq_time" in visits else times
    return complete_visits(visits), absent


def _with_phenotype(visits: pd.DataFrame, path: Path, vocabulary: Vocabulary) -> pd.DataFrame:
    """A dataset holds many such tables, and one that cannot be joined must not stop the run."""
    # The date of an assessment is not that of the scan.
    undated = replace(vocabulary, columns={**vocabulary.columns, "acq_time": "acq_time"})
    try:
        rows = _read_rows(path, undated).drop(columns="acq_time", errors="ignore")
        attached = attach(visits, rows, str(path))
    except InputError as error:
        log.warning("Not used: %s", error)
        return visits
    if strangers := unmatched_people(rows["participant_id"], visits["participant_id"]):
        log.info("%s: no measured visit for %s.", path, listed(strangers))
    return attached


def _read_rows(path: Path, vocabulary: Vocabulary, person: str | None = None) -> pd.DataFrame:
    table = read_user_table(path)
    roles, required = vocabulary.roles(table), "session_id" if person else "participant_id"
    if required not in roles:
        raise InputError(f"{path} has no {required} column. Add one.")
    rows = tidy(table, vocabulary, years_per_unit=_years_per_unit(path, person, roles.get("age")))
    return rows.assign(participant_id=person) if person else rows


def _years_per_unit(path: Path, person: str | None, age_column: str | None) -> float:
    sidecars = [path.with_suffix(".json"), *([path.parents[1] / "sessions.json"] if person else [])]
    for sidecar in filter(Path.exists, sidecars if age_column else []):
        described = read_json(sidecar).get(str(age_column))
        if isinstance(described, dict) and (units := str(described.get("Units", "")).casefold()):
            for unit, years in YEARS_PER_UNIT.items():
                if unit[0] == units[0] or unit in units:
                    return years
            raise InputError(f"{sidecar} gives age in '{units}'. Use years, months, weeks or days.")
    return 1


def _scan_time(bids_dir: Path, person: str, session: str) -> pd.Timestamp | None:
    parts = [person] if session == NO_SESSION else [person, session]
    path = bids_dir.joinpath(*parts, "_".join([*parts, "scans.tsv"]))
    if not path.exists():
        return None
    table = read_user_table(path)
    return table.dates(column).min() if (column := table.find("acq_time")) else None
