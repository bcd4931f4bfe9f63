"""Tables as the matrices that XGBoost trains on."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import sparse

from tcr_automl.data.arrays import as_numbers, is_category, unnamed
from tcr_automl.errors import TcrError

Matrix = Any  # a float32 NumPy array or SciPy CSR matrix
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Encoding:
    """Column order and category levels, and one of three layouts.

    `dense` is H2O XGBoost's: each category is one-hot, with a last column for missing and unseen levels.
    `sparse` is the same with every zero missing, numeric zeros too. `codes` leaves categories to XGBoost.
    """

    columns: list[str]
    levels: dict[str, list[str]]
    layout: Literal["dense", "sparse", "codes"]

    @classmethod
    def of(cls, table: pl.DataFrame) -> Encoding:
        categories = [column for column in table if is_category(column.dtype)]
        levels = {
            column.name: unnamed(column).cast(pl.String).drop_nulls().unique().sort().to_list() for column in categories
        }
        return cls(table.columns, levels, "codes")

    @property
    def spans(self) -> dict[str, range]:
        """The matrix columns of each table column."""
        spans, start = {}, 0
        for name in self.columns:
            width = len(self.levels[name]) + 1 if name in self.levels and self.layout != "codes" else 1
            spans[name] = range(start, start := start + width)
        return spans

    @property
    def feature_types(self) -> list[str] | None:
        if self.layout == "codes" and self.levels:
            return ["c" if name in self.levels else "q" for name in self.columns]
        return None

    def values(self, column: pl.Series) -> np.ndarray:
        """Numbers as they are and levels by their position, with NaN for what is missing or unknown."""
        if column.name not in self.levels:
            return as_numbers(column)
        known = unnamed(column).cast(pl.String).cast(pl.Enum(self.levels[column.name]), strict=False)
        return known.to_physical().cast(pl.Float64).to_numpy()

    def encode(self, table: pl.DataFrame) -> Matrix:
        values = np.empty((table.height, len(self.columns)), dtype=np.float32)
        for position, name in enumerate(self.columns):
            column = self.values(table.get_column(name))
            if (np.abs(column) > LARGEST).any():
                raise TcrError(f"Column {name!r} goes beyond {LARGEST:.3g}, the most that XGBoost holds. Rescale it.")
            values[:, position] = column
        if self.layout == "codes" or (self.layout == "dense" and not self.levels):
            return values
        spans = self.spans
        places = np.tile(np.array([span.start for span in spans.values()], dtype=np.int32), (table.height, 1))
        for position, name in enumerate(self.columns):
            if name in self.levels:
                places[:, position] += np.nan_to_num(values[:, position], nan=len(self.levels[name])).astype(np.int32)
                values[:, position] = 1
        matrix = sparse.csr_matrix(
            (values.ravel(), places.ravel(), np.arange(table.height + 1) * len(self.columns)),
            shape=(table.height, spans[self.columns[-1]].stop),
        )
        if self.layout == "dense":
            return matrix.toarray()
        matrix.data[np.isnan(matrix.data)] = 0
        matrix.eliminate_zeros()
        return matrix
