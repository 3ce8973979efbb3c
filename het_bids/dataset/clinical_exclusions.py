"""The visits that a user asks to leave out."""

from pathlib import Path

import pandas as pd

from het_bids.dataset.clinical import read_ids
from het_bids.dataset.clinical_terms import USUAL_NAMES, label_key
from het_bids.errors import InputError
from het_bids.files.user_table import read_user_table

MODALITIES_OF_WORD = {
    **{modality: (modality,) for modality in ("volume", "fa", "md", "fw")},
    **dict.fromkeys(("anat", "t1w"), ("volume",)),
    "dwi": ("fa", "md", "fw"),
}


def read_exclusions(path: Path, visits: pd.Index, modalities: list[str]) -> pd.DataFrame:
    """`VISIT_KEY`, `modality` and `reason`. An empty visit or modality means all of them.

    A row that matches no visit is an error, since the scan that was meant would be trained on.
    """
    table = read_user_table(path)
    if not (id_column := table.find(*USUAL_NAMES["participant_id"])):
        raise InputError(f"{path} has no participant_id column. Add a header row that names it.")
    visit_column = table.find(*USUAL_NAMES["session_id"])
    modality_column, reason_column = table.find("modality"), table.find("reason")
    blank = pd.Series("", table.cells.index)
    sessions, words, reasons = (
        table.text(column).fillna("") if column else blank
        for column in (visit_column, modality_column, reason_column)
    )
    person_keys, session_keys = (visits.get_level_values(level).map(label_key) for level in (0, 1))
    excluded = []
    for row, person in read_ids(table, id_column).items():
        chosen = person_keys == label_key(person)
        if not chosen.any():
            raise table.fault(row, id_column, "matches nobody. Correct or remove the row.")
        if visit_column and sessions[row]:
            chosen &= session_keys == label_key(sessions[row])
            if not chosen.any():
                raise table.fault(row, visit_column, f"is no visit of {person}. Correct the row.")
        named = MODALITIES_OF_WORD.get(words[row].casefold(), () if words[row] else modalities)
        if modality_column and not named:
            choices = ", ".join(MODALITIES_OF_WORD)
            raise table.fault(row, modality_column, f"is not a modality. Use {choices}.")
        reason = f"excluded by {path.name}: {reasons[row]}".removesuffix(": ")
        excluded += [
            (*visit, each, reason)
            for visit in visits[chosen]
            for each in modalities
            if each in named
        ]
    return pd.DataFrame(excluded, columns=[*visits.names, "modality", "reason"])
