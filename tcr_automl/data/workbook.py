"""Reads the table in an xlsx workbook."""

import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import IO, Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from tcr_automl.data import layout
from tcr_automl.data.raw import Raw
from tcr_automl.data.settings import MOST_COLUMNS, Reading, check_size
from tcr_automl.errors import TcrError, suggestion

# A cell that is only formatted closes its own tag, and does not count.
FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""")
CHUNK_BYTES = 1 << 22
# Calamine sets memory aside for the whole rectangle around the filled cells, and aborts the process if it gets none.
LARGE_AREA = 5_000_000
LEAST_FILLED_SHARE = 0.02
EXACT_INTEGERS = 2**53  # A float holds each whole number up to this one.


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_extent(sheet: IO[bytes]) -> None:
    """Refuses a sheet that a far-off cell makes huge. The size that it declares is often wrong."""
    count, rows, columns, last_letters, rest = 0, 0, 0, b"", b""
    while chunk := sheet.read(CHUNK_BYTES):
        whole_tags, end, rest = (rest[-CHUNK_BYTES:] + chunk).rpartition(b">")
        cells = FILLED_CELL.findall(whole_tags + end)
        count += len(cells)
        rows = max([rows, *(int(row) for _, row in cells)])
        last_letters = max({last_letters, *(letters for letters, _ in cells)}, key=_column_number)
        columns = _column_number(last_letters)
    area = rows * columns
    if columns > MOST_COLUMNS or (area > LARGE_AREA and count < LEAST_FILLED_SHARE * area):
        raise TcrError(
            f"a sheet reaches to {last_letters.decode()}{rows}, though only {count:,} of its cells are filled. Delete "
            "what stands far outside the table"
        )
    check_size("it", rows=rows, columns=columns)


def _check_archive(file: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        check_size("it", size=sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as part:
                _check_extent(part)


def _is_number(cell: Any) -> bool:
    return type(cell) in (int, float)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < EXACT_INTEGERS:
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _texts(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in rows]


def _column(name: str, cells: Sequence[Any]) -> pl.Series:
    """A column of one type has that type, and any other is text. An error value such as #NAME? comes as empty."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(name, values, dtype=pl.Float64, strict=False)
        is_whole = ((numbers % 1 == 0) & (numbers.abs() < EXACT_INTEGERS)).all()
        return numbers.cast(pl.Int64) if is_whole else numbers
    if types == {date, datetime}:
        return pl.Series(name, [datetime.combine(day, time()) if type(day) is date else day for day in values])
    if types == {timedelta}:
        return pl.Series(name, values, dtype=pl.Duration("ms"))
    if len(types) == 1:
        return pl.Series(name, values)
    return pl.Series(name, [None if cell is None else _text(cell) for cell in values], dtype=pl.String)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(book: CalamineWorkbook, reading: Reading, expected: list[str]) -> str:
    if reading.sheet is not None:
        if reading.sheet not in book.sheet_names:
            raise TcrError(f"it has no sheet {reading.sheet!r}. {suggestion(reading.sheet, book.sheet_names)}")
        return reading.sheet
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    tops = {name: _texts(_sheet(book, name).to_python(nrows=layout.TOP_ROWS)) for name in book.sheet_names}
    filled = [name for name, top in tops.items() if any(map(layout.filled, top))]
    if not filled:
        raise TcrError("it is empty")
    least_filled = min(2, max(layout.filled(row) for name in filled for row in tops[name]))

    def has_header(name: str) -> bool:
        return any(layout.names_found(row, expected) and layout.filled(row) >= least_filled for row in tops[name])

    fitting = list(filter(has_header, filled)) or filled
    if len(fitting) > 1:
        raise TcrError(f"the sheets {fitting} could each be meant. Choose one with the sheet option")
    return fitting[0]


def read_workbook(file: Path, reading: Reading, expected: list[str]) -> Raw:
    _check_archive(file)
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet = _sheet(book, _sheet_name(book, reading, expected))
            rows, (top_row, _) = sheet.to_python(), sheet.start or (0, 0)
    except CalamineError as error:
        raise TcrError(str(error)) from error
    top = _texts(rows[: layout.TOP_ROWS])
    first = layout.first_row(top, expected, reading)
    title = [top_row + at + 1 for at in range(first) if layout.filled(top[at])]
    width = len(top[first])
    # An empty row only sets rows apart, unless the table has one column, in which it is a missing value.
    used = [at for at in range(first + reading.has_header, len(rows)) if width == 1 or rows[at].count("") < width]
    columns, stored_numbers = [], {}
    for position in range(width):
        cells = [rows[at][position] for at in used]
        columns.append(column := _column(str(position), cells))
        if column.dtype == pl.String and any(map(_is_number, cells)):
            numbers = [float(cell) if _is_number(cell) else None for cell in cells]  # type: ignore[arg-type]
            stored_numbers[column.name] = pl.Series(numbers, dtype=pl.Float64)
    body = Raw(
        pl.DataFrame(columns),
        pl.Series(used, dtype=pl.Int64) + top_row + 1,
        is_text=True,
        separator="\t",  # Like a tab, a sheet's cell border says nothing about the decimal mark.
        notes=tuple(layout.title_notes(title, "row")),
        stored_numbers=stored_numbers,
    )
    return layout.with_names(body, top[first], reading)
