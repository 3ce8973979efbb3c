"""Reads a table as people save it: CSV, TSV or xlsx, with title rows and blank rows."""

import csv
import io
import logging
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from het_bids.errors import ExitCode, InputError
from het_bids.files.cells import UserTable

log = logging.getLogger(__name__)

MAX_BYTES = 200 * 10**6
MAX_ROWS = 100_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20 * 10**6
DELIMITERS = "\t;,| "

Row = tuple[int, list[Any]]


def read_user_table(path: Path) -> UserTable:
    """Cells are kept as typed, and indexed by the row numbers that a spreadsheet shows."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.", ExitCode.MISSING_INPUT)
    _check_size(path, path.stat().st_size)
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    rows = _filled_rows(path, _workbook_rows(path) if is_workbook else _text_rows(path))
    if not rows:
        raise InputError(f"{path} is empty. Give a table with a header row.")
    (header_row, header), *body = rows[_header_position(rows) :]
    names = [str(name) for name in header]
    _check_names(path, header_row, names)
    named = [index for index, name in enumerate(names) if name]
    for number, cells in body:
        too_short = len(cells) <= named[-1] and not is_workbook
        if too_short or (not is_workbook and any(cell != "" for cell in cells[len(names) :])):
            raise InputError(
                f"{path}, row {number}: {len(cells)} cells, where the header in row {header_row} "
                f"has {len(names)}. Complete or remove the row, and quote cells that hold commas."
            )
        cells += [""] * (len(names) - len(cells))
    for index in sorted(set(range(1, max(len(cells) for _, cells in rows))) - set(named)):
        if any(cell != "" for _, cells in body for cell in cells[index : index + 1]):
            log.warning("%s: column %d has no name, so it is not used.", path, index + 1)
    records = {number: [cells[index] for index in named] for number, cells in body}
    records = {number: cells for number, cells in records.items() if any(c != "" for c in cells)}
    columns = [names[index] for index in named]
    return UserTable(str(path), pd.DataFrame(records.values(), records, columns, dtype=object))


def _header_position(rows: list[Row]) -> int:
    """Titles and banners above the header fill few of the columns."""
    widths = [sum(cell != "" for cell in cells) for _, cells in rows]
    least = 0.75 * max(widths)
    start = next(index for index, width in enumerate(widths) if width >= least)
    if start and rows[start - 1][1][0] == "" and widths[start - 1] == widths[start] - 1:
        start -= 1  # a narrow table whose first column, of row numbers, has no name
    return start


def _text_rows(path: Path) -> Iterator[Row]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text or an .xlsx file. Save it as 'CSV UTF-8' or as .xlsx."
        ) from error
    number = 0
    try:
        delimiter = max(DELIMITERS, key=lambda each: _n_alike_rows(text, each))
        for number, cells in enumerate(_split(text, delimiter, strict=True), 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}. Check its quotes.") from error


def _split(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _n_alike_rows(text: str, delimiter: str) -> tuple[bool, int]:
    """How many of the first rows this delimiter splits into one number of cells."""
    rows = islice(_split(text[: 10**6], delimiter), 50)
    n_alike = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
    # Spaces also occur within cells, so they divide columns only if nothing else does.
    return (delimiter != " " and n_alike > 1), (0 if delimiter == " " and n_alike < 2 else n_alike)


def _workbook_rows(path: Path) -> Iterator[Row]:
    """Of the first sheet that is not hidden."""
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(entry.file_size for entry in archive.infolist()))
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = [each for each in book.worksheets if each.sheet_state == "visible"][0]  # noqa: RUF015
            sheet.reset_dimensions()
            for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                yield number, ["" if cell is None else cell for cell in cells]
    except InputError:
        raise
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is damaged or not a workbook. Save it again as .xlsx.") from error


def _filled_rows(path: Path, rows: Iterable[Row]) -> list[Row]:
    filled: list[Row] = []
    widest = 0
    for number, cells in rows:
        cells = [
            normalize("NFC", cell).strip() if isinstance(cell, str) else cell for cell in cells
        ]
        if any(cell != "" for cell in cells):
            filled.append((number, cells))
            widest = max(widest, len(cells))
        if len(filled) > MAX_ROWS or widest > MAX_COLUMNS or len(filled) * widest > MAX_CELLS:
            raise InputError(
                f"{path}, row {number}: above the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
                f"columns or {MAX_CELLS:,} cells. Keep one row per visit and one column per region."
            )
    return filled


def _check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"{path} holds {n_bytes / 1e6:,.0f} MB, above the limit of {MAX_BYTES / 1e6:.0f} MB. "
            "Keep one row per visit and one column per region."
        )


def _check_names(path: Path, row: int, names: list[str]) -> None:
    counts = Counter(name.casefold() for name in names if name)
    if repeated := [name for name in names if counts[name.casefold()] > 1]:
        raise InputError(
            f"{path}, row {row}: the header names column '{repeated[0]}' twice. Rename or remove "
            "one, or add a header if there is none."
        )
