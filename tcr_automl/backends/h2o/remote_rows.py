"""A problem's rows where they lie in the cluster, so that models are trained and scored without uploading them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.boosting.losses import RMSE
from tcr_automl.clock import Deadline
from tcr_automl.problem.problem import Problem

SAME_SCORE = 1e-3  # H2O predicts in single precision, so its scores and ours agree only to about this.


@dataclass(frozen=True)
class RemoteRows:
    problem: Problem
    parts: list[str]  # One after another, these frames hold the training rows.
    holdout: str | None
    holdout_positions: np.ndarray
    target: str
    weights: str | None  # It names the user's own column of weights.

    def _expression(self, names: list[str], rows: np.ndarray | None) -> str:
        """The Rapids expression for these columns of some training rows, of all of them, or of some holdout rows."""
        problem = self.problem
        if rows is not None and rows[0] >= problem.n:
            return frames.selection(str(self.holdout), names, self.holdout_positions[rows - problem.n])
        selections = [frames.selection(key, names) for key in self.parts]
        whole = selections[0] if len(selections) == 1 else f"(rbind {' '.join(selections)})"
        positions = problem.positions if rows is None else problem.positions[rows]
        return whole if len(positions) == problem.frame_rows else frames.some_rows(whole, positions)

    def store(self, key: str, rows: np.ndarray | None = None) -> None:
        """Stores training rows, with their target and the user's weights."""
        labels = [self.target, *filter(None, [self.weights])]
        rest.assign(key, self._expression([*self.problem.encoding.columns, *labels], rows))

    def store_with(self, key: str, labels: pl.DataFrame, rows: np.ndarray | None = None) -> None:
        """Stores the features of training rows beside these other columns."""
        with rest.temporary("labels") as uploaded:
            frames.upload(labels, uploaded)
            rest.assign(key, f"(cbind {self._expression(self.problem.encoding.columns, rows)} {uploaded})")

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        return frames.predict(model, self._expression(self.problem.encoding.columns, rows), deadline)

    def gives_back(self, recorded_rmse: float, rows: np.ndarray, predictions: np.ndarray) -> bool:
        score = RMSE.score(self.problem.rows.y[rows], predictions, self.problem.rows.weights[rows])
        return math.isclose(score, recorded_rmse, rel_tol=SAME_SCORE)
