"""What all kinds of text cell share: the marks for missing, sampling, and the error for a cell that does not fit."""

from collections.abc import Callable

import polars as pl

from tcr_automl.data.settings import SAMPLE

# These are missing among numbers and dates. Among text they are levels like any other.
BLANKS = ["na", "n/a", "n.a.", "nan", "nat", "null", "none", "missing", "?", "-", "--", ".", "\u2013", "\u2014", "\\n"]
SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#spill!", "#calc!"]
LONGEST_BLANK = max(len(blank.encode()) for blank in [*BLANKS, *SPREADSHEET_ERRORS])


class Misfit(Exception):
    """A cell does not fit its column. Whoever knows the file turns this into a message with the line."""

    def __init__(self, cell: str, problem: str, remedy: str | None = None) -> None:
        super().__init__(cell, problem, remedy)
        self.cell, self.problem, self.remedy = cell, problem, remedy


def refuse(text: pl.Series, misfits: pl.Series, problem: str, remedy: str | None = None) -> None:
    """Raises `Misfit` for the first of these cells, if there is one."""
    if misfits.any():
        raise Misfit(text.filter(misfits)[0], problem, remedy)


def sample_of(column: pl.Series) -> pl.Series:
    """Filled cells from all over the column."""
    known = column.drop_nulls()
    return known.gather_every(len(known) // SAMPLE + 1)


def per_distinct(text: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The same as `convert(text)`, but a value that repeats is converted once."""
    if text.count() <= SAMPLE or sample_of(text).is_unique().all():
        return convert(text).alias(text.name)
    distinct = text.unique().drop_nulls()
    converted = convert(distinct)
    if converted.dtype == pl.String and converted.equals(distinct):
        return text
    return text.replace_strict(distinct, converted, default=None, return_dtype=converted.dtype)


def nulled(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.set(where.fill_null(False), None) if where.any() else column


def stripped(text: pl.Series) -> pl.Series:
    """Without the spaces around each cell. A cell of nothing else is missing."""
    return per_distinct(text, lambda cells: cells.str.strip_chars().replace("", None))


def without_blanks(text: pl.Series) -> pl.Series:
    short = text.filter(text.str.len_bytes() <= LONGEST_BLANK).unique()
    blanks = short.filter(short.str.to_lowercase().is_in([*BLANKS, *SPREADSHEET_ERRORS]))
    return nulled(text, text.is_in(blanks.to_list())) if len(blanks) else text
