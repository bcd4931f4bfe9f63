"""Reading as a fitted step: training infers each column's format once, and new rows are read by it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from tcr_automl.data import dates, kinds, numbers
from tcr_automl.data.arrays import LARGEST, is_category
from tcr_automl.data.cells import Misfit, nulled, refuse, sample_of, stripped, without_blanks
from tcr_automl.data.columns import kind_of
from tcr_automl.data.levels import as_levels
from tcr_automl.data.raw import Raw
from tcr_automl.data.settings import Kind, Reading
from tcr_automl.errors import TcrError
from tcr_automl.settings import Settings

DTYPES: dict[Kind, Any] = {"number": pl.Float64, "category": pl.String, "date": pl.Datetime("ms"), "time": pl.Time}
TRUTH_VALUES = {"true": "1", "false": "0"}
SHOWN_CHARACTERS = 60  # A message quotes this much of a cell.
IN_TRAINING = "Correct it, list it under the missing option, or set a type in column_types."
IN_NEW_ROWS = "Correct it, or list it under the missing option."


class Format(Settings):
    """How a column is written. A detail that is None was not seen in training, and a new file may settle it."""

    kind: Kind
    decimal: Literal[".", ","] | None = None
    unit: str | None = None  # It is empty for bare numbers.
    date_order: dates.Order | None = None
    first_year: int | None = None  # A two-digit year lies in the hundred years from this one.
    levels: list[str] | None = None

    def updated(self, **details: Any) -> Format:
        return self.model_copy(update=details)


@dataclass(frozen=True)
class Column:
    values: pl.Series  # Float64, String, Datetime or Time.
    format: Format
    notes: tuple[str, ...] = ()


def present(column: pl.Series, raw: Raw, markers: list[str]) -> pl.Series:
    """A column without spaces around its cells, and without the user's words for missing."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise TcrError(f"Column {column.name!r} has the type {column.dtype}. List it under the ignore option.")
    if not is_category(column.dtype):
        return column
    text = stripped(column) if raw.is_text and column.dtype == pl.String else column.cast(pl.String)
    return nulled(text, text.is_in(markers)) if markers else text


def _without_marked(values: pl.Series, markers: list[str], decimal: str | None) -> pl.Series:
    """A marker also matches by value: -200 is -200.0, and 1900-01-01 is that day in any spelling."""
    if not markers:
        return values
    text = pl.Series(markers, dtype=pl.String)
    if values.dtype.is_numeric():
        marked = text.cast(pl.Float64, strict=False).fill_null(numbers.parse_numbers(text, decimal or ".")["value"])
        if values.dtype == pl.Float32:
            marked = marked.cast(pl.Float32).cast(pl.Float64)
        return nulled(values, values.cast(pl.Float64).is_in(marked.drop_nulls().to_list()))
    if kind_of(values.dtype) == "date":
        days = text.str.to_date(dates.ISO_FORMATS[0], strict=False).drop_nulls()
        return nulled(values, values.dt.date().is_in(days.to_list())) if len(days) else values
    return values


def _open_decimal(cell: str) -> Misfit:
    return Misfit(cell, "could be a decimal or a thousand", "Set the decimal option to '.' or ','.")


class _Reader:
    """Reads the chosen columns of one file. They are read together, since they tell of each other's decimal mark."""

    def __init__(self, raw: Raw, reading: Reading, known: Mapping[str, Format | None], remedy: str) -> None:
        self.raw, self.reading, self.known, self.remedy = raw, reading, known, remedy
        self.cells = {name: present(raw.table[name], raw, reading.missing) for name in known}
        self.formats = {name: known[name] or Format(kind=self._guess(name)) for name in known}
        self.number_text = {
            name: self._number_text(name)
            for name, cells in self.cells.items()
            if self.formats[name].kind == "number" and cells.dtype == pl.String
        }
        self.evidence = {name: numbers.decimal_evidence(text) for name, text in self.number_text.items()}
        self.evidence |= {name: numbers.DecimalEvidence((".",)) for name in raw.read_with_point & known.keys()}
        self.file_marks = {evidence.proven[0] for evidence in self.evidence.values() if evidence.proven}
        self.has_other_mark = any(self._contradicts_training(name) for name in self.evidence)

    def _guess(self, name: str) -> Kind:
        dtype = self.raw.table[name].dtype
        if not self.cells[name].count():
            return "number"
        if dtype == pl.String and self.raw.is_text:
            return kinds.guess_kind(self.cells[name])
        return "category" if dtype == pl.Boolean else kind_of(dtype)

    def _number_text(self, name: str) -> pl.Series:
        """The cells that have to be parsed."""
        text = self.cells[name]
        if (stored := self.raw.stored_numbers.get(name)) is not None:
            text = nulled(text, stored.is_not_null())
        plain = text.cast(pl.Float64, strict=False)
        if plain.null_count() == text.null_count():
            return nulled(text, plain.is_nan())
        text = without_blanks(text)
        if text.str.contains("(?i)^(true|false)$").all():
            return text.str.to_lowercase().replace(TRUTH_VALUES)
        return text

    def _contradicts_training(self, name: str) -> bool:
        trained, proven = self.formats[name].decimal, self.evidence[name].proven
        return bool(trained and proven and trained not in proven)

    def _decimal(self, name: str) -> str | None:
        """The option; else training's mark; else what the column, the other columns or the separator show."""
        if self.reading.decimal:
            return self.reading.decimal
        evidence = self.evidence.get(name, numbers.DecimalEvidence())
        if trained := self.formats[name].decimal:
            if not self.has_other_mark or trained in evidence.proven or name not in self.number_text:
                return trained
            # This file is written in another way than training's. That is safe only for cells with one reading.
            if cell := numbers.decimal_evidence(self.number_text[name], quick=False).open_cell:
                raise _open_decimal(cell)
            return evidence.proven[0] if evidence.proven else trained
        if evidence.proven:
            return evidence.proven[0]
        if len(self.file_marks) == 1:
            return next(iter(self.file_marks))
        if (cell := evidence.open_cell) is None:
            return None
        separator = self.raw.separator
        if not self.file_marks and (separator == "," or (separator != ";" and "." in cell)):
            return "."
        raise _open_decimal(cell)

    def _numbers(self, name: str) -> Column:
        cells, known, decimal = self.cells[name], self.formats[name], self._decimal(name)
        if name in self.number_text:
            values, unit = numbers.read_numbers(self.number_text[name], decimal or ".", known.unit)
            if (stored := self.raw.stored_numbers.get(name)) is not None:
                values = values.fill_null(nulled(stored, cells.is_null()))
        else:
            values, unit = cells.to_physical() if cells.dtype.is_temporal() else cells, ""
        values = _without_marked(values, self.reading.missing, decimal).cast(pl.Float64)
        if values.is_nan().any():
            values = values.fill_nan(None)
        if (pl.Series([values.min(), values.max()], dtype=pl.Float64).abs() > LARGEST).any():
            refuse(cells.cast(pl.String), values.abs() > LARGEST, f"is infinite or beyond {LARGEST:g}")
        return Column(values, known.updated(decimal=decimal, unit=unit))

    def _dates(self, name: str) -> Column:
        cells, known, notes = self.cells[name], self.formats[name], []
        order = self.reading.date_order or known.date_order
        if cells.dtype == pl.String:
            text = without_blanks(cells)
            values, order = dates.read_dates(text, order, known.first_year)
            if known.first_year is None and dates.has_short_years(sample_of(text)):
                years = values.dt.year()
                notes.append(f"Column {name!r} has two-digit years, read as {years.min()!r} to {years.max()!r}.")
        else:
            values = cells.dt.epoch("ms").cast(DTYPES["date"])
        values = _without_marked(values, self.reading.missing, None)
        first_year = known.first_year or dates.first_year_for(values.to_frame().min().to_series().dt.year())
        return Column(values, known.updated(date_order=order, first_year=first_year), tuple(notes))

    def _times(self, name: str) -> Column:
        values = self.cells[name]
        if values.dtype == pl.String:
            text = without_blanks(values)
            values = dates.parse_times(text)
            refuse(text, values.is_null() & text.is_not_null(), "is not a time of day")
        return Column(values, self.formats[name])

    def _levels(self, name: str) -> Column:
        values, notes = as_levels(_without_marked(self.cells[name], self.reading.missing, None)), []
        is_guess = self.known[name] is None and self.raw.is_text
        if is_guess and (code := kinds.padded_code(sample_of(values))) and values.n_unique() > kinds.MANY_LEVELS:
            notes.append(
                f"Column {name!r} is a category, as {code!r} has a leading zero. column_types can change that."
            )
        return Column(values, self.known[name] or Format(kind="category"), tuple(notes))

    @contextmanager
    def _placing_misfits(self, name: str) -> Iterator[None]:
        try:
            yield
        except Misfit as misfit:
            place = self.raw.place((self.cells[name].cast(pl.String) == misfit.cell).arg_true()[0])
            cell = misfit.cell[:SHOWN_CHARACTERS]
            raise TcrError(
                f"In column {name!r}, {place} has {cell!r}, which {misfit.problem}. {misfit.remedy or self.remedy}"
            ) from None

    def _read(self, name: str) -> Column:
        cells, kind = self.cells[name], self.formats[name].kind
        if not cells.count():
            return Column(pl.repeat(None, len(cells), dtype=DTYPES[kind], eager=True).alias(name), self.formats[name])
        if kind == "category":
            return self._levels(name)
        # A model that was trained from Python knows a time of day as a number.
        if cells.dtype != pl.String and kind_of(cells.dtype) != kind and (cells.dtype, kind) != (pl.Time, "number"):
            self.cells[name] = as_levels(cells)
            self.number_text[name] = self.cells[name]
        with self._placing_misfits(name):
            try:
                return {"number": self._numbers, "date": self._dates, "time": self._times}[kind](name)
            except Misfit:
                if (
                    self.known[name] is None
                    and kind == "number"
                    and cells.dtype == pl.String
                    and kinds.are_levels(cells)
                ):
                    return self._levels(name)
                raise

    def read(self) -> dict[str, Column]:
        return {name: self._read(name) for name in self.known}


def fit_formats(raw: Raw, reading: Reading, wanted: Mapping[str, Kind | None]) -> dict[str, Column]:
    """Reads training columns, and infers their formats. A kind of None is inferred too."""
    known = {name: kind and Format(kind=kind) for name, kind in wanted.items()}
    return _Reader(raw, reading, known, IN_TRAINING).read()


def apply_formats(raw: Raw, reading: Reading, formats: Mapping[str, Format]) -> dict[str, Column]:
    """Reads the columns of new rows as the training rows were read."""
    return _Reader(raw, reading, formats, IN_NEW_ROWS).read()
