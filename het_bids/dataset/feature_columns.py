"""Decides which columns of a table are regional measures."""

import logging
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import pandas as pd

from het_bids.dataset.clinical_terms import USUAL_NAMES
from het_bids.errors import InputError
from het_bids.files.cells import UserTable, plain
from het_bids.score.wording import listed

log = logging.getLogger(__name__)

HEAD_SIZE_NAMES = (
    "EstimatedTotalIntraCranialVol", "eTIV", "IntraCranialVol", "TotalIntracranialVolume",
    "total intracranial", "intracranial volume", "ICV", "TIV", "sbTIV",
)  # fmt: skip

# A column is not imaging if any word of its name is one of these, or it holds a scale's name.
NOT_IMAGING_WORDS = frozenset(
    """id index unnamed row number visit session timepoint dx diagnosis group label class target
    case status subtype outcome cohort arm age sex gender site scanner date time day days week weeks
    month months year years yrs interval duration onset survival education edu handedness height
    weight bmi bp sbp dbp systolic diastolic hr dose led ledd levodopa cass tst hy hoehn yahr sara
    icars moca mmse fab ess bdi hads iq fiq viq piq pasat upsit rbd rbdsq scopa pdq nmss adl score
    scores scale clinical severity stage nfl gfap tau amyloid synuclein plasma serum apoe qc snr cnr
    motion fd euler holes tesla nscans icv tiv etiv het""".split()  # noqa: SIM905
)
_SCALE = re.compile("umsars|updrs|compass|intracranial|disease|symptom")
# Ratings and codes are small whole or half numbers; no regional measure is.
MAX_RATING = 200
MISSING_CODES = (-99, -999, -9999)


def matching(columns: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """In the table's order and any letter case. `*` stands for any text."""
    return [
        column
        for column in columns
        if any(
            column.casefold() == each.casefold() or fnmatchcase(column.casefold(), each.casefold())
            for each in patterns
        )
    ]


def read_features(table: UserTable, candidates: list[str], wanted: Sequence[str]) -> pd.DataFrame:
    """The `wanted` columns, or else those of the `candidates` that can only be measures.

    They are sorted, so that the order of a table's columns changes no score.
    """
    candidates = sorted(candidates, key=str.casefold)
    if wanted:
        features = _numbers(table, matching(candidates, wanted))
    else:
        named = [column for column in candidates if not _is_named_as_other(column)]
        # A column that is mostly numbers is a measure with a typing error, which must be seen.
        features = _numbers(table, [name for name in named if table.numeric_share(name) >= 0.5])
        ratings = [name for name, values in features.items() if _is_rating(values)]
        if len(ratings) < (features.nunique() > 1).sum():  # else they are rounded measures
            features = features.drop(columns=ratings)
    return without_missing_codes(features, table.name)


def without_missing_codes(features: pd.DataFrame, where: str) -> pd.DataFrame:
    """No volume, FA or MD is 0, but a value that has been centred may be."""
    coded = features.isin(MISSING_CODES)
    if not ((features < 0) & ~coded).any(axis=None):
        coded |= features == 0
    if coded.any(axis=None):
        columns = listed(features.columns[coded.any()])
        log.warning("%s: 0 or a code like -999 is taken as not measured, in %s.", where, columns)
    return features.mask(coded)


def per_head_size(volumes: pd.DataFrame, head_size: pd.Series | None) -> tuple[pd.DataFrame, str]:
    """The volumes as fractions of the head, and how they became so."""
    if head_size is None or volumes.median().max() < 1:
        log.info("Volumes are used as given: they should already be fractions of head size.")
        return volumes, "as given"
    log.info("Volumes are divided by column '%s'.", head_size.name)
    return volumes.div(head_size.where(head_size > 0), axis=0), "intracranial volume"


def check_patterns_match(columns: list[str], patterns: Sequence[str], option: str) -> None:
    if unmatched := [pattern for pattern in patterns if not matching(columns, [pattern])]:
        raise InputError(f"{option}: no column matches {listed(unmatched)}. Check the spelling.")


def _numbers(table: UserTable, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: table.numbers(name) for name in columns}, table.cells.index)


def _is_named_as_other(column: str) -> bool:
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).casefold())
    is_role = any(plain(column) == plain(name) for names in USUAL_NAMES.values() for name in names)
    is_word = not NOT_IMAGING_WORDS.isdisjoint([*words, plain(column).rstrip("0123456789")])
    return is_role or is_word or bool(_SCALE.search(plain(column)))


def _is_rating(values: pd.Series) -> bool:
    measured = values[~values.isin(MISSING_CODES)].dropna()
    return measured.nunique() > 1 and ((measured % 0.5 == 0) & (measured.abs() <= MAX_RATING)).all()
