"""Tells a column's kind, and which columns cannot be predictors."""

import re

import polars as pl

from tcr_automl.data.arrays import is_category
from tcr_automl.data.settings import SAMPLE, Kind

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|rownames?)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")
PANDAS_INDEX = re.compile(r"__index_level_\d+__")
YEARS = (1700, 2100)  # A counter that stays in this range counts years, and a trend is worth learning.
# Text with more levels than this is left out if it has long cells or few repeats.
MANY_LEVELS = 30
FREE_TEXT_SPACES, FREE_TEXT_DISTINCT = 4, 0.1
IDENTIFIER_TEXT_DISTINCT = 0.5
# Whole numbers are judged from this many rows on, and only if nearly all differ.
IDENTIFIER_ROWS, IDENTIFIER_NUMBERS_DISTINCT = 20, 0.9
COUNTER_STEPS = 0.8  # In a row counter, this share of the steps is 1.
DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|day|datetime|timestamp)($|[\W_])")
# A spreadsheet's numbers for the days from 1954 to 2064, and for those from 2009 to 2036, which need no telling name.
SERIAL_DAYS, RECENT_SERIAL_DAYS = (20_000, 60_000), (40_000, 50_000)


def kind_of(dtype: pl.DataType) -> Kind:
    if is_category(dtype):
        return "category"
    return "date" if dtype in (pl.Date, pl.Datetime) else "time" if dtype == pl.Time else "number"


def _unusable_text(known: pl.Series) -> str | None:
    if (distinct := known.n_unique()) <= MANY_LEVELS:
        return None
    spaces = known.head(SAMPLE).str.count_matches(" ").median()
    if spaces >= FREE_TEXT_SPACES and distinct > FREE_TEXT_DISTINCT * len(known):  # type: ignore[operator]
        return "it is free text"
    if distinct > IDENTIFIER_TEXT_DISTINCT * len(known):
        return "it is text with few repeats, like an identifier"
    return None


def _counts_rows(known: pl.Series) -> bool:
    rises_by_one = (known.diff() == 1).sum() > COUNTER_STEPS * len(known)
    return rises_by_one and not known.is_between(*YEARS).all() and known.n_unique() == len(known)


def _is_identifier(known: pl.Series, is_unnamed: bool) -> bool:
    if len(known) < IDENTIFIER_ROWS or not (known.head(SAMPLE) % 1 == 0).all():
        return False
    if is_unnamed or ID_NAME.search(known.name):
        is_distinct = known.n_unique() > IDENTIFIER_NUMBERS_DISTINCT * len(known)
        return is_distinct and bool((known % 1 == 0).all())
    return _counts_rows(known)


def unusable(column: pl.Series, *, is_unnamed: bool = False) -> str | None:
    """Why a column should not be a predictor, if it should not. pandas and R write their row labels unnamed."""
    known = column.drop_nulls()
    if not len(known):
        return "it is empty"
    if PANDAS_INDEX.fullmatch(column.name):
        return "it is the index that pandas saved"
    if column.dtype == pl.String:
        return _unusable_text(known)
    if column.dtype == pl.Float64 and _is_identifier(known, is_unnamed):
        return "it looks like an identifier"
    return None


def has_serial_dates(column: pl.Series) -> bool:
    """Whether a column looks like dates that lost their format in a spreadsheet."""
    if column.dtype != pl.Float64 or not column.count():
        return False
    first, last = SERIAL_DAYS if DATE_NAME.search(column.name) else RECENT_SERIAL_DAYS
    return bool(first <= column.min() and column.max() <= last)  # type: ignore[operator]
