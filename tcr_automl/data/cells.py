"""Finds the table in a text file or a workbook. Text cells stay text here."""

import csv
import gzip
import io
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from tcr_automl.data.settings import MOST_BYTES, Reading, check_size, loose
from tcr_automl.errors import TcrError, suggestion

SEPARATORS = "\t;|,"  # a tie goes to the first, since commas also stand inside numbers
TOP_ROWS = 200
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
Row = Sequence[Any]


def _filled(row: Row) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in row)


def _hits(row: Row, expected: Iterable[str]) -> int:
    return len({loose(cell) for cell in row} & {loose(name) for name in expected})


def _first_row(top: list[Row], expected: list[str], reading: Reading) -> int:
    """Where the table starts, below any title: at the row with the expected names, or else the first full one."""
    if not any(map(_filled, top)):
        raise TcrError("it is empty")
    usual = Counter(filter(None, map(_filled, top))).most_common(1)[0][0]
    wide = [at for at, row in enumerate(top) if _filled(row) > usual / 2]
    return max(wide, key=lambda at: (_hits(top[at], expected) if reading.has_header else 0, -at))


def _named(body: pl.DataFrame, header: Row, reading: Reading) -> pl.DataFrame:
    """Drops empty rows, and columns with neither a name nor a value."""
    names = [" ".join(str(cell or "").split()) for cell in header] if reading.has_header else []
    names += [""] * (body.width - len(names))
    used = [at for at, column in enumerate(body) if names[at] or column.null_count() < body.height]
    if reading.column_names is not None:
        used = used if len(reading.column_names) != body.width else list(range(body.width))
        if len(reading.column_names) != len(used):
            raise TcrError(f"it has {len(used)} columns, but column_names lists {len(reading.column_names)}")
    chosen = reading.column_names or [names[at] or f"column_{at + 1}" for at in used]
    if twice := [name for name, count in Counter(chosen).items() if count > 1]:
        raise TcrError(
            f"the header has the name {twice[0]!r} twice. Rename one; or, if there is no header, set header: false"
        )
    table = pl.DataFrame([body.to_series(at).alias(name) for at, name in zip(used, chosen, strict=True)])
    return table.filter(pl.any_horizontal(pl.all().is_not_null()))


def _text(file: Path, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as stream:
        size = 0
        while size <= MOST_BYTES and (chunk := stream.read(1 << 24)):
            size += len(chunk)
        check_size("it", size=size)
        stream.seek(0)
        data = stream.read()
    decoded = from_bytes(
        data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise TcrError(f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Set the encoding option")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _rows(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _separator(head: str, expected: list[str]) -> str:
    def merit(separator: str) -> tuple[bool, bool, float]:
        top = [row for row in islice(_rows(head, separator), TOP_ROWS) if row]
        width, count = Counter(map(len, top)).most_common(1)[0] if top else (0, 0)
        return (
            any(len(row) == width and _hits(row, expected) for row in top),
            width > 1,
            round(count / (len(top) or 1), 1),
        )

    return max(SEPARATORS, key=merit)


def _checked_rows(text: str, separator: str, width: int, skipped: int) -> str:
    """The same table as plain CSV. This slow way is for text that may have rows of another length."""
    clean, rows = io.StringIO(), _rows(text, separator)
    writer = csv.writer(clean, delimiter=separator, lineterminator="\n")
    for row in rows:
        if _filled(row[width:]) or (len(row) < width and _filled(row) > 1):
            raise TcrError(
                f"line {skipped + rows.line_num} has {len(row)} fields where the table has {width}. Look there for a "
                "missing or stray separator or quote"
            )
        writer.writerow(row[:width])
    return clean.getvalue()


def read_text(file: Path, reading: Reading, expected: list[str]) -> tuple[pl.DataFrame, str]:
    """The table and its separator."""
    text = _text(file, reading.encoding)
    head = text[: 1 << 20]
    separator = _separator(head, expected)
    reader = _rows(head, separator)
    top, ends = [], [0]
    for row in islice(reader, TOP_ROWS):
        top.append(row)
        ends.append(reader.line_num)
    first = _first_row(top, expected, reading)
    width, skipped = len(top[first]), ends[first + reading.has_header]
    check_size("it", rows=text.count("\n") - skipped, columns=width)
    body = (text.split("\n", skipped)[skipped:] or [""])[0]
    schema = {f"{at}": pl.String for at in range(width)}

    def parse(content: str) -> pl.DataFrame:
        header = separator.join(schema) + "\n"
        return pl.read_csv((header + content).encode(), schema=schema, separator=separator)

    lines = body.count("\n") + (not body.endswith("\n"))
    regular = body.count(separator) == lines * (width - 1) and f'{separator} "' not in body
    try:
        cells = parse(body if regular else _checked_rows(body, separator, width, skipped))
    except pl.exceptions.ComputeError:
        cells = parse(_checked_rows(body, separator, width, skipped))
    return _named(cells.select(pl.all().str.strip_chars().replace("", None)), top[first], reading), separator


def read_workbook(file: Path, reading: Reading, expected: list[str]) -> pl.DataFrame:
    import fastexcel

    with zipfile.ZipFile(file) as archive:
        check_size("it", size=sum(member.file_size for member in archive.infolist()))
    book = fastexcel.read_excel(file)
    if reading.sheet is not None and reading.sheet not in book.sheet_names:
        raise TcrError(f"it has no sheet {reading.sheet!r}. {suggestion(reading.sheet, book.sheet_names)}")

    def load(name: str, **options: Any) -> pl.DataFrame:
        return pl.DataFrame(book.load_sheet(name, header_row=None, schema_sample_rows=None, **options))

    names = book.sheet_names if reading.sheet is None else [reading.sheet]
    tops = {name: load(name, skip_rows=0, n_rows=TOP_ROWS, dtypes="string").rows() for name in names}
    filled = [name for name, top in tops.items() if any(map(_filled, top))]
    fitting = [
        name for name in filled if any(_hits(row, expected) and _filled(row) > 1 for row in tops[name])
    ] or filled
    if len(fitting) != 1:
        raise TcrError(
            f"the sheets {fitting} could each be meant. Choose one with the sheet option" if fitting else "it is empty"
        )
    top: list[Row] = list(tops[fitting[0]])
    first = _first_row(top, expected, reading)
    body = load(fitting[0], skip_rows=first + reading.has_header)
    check_size("it", rows=body.height, columns=body.width)
    return _named(body.with_columns(pl.col(pl.String).str.strip_chars().replace("", None)), top[first], reading)
