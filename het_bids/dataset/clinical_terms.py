"""The words that labs use for columns, groups and visits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from het_bids.errors import ExitCode, InputError
from het_bids.files.cells import UserTable, plain
from het_bids.score.cohort import CONTROL, MSA, MSA_C, MSA_P, PD

# By our name for each column. The first that a table has is taken.
USUAL_NAMES = {
    "participant_id": (
        "participant_id", "id", "subject_id", "subject", "sub_id", "subj_id", "subj", "sub",
        "participant", "patient_id", "patient", "ptid", "patno",
    ),
    "session_id": ("session_id", "visit", "visit_id", "session", "ses", "timepoint", "event_id"),
    "diagnosis": ("diagnosis", "dx", "group", "dx_group"),
    "age": ("age", "age_at_scan", "age_at_visit", "age_years"),
    "sex": ("sex", "gender"),
    "site": ("site", "site_id", "centre", "center"),
    "scanner": ("scanner", "scanner_model"),
    "acq_time": ("acq_time", "scan_date", "visit_date", "exam_date", "date"),
}  # fmt: skip
OPTION_OF_COLUMN = {
    "participant_id": "--id-column",
    "session_id": "--visit-column",
    "elapsed_time": "--time-column",
    "chosen_umsars": "--umsars-column",
}

_GROUP_WORDS = {
    CONTROL: "con hc cn nc ctl ctrl control controls healthy healthycontrol healthycontrols normal",
    PD: "pd ipd parkinson parkinsons parkinsondisease parkinsonsdisease",
    MSA: "msa multiplesystematrophy",
    MSA_C: "msac msacerebellar",
    MSA_P: "msap msaparkinsonian",
}
GROUP_OF_WORD = {word: group for group, words in _GROUP_WORDS.items() for word in words.split()}
SEX_OF_WORD = {"m": "M", "male": "M", "man": "M", "f": "F", "female": "F", "woman": "F"}
SEX_OF_WORD |= {"o": "O", "other": "O"}

_EARLY_VISITS = {"screening": -2, "sc": -2, "baseline": -1, "base": -1, "bl": -1, "pre": -1}
_MONTHS_PER_UNIT = {"d": 1 / 30.44, "w": 7 / 30.44, "m": 1, "y": 12}
_UNIT = "(d|days?|w|wk|weeks?|m|mo|months?|y|yr|years?)"


@dataclass(frozen=True)
class Vocabulary:
    """A user's own words: `columns` by our names for them, and our groups by their `labels`.

    A named column must exist, unless it is `optional`.
    """

    columns: Mapping[str, str | None] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    optional: tuple[str, ...] = ()

    def roles(self, table: UserTable) -> dict[str, str]:
        """The table's columns by our names for them."""
        named = {role: table.find(name) for role, name in self.columns.items() if name}
        usual = {role: table.find(*names) for role, names in USUAL_NAMES.items()}
        usual = {role: column for role, column in usual.items() if column not in named.values()}
        return {role: column for role, column in (usual | named).items() if column}

    def check_found(self, found: set[str], where: str) -> None:
        for role, name in self.columns.items():
            if name and role not in (*found, *self.optional):
                option = OPTION_OF_COLUMN.get(role, f"--{role}-column")
                raise InputError(f"{where} has no column '{name}'. Correct {option}.")

    def diagnoses(self, typed: pd.Series) -> pd.Series:
        """Our labels for the groups that we know, and the rest as typed."""
        own = {yours.casefold(): _our_group(ours) for yours, ours in self.labels.items()}
        return typed.map(
            lambda text: own.get(text.casefold()) or GROUP_OF_WORD.get(plain(text), text),
            na_action="ignore",
        ).astype(object)


def _our_group(word: str) -> str:
    if plain(word) not in GROUP_OF_WORD:
        raise InputError(
            f"--group-labels: '{word}' is not a group. Use {', '.join(_GROUP_WORDS)}.",
            ExitCode.USAGE,
        )
    return GROUP_OF_WORD[plain(word)]


def label_key(label: str) -> str:
    """What IDs and visits are matched by: `sub-A01` is `a01`, but `001` is not `1`."""
    return re.sub("^(sub|ses)-", "", label.casefold())


def natural_key(visit: str) -> tuple[float, list[str | float]]:
    """Puts `ses-2` before `ses-10`, `baseline` before `followup`, and `m6` before `y1`."""
    label = label_key(visit)
    if (word := plain(label)) in _EARLY_VISITS:
        return _EARLY_VISITS[word], []
    if re.fullmatch(rf"{_UNIT}\d+|\d+{_UNIT}", word):
        count, unit = re.sub(r"\D", "", word), re.sub(r"\d", "", word)
        return 1, [float(count) * _MONTHS_PER_UNIT[unit[0]]]
    parts = re.split(r"(\d+(?:\.\d+)?)", label)
    return 0, [float(part) if index % 2 else plain(part) for index, part in enumerate(parts)]
