"""A table as its source gave it, and where each of its rows stood."""

from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from tcr_automl.data.settings import loose


@dataclass(frozen=True)
class Raw:
    """Cells as they came. `lines` and `files` have an entry for each row, so that a message can name its place."""

    table: pl.DataFrame
    lines: pl.Series  # Counted from 1, as an editor or a spreadsheet does.
    line_word: str = "row"
    files: pl.Series | None = None  # Only a table made of several files has these.
    is_text: bool = False  # Whether its text may stand for numbers and dates.
    separator: str = ","
    target: str | None = None  # As the source itself names it.
    notes: tuple[str, ...] = ()
    # A workbook's column can hold both text and real numbers. The numbers need no parsing, and are kept here.
    stored_numbers: dict[str, pl.Series] = field(default_factory=dict)
    # These columns were text with a decimal point, and the CSV reader has already turned them into numbers.
    read_with_point: frozenset[str] = frozenset()

    @classmethod
    def of(cls, table: pl.DataFrame, *, is_text: bool = False, target: str | None = None) -> Self:
        """A table whose source has no lines, so its rows are simply counted."""
        return cls(table, pl.int_range(1, table.height + 1, eager=True), is_text=is_text, target=target)

    def place(self, row: int) -> str:
        """Where a row stood, such as 'line 12' or 'line 12 of may.csv'."""
        line = f"{self.line_word} {self.lines[row]}"
        return line if self.files is None else f"{line} of {self.files[row]}"

    def filter(self, kept: pl.Series) -> Self:
        if kept.all():
            return self
        return replace(
            self,
            table=self.table.filter(kept),
            lines=self.lines.filter(kept),
            files=None if self.files is None else self.files.filter(kept),
            stored_numbers={name: numbers.filter(kept) for name, numbers in self.stored_numbers.items()},
        )

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def without(self, dropped: pl.Series, what: str) -> Self:
        """Leaves rows out, with a note that counts them and says `what` they are."""
        if not dropped.any():
            return self
        note = left_out(what, int(dropped.sum()), self.place(dropped.arg_true()[0]))
        return self.filter(~dropped).noting(note)

    def renamed(self, names: dict[str, str]) -> Self:
        return replace(
            self,
            table=pl.DataFrame([self.table[old].alias(new) for old, new in names.items()]),
            stored_numbers={new: self.stored_numbers[old] for old, new in names.items() if old in self.stored_numbers},
            read_with_point=frozenset(new for old, new in names.items() if old in self.read_with_point),
        )


def left_out(what: str, count: int, first_place: str) -> str:
    """The note on lines that do not become rows.

    >>> left_out("below the table", 2, "line 9")
    '2 lines below the table are left out, from line 9 on.'
    """
    if count == 1:
        return f"1 line {what} is left out: {first_place}."
    return f"{count:,} lines {what} are left out, from {first_place} on."


def _numbers_in(part: Raw, name: str) -> pl.Series:
    column = part.table[name]
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    return part.stored_numbers.get(name, pl.repeat(None, len(column), dtype=pl.Float64, eager=True))


def joined(parts: dict[str, Raw]) -> Raw:
    """Several files, by name, as one table. They have the same columns, though perhaps in another order or case."""
    first, *others = parts.values()
    alike = [first]
    for part in others:
        own = {loose(name): name for name in part.table.columns}
        same_names = set(part.table.columns) == set(first.table.columns)
        renaming = {name if same_names else own[loose(name)]: name for name in first.table.columns}
        alike.append(part.renamed(renaming))
    table = pl.concat([part.table for part in alike], how="vertical_relaxed")
    text_names = [column.name for column in table if column.dtype == pl.String]
    numbers = {name: pl.concat([_numbers_in(part, name).alias(name) for part in alike]) for name in text_names}
    return Raw(
        table,
        pl.concat([part.lines for part in alike]),
        first.line_word,
        pl.concat([pl.repeat(file, part.table.height, eager=True) for file, part in parts.items()]),
        is_text=any(part.is_text for part in alike),
        separator=max(part.separator for part in alike),
        notes=tuple(f"{file}: {note}" for file, part in parts.items() for note in part.notes),
        stored_numbers={name: values for name, values in numbers.items() if values.count()},
    )
