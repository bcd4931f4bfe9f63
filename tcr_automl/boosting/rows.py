"""Labelled rows in the user's own columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Rows:
    features: pl.DataFrame
    y: np.ndarray
    weights: np.ndarray  # the user's own, or ones

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        return Rows(self.features[rows], self.y[rows], self.weights[rows])

    def __add__(self, other: "Rows") -> "Rows":
        return Rows(
            pl.concat([self.features, other.features], how="vertical_relaxed"),
            np.concatenate([self.y, other.y]),
            np.concatenate([self.weights, other.weights]),
        )
