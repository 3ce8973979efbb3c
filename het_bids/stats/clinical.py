"""Finds the paper's clinical scores among a lab's columns."""

import re

import pandas as pd

UMSARS = "UMSARS total"
_SCALES = re.compile(r"umsars|compass|(?<![a-z])(cass|tst)(total|score|percent|pct)?(?![a-z])")
_NOT_SCORES = re.compile("date|time|rater|version|item|change|delta")
_TOTAL = re.compile("(total)?umsars(total|tot|sum)?(score)?")
_PARTS = [
    re.compile(f"umsars(part)?({number})(total|tot|sum)?(score)?") for number in ("1|i", "2|ii")
]


def clinical_scores(visits: pd.DataFrame, umsars: pd.Series | None = None) -> pd.DataFrame:
    """Every column of UMSARS, CASS, COMPASS or TST. The UMSARS total comes first, as `UMSARS`.

    It is `umsars` if that is given, else a column named as the total, else parts I and II summed.
    """
    scores = {
        name: _numbers(column)
        for name, column in visits.items()
        if _SCALES.search(name.casefold()) and not _NOT_SCORES.search(name.casefold())
    }
    scores = {name: column for name, column in scores.items() if column.notna().any()}
    total, *parts = (_named(scores, pattern) for pattern in (_TOTAL, *_PARTS))
    if umsars is not None:
        scores = {UMSARS: _numbers(umsars), **{k: v for k, v in scores.items() if k != UMSARS}}
    elif total:
        scores = {UMSARS: scores.pop(total), **scores}
    elif all(parts):
        scores = {UMSARS: scores[parts[0]] + scores[parts[1]], **scores}
    return pd.DataFrame(scores, visits.index)


def _named(scores: dict[str, pd.Series], pattern: re.Pattern[str]) -> str:
    plain = {re.sub(r"[\W_]", "", name.casefold()): name for name in scores}
    return next((name for letters, name in plain.items() if pattern.fullmatch(letters)), "")


def _numbers(column: pd.Series) -> pd.Series:
    """None of these scales goes below 0 or beyond a few hundred, so -99 and 999 are codes."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    return numbers.where(numbers.between(0, 500))
