"""The user's rows as the search takes them, and as a plain XGBRegressor does."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import polars as pl
from xgboost import XGBRegressor

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.data.arrays import as_table
from tcr_automl.errors import TcrError

FORBIDDEN = str.maketrans("[]<", "()\u2039")  # in XGBoost's feature names


@dataclass(frozen=True)
class Inputs:
    encoding: Encoding
    categories: dict[str, Any]  # the levels as the user's own values, so that the fitted model takes the user's frames
    named: bool
    missing: float

    @classmethod
    def of(cls, X: Any, estimator: Any) -> "Inputs":
        if not isinstance(estimator, XGBRegressor):
            raise TcrError(f"estimator must be an xgboost.XGBRegressor, but is a {type(estimator).__name__}.")
        encoding = Encoding.of(as_table(X))
        categories: dict[str, Any] = dict(encoding.levels)
        if isinstance(X, pd.DataFrame):
            categories |= {str(name): column.cat.categories for name, column in X.items() if column.dtype == "category"}
        levels = {name: [str(level) for level in own] for name, own in categories.items()}
        return cls(replace(encoding, levels=levels), categories, hasattr(X, "columns"), estimator.missing)

    def table(self, X: Any) -> pl.DataFrame:
        table = as_table(X)
        table = table.rename(dict(zip(table.columns, self.encoding.columns, strict=True)))
        if self.missing == self.missing:
            table = table.with_columns(pl.selectors.numeric().cast(pl.Float64).replace(self.missing, None))
        return table

    def for_xgboost(self, table: pl.DataFrame) -> Any:
        """Dates become numbers, and levels that training did not have become missing."""
        matrix = self.encoding.encode(table)
        if not self.named:
            return matrix
        frame = pd.DataFrame(matrix, columns=self.encoding.columns)
        for name, levels in self.categories.items():
            frame[name] = (
                pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), levels) if len(levels) else frame[name]
            )
        return frame.rename(columns=lambda name: name.translate(FORBIDDEN))
