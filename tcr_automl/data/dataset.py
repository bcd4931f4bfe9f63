"""A raw table made ready to learn from or to score."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from tcr_automl.data.cells import sample_of, without_blanks
from tcr_automl.data.closing_rows import data_rows
from tcr_automl.data.columns import has_serial_dates, unusable
from tcr_automl.data.formats import Column, Format, apply_formats, fit_formats, present
from tcr_automl.data.levels import has_several_spellings, with_known_levels, with_one_spelling
from tcr_automl.data.raw import Raw
from tcr_automl.data.settings import Kind, Reading, find_column
from tcr_automl.errors import TcrError

POLARS_PATTERN = re.compile(r"\^.*\$|\*", re.DOTALL)  # Polars takes such a name for a pattern that selects columns.


@dataclass(frozen=True)
class Dataset:
    raw: Raw  # The rows that have a target, as they came.
    table: pl.DataFrame  # The same rows, with values in the columns that were read.
    target: str
    predictors: list[str]
    formats: dict[str, Format]  # Of the columns that were read.
    left_out: dict[str, str]  # The reason for each column that is no predictor and has no other job.
    rows: pl.Series  # The rows' positions among the file's data rows.
    file_rows: int  # How many data rows the file has.
    notes: list[str]


def _wanted_kinds(names: list[str], reading: Reading, target: str) -> dict[str, Kind]:
    kinds = {find_column(name, names, "typed column"): kind for name, kind in reading.column_types.items()}
    if kinds.setdefault(target, "number") != "number":
        raise TcrError(f"The target {target!r} must be a number, as this is regression. Remove it from column_types.")
    return kinds


def _has_label(raw: Raw, reading: Reading, target: str) -> pl.Series:
    labels = present(raw.table[target], raw, reading.missing)
    if labels.dtype != pl.String:
        return labels.is_not_null()
    labels = without_blanks(labels)
    sample = sample_of(labels)
    if len(sample) and not sample.str.contains(r"(?i)\d|^-?inf").any():
        examples = " and ".join(map(repr, sample.unique(maintain_order=True).head(2)))
        raise TcrError(
            f"The target {target!r} holds classes such as {examples}, and tcr-automl does regression only. "
            "Choose a column of numbers."
        )
    return labels.is_not_null()


def _target_notes(y: pl.Series, file_rows: int) -> list[str]:
    notes = []
    if len(y) < file_rows:
        notes.append(f"{file_rows - len(y):,} of {file_rows:,} rows have no target, and are left out.")
    if sample_of(y).is_in([0.0, 1.0]).all() and set(y.unique()) == {0, 1}:
        notes.append(
            f"The target {y.name!r} is 0 or 1. tcr-automl does regression only, so it is treated as a number, and "
            "predictions may fall outside that range."
        )
    return notes


def _as_predictor(column: Column, *, is_typed: bool) -> Column:
    """With its levels, and with notes on how it was read."""
    values, notes = column.values, list(column.notes)
    if has_serial_dates(values):
        notes.append(f"Column {values.name!r} is read as numbers, though it may hold a spreadsheet's serial dates.")
    if column.format.unit == "%":
        notes.append(f"Column {values.name!r} holds percentages, so 5% is read as 0.05.")
    if column.format.kind != "category":
        return Column(values, column.format, tuple(notes))
    levels = values.unique().drop_nulls()
    if not is_typed and has_several_spellings(levels):
        values, spelling_notes = with_one_spelling(values)
        levels, notes = values.unique().drop_nulls(), notes + spelling_notes
    return Column(values, column.format.updated(levels=levels.sort().to_list()), tuple(notes))


def labelled(
    raw: Raw,
    reading: Reading,
    target: str | None,
    *,
    ignore: Iterable[str] = (),
    features: Iterable[str] | None = None,
    roles: Iterable[str] = (),
    needed: Iterable[str] = (),
) -> Dataset:
    """The rows that have a target, with each column's format inferred.

    Args:
        raw: The table as it came.
        reading: What the file cannot say about itself.
        target: The column to predict; by default the one that the source names.
        ignore: Columns to leave out.
        features: The only columns to predict from.
        roles: Columns with another job, such as weights. They are read, but are no predictors.
        needed: Columns to read whether or not they are predictors, such as the time of each row.
    """
    raw, names = data_rows(raw, {}), raw.table.columns
    if (target := target or raw.target) is None:
        raise TcrError("No target is named. Name the column to predict.")
    target = find_column(target, names, "target")
    kinds = _wanted_kinds(names, reading, target)
    other_jobs = {target, *(find_column(name, names, "column") for name in roles)}
    chosen = None if features is None else {find_column(name, names, "feature") for name in features}
    left_out = {name: "it is not under features" for name in names if chosen is not None and name not in chosen}
    left_out |= {find_column(name, names, "ignored column"): "it is ignored" for name in ignore}
    candidates = [name for name in names if name not in other_jobs and name not in left_out]
    to_read = {*candidates, *other_jobs, *(find_column(name, names, "column") for name in needed)}
    for name in filter(POLARS_PATTERN.fullmatch, sorted(to_read)):
        raise TcrError(f"The column name {name!r} would be taken for a pattern. Rename the column, or ignore it.")

    file_rows, has_label = raw.table.height, _has_label(raw, reading, target)
    raw = raw.filter(has_label)
    columns = fit_formats(raw, reading, {name: kinds.get(name) for name in names if name in to_read})
    # A marker such as -200.0 shows itself only once it is a number.
    if not (kept := columns[target].values.is_not_null()).any():
        raise TcrError(f"No row has a value of the target {target!r}.")
    if not kept.all():
        columns = {name: Column(one.values.filter(kept), one.format, one.notes) for name, one in columns.items()}
    notes = [*raw.notes, *_target_notes(columns[target].values, file_rows)]

    for name in candidates:
        is_unnamed = reading.has_header and name == "column_1" and raw.is_text
        is_asked_for = name in kinds or bool(chosen)
        if not is_asked_for and (reason := unusable(columns[name].values, is_unnamed=is_unnamed)):
            left_out[name] = reason
            notes.append(f"Column {name!r} is left out: {reason}.")
        else:
            columns[name] = _as_predictor(columns[name], is_typed=name in kinds)
            notes += columns[name].notes
    if not (predictors := [name for name in candidates if name not in left_out]):
        raise TcrError(
            " ".join(["No column is left to predict from.", *notes, "A column listed in column_types is kept."])
        )
    return Dataset(
        raw=raw.filter(kept),
        table=pl.DataFrame([column.values for column in columns.values()]),
        target=target,
        predictors=predictors,
        formats={name: column.format for name, column in columns.items()},
        left_out={name: reason for name, reason in left_out.items() if name not in other_jobs},
        rows=has_label.arg_true().cast(pl.Int64).filter(kept),
        file_rows=file_rows,
        notes=notes,
    )


def levels_of(formats: Mapping[str, Format]) -> dict[str, list[str]]:
    return {name: format.levels for name, format in formats.items() if format.levels is not None}


def spellings_in(raw: Raw, names: Iterable[str]) -> dict[str, str]:
    """How a new file spells the name of each of a model's columns."""
    columns = raw.table.columns
    return {name: find_column(name, columns, "model's column") for name in names}


def conform(raw: Raw, reading: Reading, formats: Mapping[str, Format]) -> tuple[pl.DataFrame, list[str]]:
    """A model's columns, under the names and in the formats that they had in training, and notes on them."""
    spelt = spellings_in(raw, formats)
    read = apply_formats(raw, reading, {spelt[name]: format for name, format in formats.items()})
    columns, notes = [], list(raw.notes)
    for name, format in formats.items():
        values = read[spelt[name]].values
        notes += read[spelt[name]].notes
        if format.levels is not None:
            values, new = with_known_levels(values, format.levels)
            if new:
                row = values.is_in(new).arg_true()[0]
                count = "1 level" if len(new) == 1 else f"{len(new):,} levels"
                notes.append(
                    f"Column {name!r} has {count} that training did not have, first {values[row]!r} on "
                    f"{raw.place(row)}. Such levels count as missing."
                )
        columns.append(values.alias(name))
    return pl.DataFrame(columns), notes
