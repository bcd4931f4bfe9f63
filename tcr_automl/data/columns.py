"""Gives each column its type, and tells which ones cannot be predictors."""

import re
from typing import Any

import polars as pl

from tcr_automl.data.arrays import as_numbers, is_category
from tcr_automl.data.dates import LOOKS_LIKE_DATE, LOOKS_LIKE_TIME, parse_dates, parse_times
from tcr_automl.data.numbers import parse_numbers
from tcr_automl.data.settings import Kind
from tcr_automl.errors import TcrError

# Missing among numbers and dates. Among text they are levels like any other.
BLANKS = ["na", "n/a", "n.a.", "nan", "nat", "null", "none", "missing", "?", "-", "--", ".", "\u2013", "\u2014", "\\n"]
SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"]
DTYPES: dict[Kind, Any] = {"number": pl.Float64, "category": pl.String, "date": pl.Datetime("ms"), "time": pl.Time}
MOSTLY = 0.8
SAMPLE = 1000
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|rownames?)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")


def kind_of(dtype: pl.DataType) -> Kind:
    if is_category(dtype):
        return "category"
    return "date" if dtype in (pl.Date, pl.Datetime) else "time" if dtype == pl.Time else "number"


def without(column: pl.Series, markers: list[str]) -> pl.Series:
    """Nulls the user's missing-value markers. A numeric marker matches by value: -200 is also -200.0."""
    if column.dtype.is_numeric():
        column = column.fill_nan(None) if column.dtype.is_float() else column
        marked = column.cast(pl.Float64).is_in(
            pl.Series(markers, dtype=pl.String).cast(pl.Float64, strict=False).to_list()
        )
        return column.set(marked.fill_null(False), None) if markers else column
    return column.replace(markers, None) if column.dtype == pl.String and markers else column


def without_blanks(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in([*BLANKS, *SPREADSHEET_ERRORS]).fill_null(False), None)


def _guess(text: pl.Series, decimal: str) -> Kind:
    known = text.drop_nulls()
    sample = known.gather_every(len(known) // SAMPLE + 1)
    if not len(sample):
        return "number"
    if sample.str.contains(LOOKS_LIKE_TIME).mean() > MOSTLY:  # type: ignore[operator]
        return "time"
    numbers = parse_numbers(sample, decimal)
    if numbers.count() > MOSTLY * len(sample):
        padded = known.str.contains(r"^0\d+$").any() and not known.str.contains(r"[.,]").any()
        return "category" if padded else "number"
    return "date" if sample.str.contains(LOOKS_LIKE_DATE).sum() > MOSTLY * len(sample) else "category"


def _as_category(column: pl.Series) -> pl.Series:
    if column.dtype.is_float() and (column.drop_nulls() % 1 == 0).all():
        column = column.cast(pl.Int64, strict=False)
    text = column.cast(pl.String)
    lower = text.str.to_lowercase()
    return lower if lower.drop_nulls().is_in(["true", "false"]).all() else text.str.normalize("NFC")


def _from_text(column: pl.Series, wanted: Kind | None, decimal: str, order: str | None) -> pl.Series:
    quick = column.cast(pl.Float64, strict=False) if decimal == "." and wanted in (None, "number") else None
    if quick is not None and quick.null_count() == column.null_count() and not column.str.contains(r"^0\d").any():
        return quick
    text = without_blanks(column)
    kind = wanted or _guess(text, decimal)
    if kind == "category":
        return _as_category(column)
    parsed = (
        parse_numbers(text, decimal)
        if kind == "number"
        else parse_dates(text, order)
        if kind == "date"
        else parse_times(text)
    )
    strays = parsed.is_null() & text.is_not_null()
    if not strays.any():
        return parsed
    few_levels = kind == "number" and parsed.n_unique() <= 12 and strays.sum() > text.filter(strays).n_unique()
    if wanted is None and (few_levels or not parsed.count()):  # such as 1, 2, 3 and "4+"
        return _as_category(column)
    raise TcrError(
        f"column {column.name!r} should hold {kind}s, but data row {strays.arg_true()[0] + 1} has "
        f"{text.filter(strays)[0]!r}. Correct it, list it under the missing option, or set a type in column_types"
    )


def typed(column: pl.Series, wanted: Kind | None, *, is_text: bool, decimal: str, order: str | None) -> pl.Series:
    """As Float64, String, Datetime or Time. `is_text` says that the file has no types of its own."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise TcrError(f"column {column.name!r} has the type {column.dtype}. List it under the ignore option")
    if column.null_count() == len(column):
        return pl.Series(column.name, [None] * len(column), dtype=DTYPES[wanted or "number"])
    if is_category(column.dtype) and (is_text or wanted not in (None, "category")):
        column = _from_text(column.cast(pl.String), wanted, decimal, order)
    elif wanted == "category" or (wanted is None and (is_category(column.dtype) or column.dtype == pl.Boolean)):
        column = _as_category(column)
    if kind_of(column.dtype) == "date" and column.dt.year().max() == 1899:  # a spreadsheet's time of day
        column = column.dt.time()
    if wanted not in (None, kind := kind_of(column.dtype)):
        raise TcrError(f"column {column.name!r} should hold {wanted}s, but holds {kind}s")
    if kind in ("category", "time"):
        return column
    numbers = pl.Series(column.name, as_numbers(column), nan_to_null=True)
    return numbers.cast(pl.Int64).cast(pl.Datetime("ms")) if kind == "date" else numbers


def unusable(column: pl.Series) -> str | None:
    """Why a column should not be a predictor, if it should not."""
    known = column.drop_nulls()
    count, distinct = len(known), known.n_unique()
    if not count:
        return "it is empty"
    if column.dtype == pl.String and distinct > 30:
        if known.head(SAMPLE).str.count_matches(" ").median() >= 4 and distinct > 0.1 * count:  # type: ignore[operator]
            return "it is free text"
        if distinct > 0.5 * count:
            return "it is text with few repeats, like an identifier"
    if column.dtype == pl.Float64 and count >= 20 and distinct > 0.9 * count and (known % 1 == 0).all():
        counts_rows = distinct == count and (known.diff().drop_nulls() == 1).sum() > 0.8 * count
        if counts_rows or ID_NAME.search(column.name):
            return "it looks like an identifier"
    return None
