"""Reads CSV and its kin. Every line becomes a row, or is counted in a note, or causes an error that names it."""

import io
from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path
from typing import Any

import polars as pl

from tcr_automl.data import layout, regular
from tcr_automl.data.decoding import read_utf8
from tcr_automl.data.numbers import plain_dtype
from tcr_automl.data.raw import Raw, left_out
from tcr_automl.data.records import NUMBER, Dialect, Record, records
from tcr_automl.data.settings import SAMPLE, Reading, check_size, loose
from tcr_automl.errors import TcrError

SEPARATORS = "\t;|,"  # A tie goes to the first, since commas also stand inside numbers.
TOP_CHARACTERS = 1 << 20  # Very wide tables show their layout in fewer rows.
BATCH_CELLS = 500_000  # Python's strings are large, so they move into Polars a batch at a time.


@dataclass(frozen=True)
class Body:
    """The part of a file below its header."""

    content: bytes  # The whole file.
    dialect: Dialect
    skipped: int  # How many lines stand above it.
    names: list[str]

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def least_width(self) -> int:
        """A row may end before columns that have no name, which a separator at the end of the header makes."""
        return max((at + 1 for at, name in enumerate(self.names) if name), default=self.width)

    @property
    def text_schema(self) -> dict[str, Any]:
        return {str(at): pl.String for at in range(self.width)}


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _rows_of_one_width(rows: list[list[str]]) -> int:
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _separator(top: list[str], expected: list[str]) -> str:
    """The separator that brings out the expected column names or, where they leave it open, the most even rows."""
    split = {separator: [one.cells for one in records(top, Dialect(separator))] for separator in SEPARATORS}

    def merit(separator: str) -> tuple[int, bool]:
        found = [(layout.names_found(row, expected), len(row) > 1) for row in split[separator]]
        return max((pair for pair in found if pair[0]), default=(0, True))

    merits = {separator: merit(separator) for separator in SEPARATORS}
    names_found, has_columns = best = max(merits.values())
    if names_found and not has_columns:
        return "\t"  # The table has one column, so a comma in it is part of a value.
    candidates = [separator for separator in SEPARATORS if merits[separator] == best]
    return max(candidates, key=lambda separator: _rows_of_one_width(split[separator]))


def _sampled_rows(body: Body) -> list[list[str]]:
    """Full rows from all over the file."""
    stream = io.BytesIO(body.content)
    start = sum(map(len, islice(stream, body.skipped)))
    step = (len(body.content) - start) // SAMPLE + 1
    rows = []
    while line := stream.readline():
        rows.append(next(records([line.decode()], body.dialect)).cells)
        if step > len(line):
            stream.seek(step - len(line), io.SEEK_CUR)
            stream.readline()
    return [row for row in rows if len(row) == body.width]


def _number_schema(body: Body, reading: Reading) -> dict[str, Any]:
    """Types for the columns that a sample shows to be plain numbers. Polars is quickest when it parses those itself."""
    schema = body.text_schema
    names = reading.column_names or [name or f"column_{at + 1}" for at, name in enumerate(body.names)]
    if len(names) != body.width:
        return schema
    not_numbers = {loose(name) for name, kind in reading.column_types.items() if kind != "number"}
    for at, cells in enumerate(zip(*_sampled_rows(body), strict=True)):
        if loose(names[at]) not in not_numbers:
            schema[str(at)] = plain_dtype(cells, reading.decimal)
    return schema


def _read_regular(body: Body, schema: dict[str, Any], line_count: int) -> Raw | None:
    """The table as Polars reads it, if each line is blank or is one full row."""
    separator = body.dialect.separator
    try:
        table = pl.read_csv(body.content, has_header=False, skip_lines=body.skipped, schema=schema, separator=separator)
    except pl.exceptions.PolarsError:
        return None
    if not line_count or table.height != line_count:
        return None
    lines = pl.int_range(body.skipped + 1, body.skipped + 1 + line_count, eager=True)
    # Polars refuses a long row, but fills up a short one. So the lines that end in a gap get a second look.
    ends_in_gap = table.to_series(body.width - 1).is_null()
    blank_lines = []
    if ends_in_gap.any():
        doubtful = compress(islice(io.BytesIO(body.content), body.skipped, None), ends_in_gap.to_numpy())
        for number, line in zip(lines.filter(ends_in_gap), doubtful, strict=True):
            if b'"' in line:
                field_count = len(next(records([line.decode()], body.dialect)).cells)
            else:
                field_count = line.count(separator.encode()) + 1
            if field_count != body.width:
                if line.strip():
                    return None
                blank_lines.append(number)
    if b'"' in body.content:
        table = table.with_columns(pl.col(pl.String).replace("", None))
    with_point = frozenset(name for name, dtype in schema.items() if dtype == pl.Float64)
    raw = Raw(table, lines, read_with_point=with_point)
    return raw.filter(~lines.is_in(blank_lines)) if blank_lines else raw


def _wrong_length(record: Record, width: int) -> TcrError:
    count = len(record.cells)
    return TcrError(
        f"line {record.line} has {count} field{'s' * (count != 1)} where the table has {width}. Look there for a "
        "missing or stray separator or quote"
    )


def _is_footnote(record: Record, is_set_apart: bool) -> bool:
    """Whether a short line could be a remark below the table."""
    if record.line_count > 1 or any(map(NUMBER.fullmatch, record.cells)):
        return False
    return is_set_apart or layout.filled(record.cells) == 1


def _read_by_record(body: Body) -> Raw:
    """The slow way, which accounts for each line."""
    width, least_width = body.width, body.least_width
    batches: list[pl.DataFrame] = []
    rows: list[list[str]] = []
    lines: list[int] = []
    comments: list[int] = []
    long_rows: list[Record] = []
    footnotes: list[Record] = []
    is_set_apart = False
    for record in records(list(_lines(body.content)), body.dialect, body.skipped, width):
        cells = record.cells
        is_full = len(cells) >= least_width and not layout.filled(cells[width:])
        if not is_full and cells[0].startswith("#") and not any(map(NUMBER.fullmatch, cells[1:])):
            comments += range(record.line, record.line + record.line_count)
        elif record.has_stray_quote:
            raise TcrError(
                f"line {record.line} opens a quote that does not close in its row. Remove the quote; or double it, "
                "and put the whole cell in quotes"
            )
        elif not is_full and not layout.filled(cells):
            is_set_apart = True
        elif len(cells) < width and not is_full and _is_footnote(record, is_set_apart):
            footnotes.append(record)
        elif not is_full or (footnotes and layout.filled(cells)):
            raise _wrong_length(footnotes[0] if footnotes else record, width)
        else:
            is_set_apart = False
            rows.append(cells[:width] + [""] * (width - len(cells)))
            lines.append(record.line)
            if record.line_count > 1:
                long_rows.append(record)
            if len(rows) * width >= BATCH_CELLS:
                batches.append(pl.DataFrame(rows, schema=body.text_schema, orient="row"))
                rows = []
    batches.append(pl.DataFrame(rows, schema=body.text_schema, orient="row"))
    table = pl.concat(batches).select(pl.all().replace("", None))
    notes = _notes(comments, footnotes, long_rows)
    return Raw(table, pl.Series(lines, dtype=pl.Int64), notes=tuple(notes))


def _notes(comments: list[int], footnotes: list[Record], long_rows: list[Record]) -> list[str]:
    notes = []
    if comments:
        notes.append(left_out("of comment", len(comments), f"line {comments[0]}"))
    if footnotes:
        notes.append(left_out("below the table", len(footnotes), f"line {footnotes[0].line}"))
    if long_rows:
        count = sum(record.line_count - 1 for record in long_rows)
        lines = "1 line continues" if count == 1 else f"{count:,} lines continue"
        notes.append(f"{lines} a quoted cell, first that of line {long_rows[0].line}.")
    return notes


def _read_body(body: Body, reading: Reading, parse_numbers: bool) -> Raw:
    content = body.content
    has_old_line_ends = regular.has_old_line_ends(content)
    line_count = regular.count_lines(content) - body.skipped
    check_size("it", rows=content.count(b"\r") if has_old_line_ends else line_count, columns=body.width)
    if has_old_line_ends or not regular.has_proper_quotes(content, body.dialect.separator):
        return _read_by_record(body)
    schema = _number_schema(body, reading) if parse_numbers else body.text_schema
    raw = _read_regular(body, schema, line_count)
    if raw is None and schema != body.text_schema:
        raw = _read_regular(body, body.text_schema, line_count)
    return raw or _read_by_record(body)


def read_delimited(
    file: Path, reading: Reading, expected: list[str], *, assumed_encoding: str, parse_numbers: bool
) -> Raw:
    """Cells stay text, except that `parse_numbers` lets columns of plain numbers come as numbers."""
    content, notes = read_utf8(file, reading.encoding, assumed_encoding)
    top_lines = _lines(content).readlines(TOP_CHARACTERS)[: layout.TOP_ROWS]
    dialect = Dialect(_separator(top_lines, expected))
    top = list(records(top_lines, dialect))
    first = layout.first_row([record.cells for record in top], expected, reading)
    header = top[first]
    check_size("it", columns=len(header.cells))
    title = [record for record in top[:first] if layout.filled(record.cells)]
    notes += layout.title_notes([record.line + at for record in title for at in range(record.line_count)], "line")
    skipped = header.line - 1 + (header.line_count if reading.has_header else 0)
    body = Body(content, dialect, skipped, layout.header_names(header.cells, len(header.cells), reading))
    raw = _read_body(body, reading, parse_numbers)
    raw = replace(raw, line_word="line", is_text=True, separator=dialect.separator, notes=(*notes, *raw.notes))
    return layout.with_names(raw, header.cells, reading)
