"""The feature space in which distances are measured."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tcr_automl.data.arrays import as_numbers, is_category, level_codes
from tcr_automl.errors import TcrError

EPSILON = 1e-7  # added to every distance, so that equal rows rank by the gap between their targets
FEW_LEVELS = 4  # up to here, one-hot columns are quicker than codes
MISMATCH = 2.0  # the squared distance between two one-hot levels


@dataclass(frozen=True)
class Points:
    """Rows as coordinates. Categories stay codes, so a column with many levels costs no more than one with two."""

    numeric: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.numeric)

    def __getitem__(self, rows: np.ndarray | slice) -> Points:
        if isinstance(rows, slice):
            return Points(self.numeric[rows], self.codes[rows])
        return Points(self.numeric.take(rows, axis=0), self.codes.take(rows, axis=0))

    def dense(self, most_levels: int = 30) -> np.ndarray:
        """With categories one-hot, for methods that need a plain matrix. Rare levels get no column."""
        common = [
            np.argsort(-np.bincount(codes), kind="stable")[: min(most_levels, len(np.unique(codes)))]
            for codes in self.codes.T
        ]
        return np.hstack(
            [self.numeric, *(codes[:, None] == levels for codes, levels in zip(self.codes.T, common, strict=True))]
        )

    def distance(self, other: Points) -> np.ndarray:
        """Row by row, in float64 and from differences: the definition that every shortcut is confirmed against."""
        step = self.numeric - other.numeric
        squared = np.einsum("ij,ij->i", step, step)
        for mine, theirs in zip(self.codes.T, other.codes.T, strict=True):
            squared += MISMATCH * (mine != theirs)
        return np.sqrt(squared)


def unit_range(values: np.ndarray, fitted: int | None = None) -> np.ndarray:
    """Min-max scaling by the first `fitted` values."""
    low, high = values[:fitted].min(), values[:fitted].max()
    return (values - low) / (high - low or 1.0)


def to_points(table: pl.DataFrame, *, scale: bool = True, fitted: int | None = None) -> Points:
    """Medians and ranges come from the first `fitted` rows, by default from all.

    A missing number takes its column's median and is 1 in an extra 0/1 column. A missing level is a level.
    """
    if not table.width:
        raise TcrError("There are no feature columns. Give at least one beside the target.")
    numeric, codes = [], []
    for column in table:
        if is_category(column.dtype):
            level = level_codes(column)
            present = np.flatnonzero(np.bincount(level))
            if len(present) > FEW_LEVELS:
                codes.append(level)
            elif len(present) == 2:
                numeric.append((level == present[1]) * np.sqrt(MISMATCH))
            elif len(present) > 2:
                numeric.extend((level == one).astype(float) for one in present)
            continue
        values = as_numbers(column)
        if (missing := np.isnan(values)).any():
            if missing[:fitted].all():
                continue
            values = np.where(missing, np.nanmedian(values[:fitted]), values)
            numeric.append(missing.astype(float))
        if values.min() < values.max():
            numeric.append(unit_range(values, fitted) if scale else values)
    narrow = np.min_scalar_type(max((level.max() for level in codes), default=0))  # compares several times faster
    return Points(
        np.ascontiguousarray(np.array(numeric or [np.zeros(table.height)]).T),
        np.ascontiguousarray(np.array(codes, dtype=narrow).reshape(len(codes), table.height).T),
    )
