"""Polars, pandas and NumPy inputs as one checked form."""

import hashlib
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.errors import TcrError

LARGEST = 1e150  # squares of larger numbers overflow


def is_category(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def _from_objects(name: str, values: np.ndarray) -> pl.Series:
    """Numbers when every entry is one, else text."""
    entries = [None if entry is None or entry != entry else entry for entry in values.tolist()]
    if any(isinstance(entry, str) for entry in entries):
        return pl.Series(name, [None if entry is None else str(entry) for entry in entries], dtype=pl.String)
    return pl.Series(name, entries, strict=False)


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Goes through NumPy, because Polars' own converter needs pyarrow."""
    if column.dtype.name == "category":
        levels = pl.Series(name, [str(level) for level in column.cat.categories], dtype=pl.String)
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        return levels.cast(pl.Enum(levels)).gather(codes)
    if column.dtype.kind == "M":
        return pl.Series(name, column.to_numpy(dtype="datetime64[us]"))
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(dtype=float, na_value=np.nan))
    return _from_objects(name, column.to_numpy(dtype=object, na_value=None))


def as_table(X: Any) -> pl.DataFrame:
    if isinstance(X, pl.DataFrame):
        return X
    if hasattr(X, "iloc") and X.ndim == 2:
        if len(set(map(str, X.columns))) < X.shape[1]:
            raise TcrError("X has two columns of the same name. Rename or drop one.")
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in X.items()])
    array = np.asarray(X)
    if array.ndim != 2:
        raise TcrError(f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape it.")
    convert = pl.Series if array.dtype.kind in "biuf" else _from_objects
    return pl.DataFrame([convert(f"x{position}", column) for position, column in enumerate(array.T)])


def as_numbers(column: pl.Series) -> np.ndarray:
    """Float64 with NaN for missing. Dates and times are milliseconds since 1970, as in H2O."""
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("ms")
    elif column.dtype.is_temporal():
        column = column.to_physical()
    elif not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
        raise TcrError(f"Column {column.name!r} has the type {column.dtype}; use numbers, dates or categories.")
    plain = column.dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32)  # a Polars cast is slow to start
    values = (column if plain else column.cast(pl.Float64)).to_numpy().astype(float, copy=False)
    _refuse_infinite(values, f"Column {column.name!r}")
    return values


def level_codes(column: pl.Series) -> np.ndarray:
    """Levels numbered from 1 in sorted order, with 0 for missing."""
    text = column.cast(pl.String)
    codes = text.cast(pl.Enum(text.unique().drop_nulls().sort())).to_physical().to_numpy()
    return np.nan_to_num(codes + 1.0).astype(np.int64)


def _refuse_infinite(values: np.ndarray, what: str) -> None:
    if (wild := np.abs(values) > LARGEST).any():
        row = int(wild.argmax())
        raise TcrError(
            f"{what} is infinite or beyond {LARGEST:g} at row position {row} ({values[row]}). "
            "Replace such values, or drop those rows."
        )


def as_target(y: Any, rows: int | None = None, least: int = 2) -> np.ndarray:
    try:
        values = np.asarray(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise TcrError(f"The target must be numeric, with no missing values: {error}") from error
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise TcrError(f"The target must be one column, but its shape is {values.shape}.")
    if rows is not None and len(values) != rows:
        raise TcrError(f"X has {rows} rows but y has {len(values)}. Their lengths must match.")
    if len(values) < least:
        raise TcrError(f"At least {least} rows are needed; got {len(values)}.")
    if (missing := np.isnan(values)).any():
        raise TcrError(
            f"The target is missing in {missing.sum()} rows, first at position {missing.argmax()}. Drop those rows."
        )
    _refuse_infinite(values, "The target")
    return values


def digest(table: pl.DataFrame) -> str:
    """A SHA-256 of names and values, whatever file or library they came through."""
    total = hashlib.sha256()
    for column in table:
        total.update(column.name.encode() + b"\0")
        if is_category(column.dtype):
            total.update(column.cast(pl.String).fill_null("\1").str.join("\0").item().encode())
        else:
            total.update(np.nan_to_num(as_numbers(column), nan=np.inf).tobytes())
    return total.hexdigest()
