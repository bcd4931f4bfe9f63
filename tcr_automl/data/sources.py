"""Where tables come from: files and globs, scikit-learn, and OpenML."""

import csv
import glob
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.data import cells
from tcr_automl.data.settings import Reading, check_size, loose
from tcr_automl.errors import TcrError, suggestion

SKLEARN = ("diabetes", "california_housing", "friedman1")
UNREADABLE = (OSError, EOFError, LookupError, zlib.error, zipfile.BadZipFile, csv.Error, pl.exceptions.PolarsError)


@dataclass(frozen=True)
class Raw:
    table: pl.DataFrame
    is_text: bool = False  # its text may stand for numbers and dates
    separator: str = ","
    target: str | None = None  # as the source itself names it


def _read_file(file: Path, reading: Reading, expected: list[str]) -> Raw:
    suffix = file.suffix.lower()
    if suffix in (".parquet", ".pq"):
        lazy = pl.scan_parquet(file, glob=False)
        check_size("it", rows=lazy.select(pl.len()).collect().item(), columns=len(lazy.collect_schema()))
        return Raw(lazy.collect())
    if suffix in (".xls", ".ods", ".json", ".zip", ".bz2", ".xz"):
        raise TcrError(f"{suffix} files are not supported. Save it as CSV, TSV, Parquet or xlsx")
    check_size("it", size=file.stat().st_size)
    if suffix in (".xlsx", ".xlsm"):
        from fastexcel import FastExcelError

        try:
            return Raw(cells.read_workbook(file, reading, expected), is_text=True, separator="\t")
        except FastExcelError as error:
            raise TcrError(str(error).splitlines()[0]) from error
    table, separator = cells.read_text(file, reading, expected)
    return Raw(table, is_text=True, separator=separator)


def read_files(pattern: Path, reading: Reading, expected: list[str], folder: Path = Path()) -> Raw:
    """A file, or the files that a glob matches as one table. `expected` names help to find the header."""
    pattern = pattern.expanduser()
    matches = (
        [pattern] if (folder / pattern).is_file() else sorted(glob.glob(str(pattern), root_dir=folder, recursive=True))
    )
    if not (files := [folder / match for match in matches if (folder / match).is_file()]):
        near = [file.name for file in (folder / pattern).parent.glob("*") if file.is_file()]
        raise TcrError(
            f"There is no file {folder / pattern}. {suggestion(pattern.name, near) if near else 'Check the path.'}"
        )
    parts = []
    for file in files:
        try:
            parts.append(_read_file(file, reading, expected))
        except (TcrError, *UNREADABLE) as error:
            raise TcrError(f"Cannot read {file}: {str(error).splitlines()[0].rstrip('.')}.") from error
        check_size(str(pattern), rows=sum(part.table.height for part in parts), columns=parts[0].table.width)
        own, first = (sorted(map(loose, part.table.columns)) for part in (parts[-1], parts[0]))
        if own != first:
            raise TcrError(f"{file} has other columns than {files[0]}, so they are not one dataset. List them apart.")
    names = {loose(name): name for name in parts[0].table.columns}
    rest = [part.table.rename(lambda name: names[loose(name)]) for part in parts[1:]]
    table = pl.concat([parts[0].table, *rest], how="diagonal_relaxed")
    return Raw(table, any(part.is_text for part in parts), max(part.separator for part in parts))


def from_bunch(bunch: Any) -> Raw:
    target = (bunch.get("target_names") or ["target"])[0]
    columns = []
    for name, values in zip(bunch.feature_names, np.asarray(bunch.data, dtype=float).T, strict=True):
        column = pl.Series(name, values, nan_to_null=True)
        levels = (bunch.get("categories") or {}).get(name)
        columns.append(
            column if levels is None else pl.Series(name, levels, dtype=pl.String).gather(column.cast(pl.Int64))
        )
    return Raw(pl.DataFrame([*columns, pl.Series(target, bunch.target.tolist())]), target=target)


def from_sklearn(name: str) -> Raw:
    from sklearn import datasets
    from sklearn.utils import Bunch

    if name not in SKLEARN:
        raise TcrError(f"scikit-learn has no regression set {name!r} here. {suggestion(name, SKLEARN)}")
    if name == "friedman1":
        X, y = datasets.make_friedman1(8000, noise=1.0, random_state=0)
        return from_bunch(Bunch(data=X, target=y, feature_names=[f"x{at}" for at in range(X.shape[1])]))
    try:
        return from_bunch(
            datasets.load_diabetes(scaled=False) if name == "diabetes" else datasets.fetch_california_housing()
        )
    except OSError as error:
        raise TcrError(f"Cannot download {name}: {error}. Check the network, or give a path.") from error


def from_openml(number: int) -> Raw:
    from sklearn.datasets import fetch_openml

    try:
        return from_bunch(fetch_openml(data_id=number, as_frame=False, parser="liac-arff"))
    except (OSError, ValueError) as error:
        raise TcrError(
            f"Cannot load OpenML set {number}: {error}. Check the id and the network, or give a path."
        ) from error
