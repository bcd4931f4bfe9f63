"""Tables into files that are safe to open in a spreadsheet."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import polars as pl

from tcr_automl.data.arrays import is_category, unnamed
from tcr_automl.errors import TcrError

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
# A signed number, perhaps with a currency or a unit, starts like a formula but can call nothing. So does a dash.
HARMLESS = r"^ *([+-] ?\p{Sc}? ?[.,]?\d[\d.,'\u2019 \u00a0\u202f]*([eE][+-]?\d+)? ?(%|\p{Sc}|[\p{L}°]{1,6})?|--?) *$"
# A number type gives these back as they were. It would lose a leading zero or plus, and the end of a long number.
WHOLE_NUMBER = r"^-?(0|[1-9][0-9]{0,17})$"
DECIMAL_NUMBER = r"^-?((0|[1-9][0-9]{0,14})(\.[0-9]+)?|[0-9](\.[0-9]+)?[eE][+-][0-9]{1,2})$"
SEPARATORS = {".csv": ",", ".tsv": "\t"}


def _defused(column: pl.Series) -> pl.Series:
    text = unnamed(column).cast(pl.String)
    is_formula = (text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)).fill_null(False)
    return ("'" + text).zip_with(is_formula, text).alias(column.name) if is_formula.any() else column


def write_csv(table: pl.DataFrame, file: Path | IO[bytes], separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for column in table:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise TcrError(f"CSV cannot hold column {column.name!r} of type {column.dtype}. Write a .parquet file.")
    columns = [column.dt.to_string("iso") if column.dtype == pl.Duration else column for column in table]
    safe = pl.DataFrame([_defused(column) if is_category(column.dtype) else column for column in columns])
    safe.columns = _defused(pl.Series(table.columns, dtype=pl.String)).to_list()
    safe.write_csv(file, separator=separator)


def is_parquet(out: Path | None) -> bool:
    return out is not None and out.suffix.lower() == ".parquet"


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    text = text.str.strip_chars()
    if text.count() and text.str.contains(WHOLE_NUMBER).all():
        return text.cast(pl.Int64)
    return text.cast(pl.Float64) if text.count() and text.str.contains(DECIMAL_NUMBER).all() else None


def with_number_types(table: pl.DataFrame, read: Mapping[str, pl.Series], separator: str) -> pl.DataFrame:
    """Gives numbers from a text file a number type. `read` has the values of the columns that a model reads."""

    def typed(text: pl.Series, values: pl.Series | None) -> pl.Series:
        if text.dtype != pl.String:
            return text
        plain = _plain_numbers(text)
        if values is None:
            # Where semicolons separate the cells, 1.250 may be a thousand.
            is_open = separator == ";" and text.str.contains(r"^ *-?[1-9]\d{0,2}\.\d{3} *$").any()
            return text if plain is None or is_open else plain
        if values.dtype != pl.Float64:
            return text
        return plain if plain is not None and (plain == values).all() else values

    return pl.DataFrame([typed(unnamed(column), read.get(column.name)).alias(column.name) for column in table])


def check_output(out: Path | None, source: Path) -> None:
    if out is None:
        return
    if out.suffix.lower() not in (*SEPARATORS, ".parquet"):
        raise TcrError(f"Cannot write {out}: its name must end in .csv, .tsv or .parquet.")
    if out.exists() and source.exists() and out.samefile(source):
        raise TcrError(f"--out is the input file {source}, which would be lost. Choose another name.")


def write_table(table: pl.DataFrame, out: Path | None) -> None:
    """To a file, which appears whole or not at all, or as CSV to standard output."""
    if out is None:
        return write_csv(table, sys.stdout.buffer)
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_name(f".{out.name}.part")
    try:
        if is_parquet(out):
            table.write_parquet(draft)
        else:
            write_csv(table, draft, SEPARATORS[out.suffix.lower()])
        draft.replace(out)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise TcrError(f"Cannot write {out}: {getattr(error, 'strerror', None) or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def beside(table: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """The user's columns keep their names; ours give way."""
    for column in added:
        name = column.name
        while name in table.columns:
            name = f"tcr_{name}"
        table = table.hstack([column.alias(name)])
    return table
