"""Finds the table under a title, and names its columns. Text files and workbooks share these rules."""

from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from tcr_automl.data.arrays import unnamed
from tcr_automl.data.raw import Raw, left_out
from tcr_automl.data.records import NUMBER
from tcr_automl.data.settings import Reading, loose
from tcr_automl.errors import TcrError

TOP_ROWS = 200  # The header is looked for among this many rows.
Row = Sequence[str]


def filled(row: Row) -> int:
    """How many cells hold something."""
    return sum(1 for cell in row if cell.strip())


def names_found(row: Row, expected: Iterable[str]) -> int:
    return len({loose(cell) for cell in row} & {loose(name) for name in expected})


def first_row(top: Sequence[Row], expected: list[str], reading: Reading) -> int:
    """Where the table starts: at the row with the expected names, or else at the first that is no title."""
    counts = [filled(row) for row in top]
    if not any(counts):
        raise TcrError("it is empty")
    usual = Counter(filter(None, counts)).most_common(1)[0][0]
    wide = [at for at, count in enumerate(counts) if count > usual / 2]
    if not reading.has_header:
        # A row of data with many gaps is as narrow as a title, but holds a number.
        return next((at for at in range(wide[0]) if any(map(NUMBER.fullmatch, top[at]))), wide[0])
    found = {at: names_found(top[at], expected) for at in wide}
    named = [at for at in wide if found[at]]
    return max(named, key=lambda at: (found[at], counts[at]), default=wide[0])


def title_notes(title_lines: list[int], line_word: str) -> list[str]:
    return [left_out("above the table", len(title_lines), f"{line_word} {title_lines[0]}")] if title_lines else []


def is_empty(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return unnamed(column).is_null()
    return (unnamed(column).str.strip_chars() == "").fill_null(True)


def header_names(header: Row, width: int, reading: Reading) -> list[str]:
    """A name for each position, which is empty where the file gives none."""
    names = [" ".join(cell.split()) for cell in header] if reading.has_header else []
    return names + [""] * (width - len(names))


def _header_repeats(table: pl.DataFrame, names: list[str]) -> pl.Series:
    """Files that were glued together have their header again, perhaps after a byte order mark."""
    named = [(column, name) for column, name in zip(table, names, strict=True) if name]
    can_repeat = len(named) > 1 and all(column.dtype == pl.String for column, _ in named)
    repeats = pl.repeat(can_repeat, table.height, eager=True)
    for column, name in named:
        if not repeats.any():
            break
        repeats &= column.str.strip_chars("\ufeff \t").eq_missing(name)
    return repeats


def with_names(body: Raw, header: Row, reading: Reading) -> Raw:
    """Names the columns, and drops repeats of the header and columns with neither a name nor a value."""
    names = header_names(header, body.table.width, reading)
    body = body.without(_header_repeats(body.table, names), "repeating the header")
    used = [at for at, column in enumerate(body.table) if names[at] or not is_empty(column).all()]
    if reading.column_names is not None:
        if len(reading.column_names) == body.table.width:
            used = list(range(body.table.width))
        if len(reading.column_names) != len(used):
            raise TcrError(f"it has {len(used)} columns, but column_names lists {len(reading.column_names)}")
    chosen = reading.column_names or [names[at] or f"column_{at + 1}" for at in used]
    if twice := [name for name, count in Counter(chosen).items() if count > 1]:
        raise TcrError(
            f"the header has the name {twice[0]!r} twice. Rename one; or, if there is no header, set header: false"
        )
    positions = body.table.columns
    return body.renamed({positions[at]: name for at, name in zip(used, chosen, strict=True)})
