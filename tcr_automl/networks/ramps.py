"""A network's inputs. Each rises from 0 to 1 over one range of a column, so no prediction can run away."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from scipy.stats import kurtosis

from tcr_automl.boosting.encoding import Encoding

MOST_RAMPS = 320  # Training and prediction time grow with the inputs.
MOST_LEVELS = 100  # A category with more levels is left to the trees.
TAIL = 0.001  # The outermost ramps end at this quantile, so that a stray value cannot flatten the rest.
HEAVY_TAIL = 30  # A few rows of a column with more excess kurtosis would set a linear model's slope.
SAMPLED_ROWS = 20_000


@dataclass(frozen=True)
class ColumnRamps:
    """A number has a ramp between each two knots. A category has no knots, and an indicator for each level."""

    name: str
    knots: tuple[float, ...] = ()
    fill: float = 0.0  # A missing number counts as this, its column's mean.
    levels: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return len(self.levels) or len(self.knots) - 1

    def apply(self, column: pl.Series) -> np.ndarray:
        values = Encoding([self.name], {self.name: list(self.levels)} if self.levels else {}, "codes").values(column)
        if self.levels:
            return np.asarray(values == np.arange(self.width)[:, None])
        values = np.where(np.isnan(values), self.fill, values)
        return np.array([np.clip((values - low) / (high - low), 0, 1) for low, high in pairwise(self.knots)])


@dataclass(frozen=True)
class Ramps:
    columns: tuple[ColumnRamps, ...]

    @classmethod
    def of(cls, table: pl.DataFrame, encoding: Encoding, steps: int, without: Collection[str] = ()) -> Self:
        """Up to `steps` ramps for each number, at its quantiles. No target plays a part."""
        names = [name for name in encoding.columns if name not in without]
        categories = [
            ColumnRamps(name, levels=tuple(encoding.levels[name]))
            for name in names
            if 1 < len(encoding.levels.get(name, ())) <= MOST_LEVELS
        ]
        numbers = [name for name in names if name not in encoding.levels]
        room = MOST_RAMPS - sum(column.width for column in categories)
        if room < len(numbers):
            return cls(())
        shares = np.linspace(TAIL, 1 - TAIL, min(steps, room // max(len(numbers), 1)) + 1)
        ramped = [_number_ramps(name, encoding.values(table[name]), shares) for name in numbers]
        return cls((*categories, *(column for column in ramped if column.width > 0)))

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def apply(self, table: pl.DataFrame) -> np.ndarray:
        by_column = [column.apply(table[column.name]) for column in self.columns]
        return np.ascontiguousarray(np.concatenate(by_column, dtype=np.float32).T)


def _known(values: np.ndarray) -> np.ndarray:
    spread_out = values[:: len(values) // SAMPLED_ROWS + 1]
    return spread_out[~np.isnan(spread_out)]


def _number_ramps(name: str, values: np.ndarray, shares: np.ndarray) -> ColumnRamps:
    if not len(known := _known(values)):
        return ColumnRamps(name)
    knots = np.unique(np.quantile(known, shares, method="nearest"))
    # H2O holds weights in single precision, where the two sides of a much steeper ramp would not cancel.
    distinct = np.diff(knots, prepend=-np.inf) > TAIL * np.ptp(knots)
    return ColumnRamps(name, tuple(knots[distinct].tolist()), float(np.nanmean(values)))


def heavy_tailed(table: pl.DataFrame, encoding: Encoding) -> list[str]:
    numbers = {name: _known(encoding.values(table[name])) for name in encoding.columns if name not in encoding.levels}
    return [name for name, known in numbers.items() if len(np.unique(known)) > 2 and kurtosis(known) > HEAVY_TAIL]
