"""The user's rows as the search takes them, and as a plain XGBRegressor does. Training fixes how they are read."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import polars as pl

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.data.arrays import as_table, is_category
from tcr_automl.data.new_rows import without_marker
from tcr_automl.errors import TcrError

FORBIDDEN = str.maketrans("[]<", "()\u2039")  # XGBoost refuses these in the names of features.


def _for_xgboost(levels: pd.Index) -> pd.Index:
    """XGBoost stores levels that are whole numbers or text, so any others go by their text."""
    return levels if levels.inferred_type in ("integer", "string") else pd.Index(map(str, levels))


@dataclass(frozen=True)
class Inputs:
    encoding: Encoding
    categories: dict[str, pd.Index]  # The levels are the user's own values, so the fitted model takes their frames.
    named: bool
    missing: float | None

    @classmethod
    def of(cls, X: Any, missing: float | None) -> Inputs:
        encoding = Encoding.of(as_table(X))
        categories = {name: pd.Index(levels) for name, levels in encoding.levels.items()}
        if isinstance(X, pd.DataFrame):
            categories |= {str(name): column.cat.categories for name, column in X.items() if column.dtype == "category"}
        levels = {name: [str(level) for level in own] for name, own in categories.items()}
        return cls(replace(encoding, levels=levels), categories, hasattr(X, "columns"), missing)

    def _as_trained(self, column: pl.Series) -> pl.Series:
        """A level is found by its value, so 2, 2.0 and a category of 2 are one level."""
        levels = self.categories.get(column.name)
        if levels is None:
            if is_category(column.dtype) and column.null_count() < len(column):
                raise TcrError(f"Column {column.name!r} holds text or categories, and held numbers in training.")
            return column.cast(pl.Float64) if is_category(column.dtype) else column
        names = pl.Series(column.name, self.encoding.levels[column.name], dtype=pl.String)
        if is_category(column.dtype) and levels.dtype.kind not in "iuf":
            return column.cast(pl.String)
        if column.dtype == pl.Boolean:
            column = column.cast(pl.Int8)
        known = names.replace({"True": "1", "False": "0"}).cast(pl.Float64, strict=False)
        values = column.cast(pl.String).cast(pl.Float64, strict=False).fill_nan(None)
        if values.count() and (not known.count() or known.drop_nulls().is_duplicated().any()):
            raise TcrError(
                f"Column {column.name!r} holds numbers, which do not name its levels. Pass it as in training."
            )
        usable = known.is_not_null()
        return values.replace_strict(known.filter(usable), names.filter(usable), default=None, return_dtype=pl.String)

    def table(self, X: Any) -> pl.DataFrame:
        table = as_table(X)
        if table.width != len(self.encoding.columns):
            raise TcrError(f"X has {table.width} columns, and had {len(self.encoding.columns)} in training.")
        named = (column.alias(name) for column, name in zip(table, self.encoding.columns, strict=True))
        return without_marker(pl.DataFrame([self._as_trained(column) for column in named]), self.missing)

    def for_xgboost(self, table: pl.DataFrame) -> Any:
        """Dates become numbers, and levels that training did not have become missing."""
        matrix = self.encoding.encode(table)
        if not self.named and not self.categories:
            return matrix
        frame = pd.DataFrame(matrix, columns=self.encoding.columns)
        for name, levels in self.categories.items():
            if len(levels):
                frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), _for_xgboost(levels))
        return frame.rename(columns=lambda name: name.translate(FORBIDDEN))
