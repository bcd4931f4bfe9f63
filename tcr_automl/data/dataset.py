"""A raw table made ready to learn from or to score."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from tcr_automl.data.columns import typed, unusable, without, without_blanks
from tcr_automl.data.numbers import decimal_marks
from tcr_automl.data.settings import Kind, Reading, find_column, loose
from tcr_automl.data.sources import Raw
from tcr_automl.errors import TcrError

TOTALS = ("total", "totals", "grandtotal", "sum", "total:")


@dataclass(frozen=True)
class Dataset:
    table: pl.DataFrame  # every column, for the rows that have a target
    target: str
    predictors: list[str]
    rows: pl.Series  # their positions among the file's data rows
    notes: list[str]


def _records(raw: Raw, notes: list[str]) -> pl.DataFrame:
    """Without repeats of the header and a closing row of totals."""
    table = raw.table
    if not raw.is_text or not table.height:
        return table
    text = [column for column in table if column.dtype == pl.String]
    if (
        len(text) > 1
        and (
            repeats := pl.select(pl.all_horizontal(column.eq_missing(column.name) for column in text)).to_series()
        ).any()
    ):
        notes.append(f"{repeats.sum()} rows repeat the header, and are left out.")
        table = table.filter(~repeats)
    for column in table:
        if (
            column.dtype == pl.String
            and table.height
            and loose(column[-1]) in TOTALS
            and (column == column[-1]).sum() == 1
        ):
            notes.append("The last row holds totals, and is left out.")
            return table.head(-1)
    return table


def _typed(table: pl.DataFrame, raw: Raw, reading: Reading, kinds: dict[str, Kind]) -> pl.DataFrame:
    text = [column for column in table if column.dtype == pl.String and kinds.get(column.name) in (None, "number")]
    marks = decimal_marks(text, raw.separator) if raw.is_text and reading.decimal is None else {}
    columns = []
    for column in table:
        decimal = reading.decimal or marks.get(column.name, ".")
        column = without(column, reading.missing)
        column = typed(column, kinds.get(column.name), is_text=raw.is_text, decimal=decimal, order=reading.date_order)
        columns.append(without(column, reading.missing))
    return pl.DataFrame(columns)


def _sentence(error: TcrError) -> TcrError:
    message = str(error).rstrip(".")
    return TcrError(f"{message[0].upper()}{message[1:]}.")


def labelled(
    raw: Raw,
    reading: Reading,
    target: str | None,
    *,
    ignore: Iterable[str] = (),
    features: Iterable[str] | None = None,
    roles: Iterable[str] = (),
) -> Dataset:
    """`roles` are columns with another job, such as weights: they are read, but are no predictors."""
    notes: list[str] = []
    table = _records(raw, notes)
    if (target := target or raw.target) is None:
        raise TcrError("No target is named. Name the column to predict.")
    target = find_column(target, table.columns, "target")
    kinds = {find_column(name, table.columns, "typed column"): kind for name, kind in reading.column_types.items()}
    if kinds.setdefault(target, "number") != "number":
        raise TcrError(f"The target {target!r} must be a number, as this is regression. Remove it from column_types.")
    other_jobs = {target, *(find_column(name, table.columns, "column") for name in roles)}
    ignored = {find_column(name, table.columns, "ignored column") for name in ignore}
    chosen = None if features is None else {find_column(name, table.columns, "feature") for name in features}
    candidates = [
        name for name in table.columns if name not in other_jobs | ignored and (chosen is None or name in chosen)
    ]

    labels = without(table[target], reading.missing)
    has_label = (without_blanks(labels) if labels.dtype == pl.String else labels).is_not_null()
    try:
        read = _typed(
            table.filter(has_label)[[name for name in table.columns if name in {*candidates, *other_jobs}]],
            raw,
            reading,
            kinds,
        )
    except TcrError as error:
        raise _sentence(error) from error
    rows = has_label.arg_true().cast(pl.Int64).filter(kept := read[target].is_not_null())
    if len(rows) < table.height:
        notes.append(f"{table.height - len(rows):,} of {table.height:,} rows have no target, and are left out.")
    if not len(rows):
        raise TcrError(f"No row has a value of the target {target!r}.")
    table = table[rows].with_columns(read.filter(kept))

    reasons = {
        name: reason for name in candidates if name not in kinds and not chosen and (reason := unusable(table[name]))
    }
    notes += [f"Column {name!r} is left out: {reason}." for name, reason in reasons.items()]
    if not (predictors := [name for name in candidates if name not in reasons]):
        raise TcrError(
            " ".join(["No column is left to predict from.", *notes, "A column listed in column_types is kept."])
        )
    return Dataset(table, target, predictors, rows, notes)


def conform(raw: Raw, reading: Reading, kinds: dict[str, Kind]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows as they came, and a model's columns under the names and types that they had in training."""
    table = _records(raw, [])
    own = pl.DataFrame([table[find_column(name, table.columns, "model's column")].alias(name) for name in kinds])
    try:
        return table, _typed(own, raw, reading, kinds)
    except TcrError as error:
        raise _sentence(error) from error


def _spelling(level: str) -> str | float:
    return float(level) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", level) else loose(level)


def with_known_levels(table: pl.DataFrame, levels: dict[str, list[str]]) -> tuple[pl.DataFrame, list[str]]:
    """Respells a level that differs from just one known level in case, spacing or digits, and counts the rest."""
    notes = []
    for name, known in levels.items():
        spellings = Counter(map(_spelling, known))
        meant = {_spelling(level): level for level in known if spellings[_spelling(level)] == 1}
        others = sorted(set(table[name].drop_nulls().unique()) - set(known))
        respelt = {level: meant[_spelling(level)] for level in others if _spelling(level) in meant}
        table = table.with_columns(table[name].replace(respelt)) if respelt else table
        if new := [level for level in others if level not in respelt]:
            notes.append(f"Column {name!r} has {len(new):,} levels that training did not have; they count as missing.")
    return table, notes
