"""Labelled rows in the user's own columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tcr_automl.data.arrays import as_numbers, is_category


@dataclass(frozen=True)
class Rows:
    features: pl.DataFrame
    y: np.ndarray
    weights: np.ndarray  # the user's own, or ones

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Rows:
        return Rows(self.features[rows], self.y[rows], self.weights[rows])

    def __add__(self, other: Rows) -> Rows:
        return Rows(
            pl.concat([self.features, other.features], how="vertical_relaxed"),
            np.concatenate([self.y, other.y]),
            np.concatenate([self.weights, other.weights]),
        )

    def extended(self, synthetic: Rows) -> Rows:
        """With synthetic rows, which hold dates and truth values as numbers."""
        columns = [one if is_category(one.dtype) else pl.Series(one.name, as_numbers(one)) for one in self.features]
        text = pl.selectors.by_dtype(pl.Categorical) | pl.selectors.enum()
        parts = (pl.DataFrame(columns), self), (synthetic.features, synthetic)
        first, second = (Rows(table.with_columns(text.cast(pl.String)), rows.y, rows.weights) for table, rows in parts)
        return first + second
