"""What a file cannot say about itself, and the limits on what is read."""

import unicodedata
from collections.abc import Iterable
from typing import Literal

from tcr_automl.errors import TcrError, suggestion
from tcr_automl.settings import Settings

Kind = Literal["number", "category", "date", "time"]
MOST_BYTES = 2_000_000_000  # of text, after unpacking
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 20_000_000, 10_000, 500_000_000
SAMPLE = 1000  # This many cells, from all over a column, tell what it holds.


class Reading(Settings):
    header: bool | None = None  # by default there is one, unless `column_names` is given
    column_names: list[str] | None = None
    column_types: dict[str, Kind] = {}
    missing: list[str] = []
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    @property
    def has_header(self) -> bool:
        return self.column_names is None if self.header is None else self.header


def check_size(what: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    limits = {"bytes": (size, MOST_BYTES), "rows": (rows, MOST_ROWS), "columns": (columns, MOST_COLUMNS)}
    for unit, (count, most) in (limits | {"cells": (rows * columns, MOST_CELLS)}).items():
        if count > most:
            raise TcrError(f"{what} has more than the limit of {most:,} {unit}. Use a sample, or fewer columns.")


def loose(name: object) -> str:
    """A name without its case, its spacing, and the way its accents were typed."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def find_column(name: str, columns: Iterable[str], role: str) -> str:
    """The column that a user means by this name."""
    columns = list(columns)
    matches = [name] if name in columns else [column for column in columns if loose(column) == loose(name)]
    if len(matches) != 1:
        raise TcrError(f"The {role} {name!r} is not a column. {suggestion(name, columns)}")
    return matches[0]
