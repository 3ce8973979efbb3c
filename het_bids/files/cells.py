"""Turns the cells of a user's table into text, numbers and dates, and never guesses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from het_bids.errors import InputError

MISSING_WORDS = frozenset(
    ("", "n/a", "na", "n.a.", "nan", "null", "none", "missing", "unknown", "?", ".", "-", "--")
) | {"\N{EN DASH}", "\N{EM DASH}", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!"}

# 1,234 and 1.234 are either a thousand or so, or one or so.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\xa0\u202f\N{RIGHT SINGLE QUOTATION MARK}", "-  '")


@dataclass(frozen=True)
class UserTable:
    """`cells` holds text, or the numbers and dates of a workbook, indexed by row number."""

    name: str
    cells: pd.DataFrame

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its case and punctuation."""
        columns = {plain(column): column for column in self.cells.columns[::-1]}
        return next((columns[plain(name)] for name in names if plain(name) in columns), None)

    def fault(self, row: int, column: str, cause_and_remedy: str) -> InputError:
        cell = _as_text(self.cells.at[row, column])
        return InputError(f"{self.name}, row {row}, column {column!r}: {cell!r} {cause_and_remedy}")

    def typed(self, column: str) -> pd.Series:
        """Exactly as typed, so that an ID may be `001` or `NA`."""
        return self.cells[column].map(_as_text).astype(object)

    def text(self, column: str) -> pd.Series:
        """NaN where missing."""
        typed = self.typed(column)
        return typed.mask([cell.casefold() in MISSING_WORDS for cell in typed])

    def numeric_share(self, column: str) -> float:
        """Of the cells that are filled, those that look like numbers; 1 if none is filled."""
        cells = [cell.translate(_TYPOGRAPHY) for cell in self.text(column).dropna()]
        is_number = [any(form.fullmatch(cell) for form in _NUMBER.values()) for cell in cells]
        return float(np.mean(is_number)) if cells else 1.0

    def numbers(self, column: str) -> pd.Series:
        """NaN where missing. A cell that is no number, or could be two, is an error."""
        cells = self.cells[column]
        mark = _decimal_mark(cells)
        values = [self._number(row, column, cell, mark) for row, cell in cells.items()]
        return pd.Series(values, cells.index, float)

    def dates(self, column: str) -> pd.Series:
        """In UTC. Day and month may come in either order, if only one order fits every row."""
        text = self.text(column)
        dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        others = text[dates.isna()].dropna().astype(str)
        if len(others):
            spaced = others.str.split(r"\s+\d+:").str[0].str.replace(r"[-/., ]+", " ", regex=True)
            forms = ["%d %m %Y", "%d %m %y", "%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y"]
            forms += ["%B %d %Y"] if others.str.contains(r"\.").all() else ["%m %d %Y", "%m %d %y"]
            tried = [pd.to_datetime(spaced, format=f, errors="coerce", utc=True) for f in forms]
            best, *rivals = sorted(tried, key=lambda reading: reading.isna().sum())
            doubtful = best.isna()
            for rival in rivals:
                doubtful |= (rival != best) & rival.notna().all()
            if doubtful.any():
                raise self.fault(
                    doubtful.idxmax(), column, "is not one clear date. Write it as 2024-01-31."
                )
            dates[best.index] = best
        return dates.dt.tz_localize(None)

    @cached_property
    def _table_mark(self) -> str | None:
        return _decimal_mark(self.cells.to_numpy().ravel())

    def _number(self, row: int, column: str, cell: Any, column_mark: str | None) -> float:
        if isinstance(cell, int | float | np.number) and not np.isinf(cell):
            return float(cell)
        text = _as_text(cell).translate(_TYPOGRAPHY)
        if text.casefold() in MISSING_WORDS:
            return np.nan
        if _AMBIGUOUS.fullmatch(text):
            marks = [column_mark or self._table_mark or self._lone_point(row, column, text)]
        else:
            marks = [mark for mark, form in _NUMBER.items() if form.fullmatch(text)]
        if marks:
            digits = re.sub(rf"[^\deE+\-{marks[0]}]", "", text)
            if np.isfinite(value := float(digits.replace(",", "."))):
                return value
        raise self.fault(row, column, "is not a number. Correct it, or leave the cell empty.")

    @cached_property
    def _has_hundreds(self) -> dict[str, bool]:
        return {name: self.typed(name).str.fullmatch(r"\d{3}").any() for name in self.cells}

    def _lone_point(self, row: int, column: str, text: str) -> str:
        """With no other evidence a point is decimal, unless whole hundreds stand beside it."""
        if "." in text and not self._has_hundreds[column]:
            return "."
        raise self.fault(
            row, column, "may or may not hold a thousands separator. Save numbers without one."
        )


def plain(name: str) -> str:
    """`MSA-C`, `msa_c` and `MSAc` become the same."""
    return re.sub(r"[\W_]", "", name.casefold())


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _decimal_mark(cells: Iterable[Any]) -> str | None:
    """The mark that every number which can be read in only one way uses, if there is one."""
    found = set()
    for cell in cells:
        if isinstance(cell, str) and not _AMBIGUOUS.fullmatch(cell):
            fitting = [mark for mark, form in _NUMBER.items() if form.fullmatch(cell)]
            if len(fitting) == 1:
                found.add(fitting[0])
    return found.pop() if len(found) == 1 else None
