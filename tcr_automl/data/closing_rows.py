"""Rows that belong to a table's form and hold no data: empty rows, and closing rows of totals or averages."""

from collections.abc import Mapping

import polars as pl

from tcr_automl.data.arrays import unnamed
from tcr_automl.data.layout import is_empty
from tcr_automl.data.numbers import parse_numbers
from tcr_automl.data.raw import Raw
from tcr_automl.data.settings import loose

AVERAGES = ("average", "averages", "avg", "mean", "median")
LABELS = (*AVERAGES, "total", "totals", "grandtotal", "subtotal", "sum", "overall", "count", "min", "max")
MOST_SUMMARY_ROWS = 6
ROUNDING = 0.01  # A total may differ from the sum of the rounded cells above it by this share.
FAR_BEYOND = 1.5  # A total that leaves out some rows is still this many times the largest cell.


def empty_rows(table: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, table.height, eager=True)
    # Typed columns are the quickest to check, and one without a gap settles it.
    for column in sorted(table, key=lambda column: column.dtype == pl.String):
        if not (empty := empty & is_empty(column)).any():
            break
    return empty


def _numbers(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.cast(pl.Float64) if column.dtype.is_numeric() else pl.Series([None], dtype=pl.Float64)
    readings = (parse_numbers(column.str.strip_chars(), decimal)["value"] for decimal in ".,")
    return max(readings, key=pl.Series.count)


def _stands_out(column: pl.Series) -> bool:
    """Whether a column's last cell is unlike data: a gap, a word below numbers, or a sum."""
    gaps = is_empty(column)
    if gaps[-1]:
        return not gaps.head(-1).any()
    values = _numbers(unnamed(column))
    last, above = values[-1], values.head(-1).drop_nulls()
    if 2 * len(above) < len(column):
        return False
    if last is None:
        return True
    is_sum = last != 0 and abs(last - above.sum()) <= ROUNDING * abs(last)
    return bool(is_sum or (above.abs() * FAR_BEYOND < abs(last)).all())


def _label(cell: str | None) -> str:
    return loose(cell).rstrip(":.")


def _ends_in_summary(table: pl.DataFrame, levels: Mapping[str, list[str]]) -> bool:
    for column in table:
        if column.dtype != pl.String or (cell := column[-1]) is None:
            continue
        is_level = cell.strip() in levels.get(column.name, ())
        if _label(cell) not in LABELS or is_level or (unnamed(column) == cell).sum() > 1:
            continue
        # Total is also a brand, and Max a name. Unlike an average, such a row must show that it is no data.
        if _label(cell) in AVERAGES or _label(column[-2]) in LABELS or any(map(_stands_out, table)):
            return True
    return False


def summary_rows(raw: Raw, levels: Mapping[str, list[str]]) -> pl.Series:
    """Which rows close the table with totals or the like. A label among training's `levels` marks no such row."""
    height = raw.table.height
    end, earliest = height, max(height - MOST_SUMMARY_ROWS, 1)
    while raw.is_text and end > earliest and _ends_in_summary(raw.table.head(end), levels):
        end -= 1
    return pl.int_range(height, eager=True) >= end


def data_rows(raw: Raw, levels: Mapping[str, list[str]]) -> Raw:
    """The rows to learn from or to test on."""
    if not raw.is_text:
        return raw
    raw = raw.without(empty_rows(raw.table), "with no values")
    return raw.without(summary_rows(raw, levels), "of totals or averages")


def rows_to_score(raw: Raw, levels: Mapping[str, list[str]]) -> Raw:
    """Every row, except for the empty ones that a spreadsheet leaves after the last."""
    if not raw.is_text:
        return raw
    raw = raw.without(empty_rows(raw.table).cast(pl.Int8).cum_min(reverse=True) == 1, "with no values below the table")
    if (summaries := summary_rows(raw, levels)).any():
        place = raw.place(summaries.arg_true()[0])
        return raw.noting(
            f"The table seems to end in totals or averages, from {place} on. They are scored like any row."
        )
    return raw
