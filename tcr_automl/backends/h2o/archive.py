"""What a result asks of H2O afterwards: costs, files, and a leaderboard on which no score is weighted by us."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h2o
import numpy as np
import polars as pl

from tcr_automl.backends.h2o import frames, models, rest, translate
from tcr_automl.backends.h2o.board import COLUMNS, Board
from tcr_automl.backends.h2o.training_data import HOLDOUT
from tcr_automl.boosting.losses import Huber, named_losses
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.problem.models import Baseline
from tcr_automl.problem.problem import Problem

TIMED_ROWS = 2000
SCALED = "the leader's, times the measured ratio"


@dataclass(frozen=True)
class H2OArchive:
    board: Board
    recipe: Recipe

    def costs(self, model: Any, problem: Problem) -> dict[str, float]:
        return models.costs(model, problem.rows.features.head(TIMED_ROWS))

    @property
    def missing(self) -> None:
        return None

    def table(self, rows: Any, names: list[str]) -> pl.DataFrame:
        return frames.table_of(rows, names)

    def predict(self, model: Any, features: pl.DataFrame) -> np.ndarray:
        return frames.predict_table({"model": model}, features)["model"]

    def save(self, model: Any, single: Any, folder: Path) -> dict[str, Any]:
        return models.save(model, folder)

    def blueprint(self, model: Any) -> dict[str, Any]:
        return models.blueprint(model)

    @property
    def _ranked_on(self) -> str:
        if self.board.frames.get("leaderboard"):
            return "leaderboard frame"
        has_folds = self.board.source.actual_params["nfolds"] or translate.column_of(self.board.source, "fold")
        return "cross-validation" if has_folds else "validation frame"

    def _on_holdout(self, keys: list[str], problem: Problem) -> dict[str, dict[str, float]]:
        rows = problem.rows[np.arange(problem.n, len(problem.rows))]
        losses = named_losses(self.recipe.params) | ({"deviance": problem.loss} if type(problem.loss) is Huber else {})
        predictions = frames.predict_table({key: h2o.get_model(key) for key in keys}, rows.features)
        return {
            key: {name: loss.score(rows.y, own, rows.weights) for name, loss in losses.items() if loss.accepts(rows.y)}
            for key, own in predictions.items()
        }

    @rest.quiet()
    def leaderboard(self, ours: list[Baseline], problem: Problem | None) -> Any:
        scores = self.board.scores | {one.name: one.scores for one in ours}
        bases = dict.fromkeys(scores, self._ranked_on)
        if problem and problem.holdout and problem.holdout.name == HOLDOUT:
            scores, bases = self._on_holdout(list(scores), problem), dict.fromkeys(scores, "holdout")
        elif not (problem and problem.holdout and problem.holdout.total_rows == len(problem.rows) - problem.n):
            bases |= {one.name: SCALED for one in ours}
        rows = [
            {"model_id": key, **{column: own.get(name) for name, column in COLUMNS.items()}}
            | {"basis": bases[key] if own else "not scored"}
            for key, own in scores.items()
        ]
        schema = {"model_id": pl.String, **dict.fromkeys(COLUMNS.values(), pl.Float64), "basis": pl.String}
        table = pl.DataFrame(rows, schema=schema).fill_nan(None)
        ranked = table.sort(COLUMNS[self.board.metric], nulls_last=True, maintain_order=True)
        return frames.upload(ranked, rest.new_key("leaderboard"))
