"""From users' clinical tables to one row per visit, with its group and its place in time."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd

from het_bids.dataset.clinical_terms import (
    SEX_OF_WORD,
    USUAL_NAMES,
    Vocabulary,
    label_key,
    natural_key,
)
from het_bids.dataset.measures import NO_SESSION, VISIT_KEY
from het_bids.errors import InputError
from het_bids.files.cells import UserTable
from het_bids.score.cohort import CONTROL, MSA, MSA_GROUPS, PATIENT_GROUPS
from het_bids.score.wording import listed

log = logging.getLogger(__name__)

MAX_AGE_YEARS = 120
VISIT_COLUMNS = [
    "diagnosis", "group", "age", "sex", "site", "scanner", "acq_time", "visit_order", "ordered_by",
]  # fmt: skip


def tidy(
    table: UserTable, vocabulary: Vocabulary, skip: Iterable[str] = (), years_per_unit: float = 1
) -> pd.DataFrame:
    """The table under our column names. Its other columns are numbers where they can be."""
    roles = vocabulary.roles(table)
    readers = {
        "participant_id": lambda column: read_ids(table, column),
        "session_id": lambda column: table.text(column).fillna(NO_SESSION),
        "diagnosis": lambda column: vocabulary.diagnoses(table.text(column)),
        "age": lambda column: _ages(table, column, years_per_unit),
        "sex": lambda column: _sexes(table, column),
        "acq_time": table.dates,
        "elapsed_time": table.numbers,
        "chosen_umsars": table.numbers,
    }
    columns = {role: readers.get(role, table.text)(column) for role, column in roles.items()}
    for column in table.cells.columns.difference([*roles.values(), *skip], sort=False):
        name = f"{column}_as_given" if column in (*USUAL_NAMES, *VISIT_COLUMNS) else column
        try:
            columns[name] = table.numbers(column)
        except InputError:
            columns[name] = table.text(column)
    return pd.DataFrame(columns, table.cells.index)


def read_ids(table: UserTable, column: str) -> pd.Series:
    ids = table.typed(column)
    if (ids == "").any():
        raise table.fault((ids == "").idxmax(), column, "is empty. Give the ID, or remove the row.")
    return ids


def match_keys(rows: pd.DataFrame, columns: list[str]) -> pd.Index:
    return pd.Index(["\t".join(map(label_key, row)) for row in rows[columns].to_numpy()])


def check_unique(rows: pd.DataFrame, columns: list[str], where: str) -> None:
    keys = match_keys(rows, columns)
    if keys.has_duplicates:
        first, second, *_ = rows.index[keys.isin(keys[keys.duplicated()][:1])]
        raise InputError(
            f"{where}, rows {first} and {second}: duplicate visit "
            f"{' '.join(rows.loc[first, columns])!r}. Remove one, or name their visits."
        )


def attach(visits: pd.DataFrame, rows: pd.DataFrame, where: str) -> pd.DataFrame:
    """`visits` with the columns of `rows`, per person or per visit, which take precedence."""
    if "session_id" in rows and (visits["session_id"] == NO_SESSION).all():
        one_each = not match_keys(rows, ["participant_id"]).has_duplicates
        rows = rows.drop(columns="session_id") if one_each else rows
    key = [column for column in VISIT_KEY if column in rows]
    check_unique(rows, key, where)
    matched = rows.set_index(match_keys(rows, key)).reindex(match_keys(visits, key))
    attached = visits.copy()
    for column, values in matched.drop(columns=key).set_axis(visits.index).items():
        if column == "age" and column in visits and "session_id" not in key:
            values = values.mask(visits["age"].notna())  # an age at the visit is the better one
        attached[column] = (
            values.where(values.notna(), visits[column]) if column in visits else values
        )
    return attached


def unmatched_people(these: pd.Series, those: pd.Series) -> list[str]:
    return these[~these.map(label_key).isin(those.map(label_key))].unique().tolist()


def complete_visits(visits: pd.DataFrame) -> pd.DataFrame:
    """Indexed by `VISIT_KEY` in order of person and time, with `VISIT_COLUMNS` first.

    `group` is what a person is trained as: NaN for other diagnoses and for one that changes.
    """
    clinical = visits.columns.difference([*VISIT_KEY, *VISIT_COLUMNS], sort=False)
    visits = visits.reindex(columns=[*VISIT_KEY, *VISIT_COLUMNS, *clinical])
    text = dict.fromkeys(["diagnosis", "sex", "site", "scanner"], object)
    visits = _in_order(visits.astype({**text, "acq_time": "datetime64[ns]", "age": float}))
    people = visits.groupby("participant_id", sort=False)
    for column in ("diagnosis", "sex", "site"):  # often filled in at one visit only
        constant = people[column].transform("first").where(people[column].transform("nunique") == 1)
        visits[column] = visits[column].where(visits[column].notna(), constant)
    visits["group"] = visits["participant_id"].map(people["diagnosis"].agg(_group)).astype(object)
    spellings = visits["site"].map(str.casefold, na_action="ignore")
    visits["site"] = visits["site"].groupby(spellings).transform("first")
    return visits.set_index(VISIT_KEY)


def reasons_not_trained(visits: pd.DataFrame) -> pd.Series:
    """By visit, for the people who have no `group`."""

    def reason(diagnoses: pd.Series) -> str:
        names = diagnoses.dropna().unique()
        if len(names) > 1:
            return f"diagnosis changes between visits ({' to '.join(names)})"
        return f"other diagnosis ({names[0]})" if len(names) else "no diagnosis"

    return visits.loc[visits["group"].isna(), "diagnosis"].groupby(level=0).transform(reason)


def _group(diagnoses: pd.Series) -> str | None:
    names = set(diagnoses.dropna())
    if len(names) > 1 and names <= set(MSA_GROUPS):
        subtypes = names - {MSA}
        return subtypes.pop() if len(subtypes) == 1 else MSA
    return names.pop() if len(names) == 1 and names <= {CONTROL, *PATIENT_GROUPS} else None


def _in_order(visits: pd.DataFrame) -> pd.DataFrame:
    """A clock orders a person's visits only if all of them have it; ties fall to the next."""
    person = visits["participant_id"]
    names = sorted(set(visits["session_id"]), key=lambda name: (natural_key(name), name))
    clocks = pd.DataFrame({"person": person})
    for clock in ("acq_time", "age"):
        clocks[clock] = visits[clock].where(visits[clock].notna().groupby(person).transform("all"))
    clocks["name"] = visits["session_id"].map({name: rank for rank, name in enumerate(names)})
    deciding = [
        clocks[clock].groupby(person).transform("nunique") > 1 for clock in ("acq_time", "age")
    ]
    visits = visits.assign(ordered_by=np.select(deciding, ["acq_time", "age"], "name"))
    visits = visits.loc[clocks.sort_values(list(clocks)).index]
    return visits.assign(visit_order=visits.groupby("participant_id").cumcount() + 1)


def _ages(table: UserTable, column: str, years_per_unit: float) -> pd.Series:
    capped = table.cells[column].map(lambda age: age.strip("+> ") if isinstance(age, str) else age)
    ages = UserTable(table.name, capped.to_frame()).numbers(column) * years_per_unit
    if (wrong := (ages <= 0) | (ages > MAX_AGE_YEARS)).any():
        raise table.fault(
            wrong.idxmax(), column, "is no age in years. Correct it, or leave it empty."
        )
    return ages


def _sexes(table: UserTable, column: str) -> pd.Series:
    typed = table.text(column)
    sexes = typed.map(lambda word: SEX_OF_WORD.get(word.casefold()), na_action="ignore")
    if len(unknown := typed[sexes.isna()].dropna().unique()):
        log.warning(
            "%s: sex %s is not M or F, so it is taken as missing. The score does not use it.",
            table.name,
            listed(unknown),
        )
    return sexes.astype(object)
