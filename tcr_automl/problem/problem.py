"""What a backend hands to the pipeline, and what the pipeline may ask of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import Metric
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import as_numbers, is_category
from tcr_automl.errors import TcrError
from tcr_automl.weightings.method import Weighted

MIN_ROWS = 50
MIN_GROUPS = 5
MIN_HOLDOUT = 10


@dataclass
class Baseline:
    """The leader or the source, with what is known of its error on rows that it was not trained on."""

    name: str
    model: Any
    scores: dict[str, float] = field(default_factory=dict)  # as on the leaderboard
    fold_scores: np.ndarray | None = None  # in the chosen metric, on `Problem.folds`
    out_of_fold: np.ndarray | None = None
    is_control: bool = False  # the control is this very model, refitted by the same engine


@dataclass
class Problem:
    rows: Rows  # the training rows, then any holdout rows
    n: int  # training rows
    encoding: Encoding
    positions: np.ndarray  # of the training rows in the user's frame; rows without a target or a weight are left out
    frame_rows: int
    holdout_name: str | None = None
    folds: np.ndarray | None = None  # AutoML's, or the user's
    folds_are_given: bool = False  # by the user, so rows of one fold may belong together
    unseen: np.ndarray | None = None  # training rows that AutoML kept from the leader
    groups: np.ndarray | None = None  # codes for all of `rows`; the holdout's are compared only with one another
    times: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.n < MIN_ROWS:
            raise TcrError(f"Too few rows: {self.n} have a target, and judging a gain takes {MIN_ROWS}. Add rows.")
        if not np.ptp(self.rows.y[: self.n]):
            raise TcrError(f"The target is constant ({self.rows.y[0]:g}), so there is nothing to learn. Check it.")
        if self.holdout_name and len(self.rows) - self.n < MIN_HOLDOUT:
            raise TcrError(f"Too few rows in {self.holdout_name}: it needs {MIN_HOLDOUT} with a target. Add rows.")
        if self.groups is not None and (count := len(np.unique(self.groups[: self.n]))) < MIN_GROUPS:
            raise TcrError(f"group_column has {count} groups, and judging a gain takes {MIN_GROUPS}. Use finer groups.")

    @property
    def training(self) -> Rows:
        return self.rows if len(self.rows) == self.n else self.rows[np.arange(self.n)]


def moments(column: pl.Series) -> np.ndarray:
    if is_category(column.dtype) or np.isnan(times := as_numbers(column)).any():
        raise TcrError(f"time_column {column.name!r} must hold a date or a number in every row. Convert or fill it.")
    return times


@dataclass(frozen=True)
class Trained:
    name: str
    model: Any
    recipe: Recipe  # with the rounds that were built, which a deadline may have cut


class Backend(Protocol):
    """Says where the source comes from, and where the winner is trained."""

    engine: str
    target: str
    metric: Metric
    recipe: Recipe  # the source's
    encoding: Encoding
    leader: Baseline
    source: Baseline
    notes: list[str]
    cells: int  # rows times columns, known before loading
    load_seconds: float  # expected
    fixed: frozenset[str]  # hyperparameters that the engine lacks
    is_xgboost: bool  # whether a native fit may stand in for a model of this backend

    def load(self, deadline: Deadline) -> Problem: ...

    def training_seconds(self, native_seconds: float, source_seconds: float) -> float:
        """Expected time of `train`, given the native times of that recipe and of the source's."""

    def train(self, recipe: Recipe, weighted: Weighted, *, seed: int, threads: int, deadline: Deadline) -> Trained:
        """A model on the training rows. Raises OutOfTime when the deadline leaves none."""

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        """For ascending positions in `Problem.rows`: training rows or holdout rows."""

    def discard(self, model: Any) -> None: ...

    def costs(self, model: Any) -> dict[str, float]:
        """`trees`, `megabytes` and `predict_ms` for 1,000 rows."""

    def leaderboard(self, challenger: Baseline | None, basis: str) -> Any: ...

    def save(self, model: Any, folder: Path) -> dict[str, Any]:
        """Writes the model, and returns what loading it takes."""

    def blueprint(self, model: Any) -> dict[str, Any]:
        """The settings that train this model again, in the backend's own terms."""
