"""Tables into files that are safe to open in a spreadsheet."""

import sys
from pathlib import Path
from typing import IO

import polars as pl

from tcr_automl.data.arrays import is_category
from tcr_automl.errors import TcrError

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
SEPARATORS = {".csv": ",", ".tsv": "\t"}


def _defused(text: pl.Series) -> pl.Series:
    return text.cast(pl.String).str.replace(FORMULA, "'${1}")


def write_csv(table: pl.DataFrame, file: Path | IO[bytes], separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = pl.DataFrame([_defused(column) if is_category(column.dtype) else column for column in table])
    safe.columns = _defused(pl.Series(table.columns)).to_list()
    safe.write_csv(file, separator=separator)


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
    if out.suffix.lower() == ".parquet":
        table.write_parquet(draft)
    else:
        write_csv(table, draft, SEPARATORS[out.suffix.lower()])
    draft.replace(out)


def beside(table: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """The user's columns keep their names; ours give way."""
    for column in added:
        name = column.name
        while name in table.columns:
            name = f"tcr_{name}"
        table = table.with_columns(column.alias(name))
    return table
