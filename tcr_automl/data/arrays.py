"""Polars, pandas, Arrow, NumPy and SciPy inputs as one checked form."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.data.settings import MOST_CELLS
from tcr_automl.errors import TcrError

LARGEST = 1e150  # squares of larger numbers overflow


def is_category(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def unnamed(column: pl.Series) -> pl.Series:
    """Many methods of a Series fail under a name such as ^a$, which Polars takes for a pattern."""
    return column.alias("")


def _from_objects(name: str, values: np.ndarray) -> pl.Series:
    """Numbers when every entry is one, else text."""
    import pandas as pd

    entries = np.where(pd.isna(values), None, values.astype(object)).tolist()  # type: ignore[call-overload]
    if any(isinstance(entry, str) for entry in entries):
        return pl.Series(name, [None if entry is None else str(entry) for entry in entries], dtype=pl.String)
    if all(entry is None or isinstance(entry, Real | Decimal | np.bool_) for entry in entries):
        return pl.Series(name, [None if entry is None else float(entry) for entry in entries], dtype=pl.Float64)
    return pl.Series(name, entries, strict=False)


def _from_pandas(name: str, column: Any) -> pl.Series:
    """Goes through NumPy, because Polars' own converter needs pyarrow."""
    if column.dtype.name == "category":
        levels = pl.Series([str(level) for level in column.cat.categories], dtype=pl.String)
        if levels.is_duplicated().any():
            twice = levels.filter(levels.is_duplicated())[0]
            raise TcrError(f"Column {name!r} has two categories that are both written {twice!r}. Give them one type.")
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        return levels.cast(pl.Enum(levels)).gather(codes).alias(name)
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    _refuse_complex(column, f"Column {name!r}")
    if column.dtype.kind == "M":
        return pl.Series(name, column.to_numpy(dtype="datetime64[us]"))
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(dtype=float, na_value=np.nan))
    return _from_objects(name, column.to_numpy(dtype=object, na_value=None))


def _refuse_complex(values: Any, what: str) -> None:
    if values.dtype.kind == "c":
        raise TcrError(f"Complex data not supported. {what} must hold real numbers.")


def _is_sparse(values: Any) -> bool:
    """SciPy's own test would make every caller wait for SciPy to load."""
    return hasattr(values, "tocoo")


def _from_sparse(matrix: Any) -> np.ndarray:
    """As in XGBoost, an absent entry is missing, and a stored 0 is 0."""
    if (cells := int(np.prod(matrix.shape, dtype=object))) > MOST_CELLS:
        raise TcrError(
            f"X is sparse, and would have {cells:,} cells as a table; the limit is {MOST_CELLS:,}. Use fewer columns, "
            "such as one category in place of its one-hot columns."
        )
    _refuse_complex(matrix, "X")
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    array = np.full(matrix.shape, np.nan, dtype=np.result_type(matrix.dtype, np.float32), order="F")
    array[entries.coords] = entries.data
    return array


def _as_array(X: Any) -> np.ndarray:
    if _is_sparse(X):
        return _from_sparse(X)
    if isinstance(X, np.ma.MaskedArray) and X.dtype.kind in "biuf":
        return np.ma.filled(X.astype(float), np.nan)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise TcrError(f"X must be a table whose rows have one length: {error}") from error
    if array.dtype.kind == "U" and not isinstance(X, np.ndarray):
        return np.asarray(X, dtype=object)  # NumPy would turn the numbers in a list of rows into text.
    _refuse_complex(array, "X")
    # Polars has no sums for half precision, and no type for extended precision.
    return array.astype(float) if array.dtype in (np.float16, np.longdouble) else array


def as_table(X: Any) -> pl.DataFrame:
    """Whatever XGBRegressor takes as `X`. Columns without names become x0, x1 and so on."""
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if isinstance(X, pl.Series) or (hasattr(X, "iloc") and X.ndim == 1):
        X = X.to_frame()
    if isinstance(X, pl.DataFrame):
        return X
    if hasattr(X, "iloc"):
        if len(set(map(str, X.columns))) < X.shape[1]:
            raise TcrError("X has two columns of the same name. Rename or drop one.")
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in X.items()])
    if hasattr(X, "__arrow_c_stream__"):
        return pl.DataFrame(X)
    array = _as_array(X)
    if array.ndim != 2:
        raise TcrError(f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape it.")
    convert = pl.Series if array.dtype.kind in "biuf" else _from_objects
    return pl.DataFrame([convert(f"x{position}", column) for position, column in enumerate(array.T)])


def as_numbers(column: pl.Series) -> np.ndarray:
    """Float64 with NaN for missing. Dates and times are milliseconds since 1970, as in H2O."""
    if column.dtype in (pl.Date, pl.Datetime):
        column = unnamed(column).dt.epoch("ms").alias(column.name)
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
    text = unnamed(column).cast(pl.String)
    codes = text.cast(pl.Enum(text.unique().drop_nulls().sort())).to_physical().to_numpy()
    return np.nan_to_num(codes + 1.0).astype(np.int64)


def _refuse_infinite(values: np.ndarray, what: str) -> None:
    if (wild := (values > LARGEST) | (values < -LARGEST)).any():
        row = int(wild.argmax())
        raise TcrError(
            f"{what} is infinite or beyond {LARGEST:g} at row position {row} ({values[row]}). "
            "Replace such values, or drop those rows."
        )


def as_target(y: Any, rows: int | None = None, least: int = 2) -> np.ndarray:
    if _is_sparse(y):
        y = y.toarray()
    elif isinstance(y, pl.LazyFrame):
        y = y.collect()
    try:
        if np.iscomplexobj(y):
            raise TypeError("Complex data not supported")
        values = (
            np.ma.filled(y.astype(float), np.nan) if isinstance(y, np.ma.MaskedArray) else np.asarray(y, dtype=float)
        )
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


def _digested(column: pl.Series) -> bytes | memoryview:
    if is_category(column.dtype):
        return bytes(unnamed(column).cast(pl.String).fill_null("\1").str.join("\0").item(), "utf-8")
    values = as_numbers(column)
    missing = np.isnan(values)
    return np.ascontiguousarray(np.where(missing, np.inf, values) if missing.any() else values).data


def digest(table: pl.DataFrame) -> str:
    """A SHA-256 of names and values, whatever file or library they came through."""
    total = hashlib.sha256()
    with ThreadPoolExecutor(1) as helper:  # It gets the next columns ready while this thread hashes.
        for name, content in zip(table.columns, helper.map(_digested, table), strict=True):
            total.update(name.encode() + b"\0")
            total.update(content)
    return total.hexdigest()
