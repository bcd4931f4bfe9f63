"""Where tables come from: files and globs, scikit-learn, and OpenML."""

import csv
import glob
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.data.arrays import as_table
from tcr_automl.data.decoding import WESTERN
from tcr_automl.data.delimited import read_delimited
from tcr_automl.data.raw import Raw, joined
from tcr_automl.data.settings import Reading, check_size, loose
from tcr_automl.errors import TcrError, suggestion

SKLEARN = ("diabetes", "california_housing", "friedman1")
UNREADABLE = (OSError, EOFError, LookupError, zlib.error, zipfile.BadZipFile, csv.Error, pl.exceptions.PolarsError)


def _read_file(file: Path, reading: Reading, expected: list[str], assumed_encoding: str, parse_numbers: bool) -> Raw:
    suffix = file.suffix.lower()
    if suffix in (".parquet", ".pq"):
        lazy = pl.scan_parquet(file, glob=False)
        check_size("it", rows=lazy.select(pl.len()).collect().item(), columns=len(lazy.collect_schema()))
        return Raw.of(lazy.collect())
    if suffix in (".xls", ".ods", ".json", ".zip", ".bz2", ".xz"):
        raise TcrError(f"{suffix} files are not supported. Save it as CSV, TSV, Parquet or xlsx")
    check_size("it", size=file.stat().st_size)
    if suffix in (".xlsx", ".xlsm"):
        from tcr_automl.data.workbook import read_workbook

        return read_workbook(file, reading, expected)
    return read_delimited(file, reading, expected, assumed_encoding=assumed_encoding, parse_numbers=parse_numbers)


def _matching_files(pattern: Path, folder: Path) -> dict[str, Path]:
    matches = (
        [pattern] if (folder / pattern).is_file() else sorted(glob.glob(str(pattern), root_dir=folder, recursive=True))
    )
    if not (files := {str(match): folder / match for match in matches if (folder / match).is_file()}):
        near = [file.name for file in (folder / pattern).parent.glob("*") if file.is_file()]
        raise TcrError(
            f"There is no file {folder / pattern}. {suggestion(pattern.name, near) if near else 'Check the path.'}"
        )
    return files


def read_files(
    pattern: Path,
    reading: Reading,
    expected: list[str],
    folder: Path = Path(),
    *,
    assumed_encoding: str = WESTERN,
    parse_numbers: bool = False,
) -> Raw:
    """A file, or the files that a glob matches as one table.

    Args:
        pattern: The file or the glob, relative to `folder`.
        reading: What the file cannot say about itself.
        expected: Column names, which help to find the header.
        folder: Where relative paths start.
        assumed_encoding: For text that is not Unicode, unless `reading` has an encoding.
        parse_numbers: Whether plain numbers may lose their spelling, which makes a large file much quicker to read.
    """
    files = _matching_files(pattern.expanduser(), folder)
    first = next(iter(files))
    parts: dict[str, Raw] = {}
    for name, file in files.items():
        try:
            parts[name] = _read_file(file, reading, expected, assumed_encoding, parse_numbers and len(files) == 1)
        except (TcrError, *UNREADABLE) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise TcrError(f"Cannot read {file}: {cause}{'' if cause.endswith('?') else '.'}") from error
        rows = sum(part.table.height for part in parts.values())
        check_size(str(pattern), rows=rows, columns=parts[first].table.width)
        if sorted(map(loose, parts[name].table.columns)) != sorted(map(loose, parts[first].table.columns)):
            raise TcrError(
                f"{file} has other columns than {files[first]}, so they are not one dataset. List them apart."
            )
    try:
        return parts[first] if len(parts) == 1 else joined(parts)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise TcrError(f"The files of {pattern} differ in a column's type ({cause}). List them apart.") from error


def _labelled_arrays(X: np.ndarray, y: np.ndarray, names: list[str], target: str = "target") -> Raw:
    table = pl.DataFrame(X, schema=names, orient="row").with_columns(pl.Series(target, y))
    return Raw.of(table, target=target)


def from_sklearn(name: str) -> Raw:
    from sklearn import datasets

    if name not in SKLEARN:
        raise TcrError(f"scikit-learn has no regression set {name!r} here. {suggestion(name, SKLEARN)}")
    if name == "friedman1":
        X, y = datasets.make_friedman1(8000, noise=1.0, random_state=0)
        return _labelled_arrays(X, y, [f"x{at}" for at in range(X.shape[1])])
    try:
        bunch = datasets.load_diabetes(scaled=False) if name == "diabetes" else datasets.fetch_california_housing()
    except OSError as error:
        raise TcrError(f"Cannot download {name}: {error}. Check the network, or give a path.") from error
    return _labelled_arrays(bunch.data, bunch.target, bunch.feature_names, *bunch.get("target_names", []))


def _from_sparse_arff(bunch: Any) -> pl.DataFrame:
    """In ARFF an absent entry is 0, or a category's first level."""
    check_size("it", rows=bunch.data.shape[0], columns=bunch.data.shape[1])
    columns = []
    for name, values in zip(bunch.feature_names, bunch.data.toarray().T, strict=True):
        column = pl.Series(name, values, nan_to_null=True)
        if levels := (bunch.categories or {}).get(name):
            column = pl.Series(name, levels, dtype=pl.Enum(levels)).gather(column.cast(pl.Int64))
        columns.append(column)
    return pl.DataFrame(columns)


def _fetch_openml(number: int) -> tuple[pl.DataFrame, dict[str, Any]]:
    """All columns of a set, and its description."""
    from sklearn.datasets import fetch_openml

    try:
        bunch = fetch_openml(data_id=number, target_column=None, parser="liac-arff")
    except Exception as error:
        if "@ATTRIBUTE type" not in str(error):
            raise
        # That parser knows no dates. The other gives them as text, with the quotes that ARFF puts around them.
        bunch = fetch_openml(data_id=number, target_column=None, parser="pandas", read_csv_kwargs={"dtype": str})
        return as_table(bunch.frame).select(pl.all().cast(pl.String).str.strip_chars("'")), bunch.details
    return _from_sparse_arff(bunch) if bunch.frame is None else as_table(bunch.frame), bunch.details


def from_openml(number: int, target: str | None) -> Raw:
    """`target` is the user's choice. Without it, the set must have one default target."""
    try:
        table, details = _fetch_openml(number)
    except OSError as error:
        raise TcrError(
            f"Cannot download OpenML set {number}: {error}. Check the id and the network, or give a path."
        ) from error
    except Exception as error:  # scikit-learn's ARFF parser has error types of its own, which are private.
        raise TcrError(
            f"Cannot load OpenML set {number}: {str(error).rstrip('.')}. Check the id, or give a CSV file as the path."
        ) from error
    defaults = [name for name in (details.get("default_target_attribute") or "").split(",") if name]
    if target is None and len(defaults) != 1:
        has = f"the targets {defaults}" if defaults else "no default target"
        raise TcrError(f"OpenML set {number} has {has}. Set target to one column, such as {table.columns[-1]!r}.")
    target = target or defaults[0]
    # One target of several must not be predicted from the others, which are unknown when it is.
    is_default = loose(target) in map(loose, defaults)
    rivals = [name for name in defaults if is_default and loose(name) != loose(target)]
    raw = Raw.of(pl.DataFrame([column for column in table if column.name not in rivals]), is_text=True, target=target)
    return raw.noting(*(f"Column {name!r} is left out: it is another target of this set." for name in rivals))
