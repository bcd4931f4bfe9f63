"""The rows that a backend hands over, with all that is known about which of them belong together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import Loss
from tcr_automl.boosting.rows import Rows
from tcr_automl.data.arrays import as_numbers, is_category
from tcr_automl.errors import TcrError
from tcr_automl.problem.copies import copy_labels

# With less than these, a fold would be too small to judge on.
MIN_ROWS, MIN_GROUPS, MIN_HOLDOUT = 50, 5, 10


@dataclass(frozen=True)
class Holdout:
    name: str
    total_rows: int  # A large holdout is sampled, so this can exceed the rows that were read.


@dataclass(frozen=True, eq=False)
class Problem:
    rows: Rows  # The training rows come first, then any holdout rows.
    n: int  # This many are training rows.
    encoding: Encoding
    loss: Loss
    positions: np.ndarray  # These place the training rows in the user's frame, which may hold unusable rows too.
    frame_rows: int
    holdout: Holdout | None = None
    folds: np.ndarray | None = None  # The leader was cross-validated on these.
    folds_are_given: bool = False  # The user chose them, so the rows of one fold may belong together.
    unseen: np.ndarray | None = None  # AutoML kept these training rows from the leader.
    groups: np.ndarray | None = None  # The holdout's codes are compared only with one another.
    times: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.n < MIN_ROWS:
            raise TcrError(f"Too few rows: {self.n} have a target, and judging a gain takes {MIN_ROWS}. Add rows.")
        if not np.ptp(self.rows.y[: self.n]):
            raise TcrError(f"The target is constant ({self.rows.y[0]:g}), so there is nothing to learn. Check it.")
        if not self.loss.accepts(self.rows.y):
            raise TcrError(f"{self.loss.label} cannot score the target {self.rows.y.min():g}. Choose another metric.")
        if self.holdout and len(self.rows) - self.n < MIN_HOLDOUT:
            raise TcrError(f"Too few rows in {self.holdout.name}: it needs {MIN_HOLDOUT} with a target. Add rows.")
        too_few_groups = self.groups is not None and len(np.unique(self.groups[: self.n])) < MIN_GROUPS
        if too_few_groups and self.times is None:
            raise TcrError(f"group_column has under {MIN_GROUPS} groups, too few to judge a gain. Use finer groups.")

    @cached_property
    def training(self) -> Rows:
        return self.rows if len(self.rows) == self.n else self.rows[np.arange(self.n)]

    @cached_property
    def copies(self) -> np.ndarray:
        """A label for each of `rows`, which a row shares with its copies."""
        return copy_labels(self.rows)

    @cached_property
    def units(self) -> np.ndarray:
        """A label for each of `rows`. Rows of one unit stay on one side of a split, and count as one observation."""
        if self.groups is not None:
            return self.groups
        if self.folds_are_given and self.folds is not None and self.times is None and not self.holdout:
            return self.folds
        return self.copies

    @property
    def date_columns(self) -> list[str]:
        return [name for name, dtype in self.rows.features.schema.items() if dtype in (pl.Date, pl.Datetime)]


def moments(column: pl.Series) -> np.ndarray:
    if is_category(column.dtype) or np.isnan(times := as_numbers(column)).any():
        raise TcrError(f"time_column {column.name!r} must hold a date or a number in every row. Convert or fill it.")
    return times
