"""The backend whose source and winner are H2O models: XGBoost, or GBM where the leaderboard has none."""

import secrets
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import h2o
import numpy as np
import polars as pl
from h2o.estimators import H2OGradientBoostingEstimator, H2OXGBoostEstimator

from tcr_automl.backends.h2o import frames, leaderboard, models, out_of_fold, rest, translate
from tcr_automl.backends.h2o.board import read_board
from tcr_automl.backends.h2o.training_data import HOLDOUT, TrainingData
from tcr_automl.boosting.losses import Metric
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.clock import Deadline
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Baseline, Problem, Trained
from tcr_automl.weightings.method import Weighted

ESTIMATORS = {"xgboost": H2OXGBoostEstimator, "gbm": H2OGradientBoostingEstimator}
OVERHEAD, XGBOOST_FACTOR = 0.45, 1.65  # seconds per model, and H2O's time over the native one
GBM_FACTORS = (3, 12)
BUILDING_SHARE = 0.85  # of the time left; H2O scores the model after its last tree
TIMED_ROWS = 2000


class H2OBackend:
    def __init__(self, automl: Any, options: Options, holdout: Any = None, training_frame: Any = None) -> None:
        self.options, self.board = options, read_board(automl, options.metric)
        model = self.board.source
        self.is_xgboost = model.algo == "xgboost"
        self.engine = "XGBoost" if self.is_xgboost else "GBM"
        self.fixed = frozenset(() if self.is_xgboost else ("lambda", "alpha", "max_bin", "max_leaves"))
        self.target = str(translate.column_of(model, "response"))
        self.encoding = translate.encoding_of(model)
        self.recipe = translate.recipe_of(model, self.encoding)
        self.metric = Metric.for_objective(self.board.metric, self.recipe.params)
        self.leader, self.source = (
            Baseline(one.model_id, one, self.board.scores[one.model_id]) for one in (self.board.leader, model)
        )
        self.data = TrainingData.locate(self.board, self.encoding, holdout, training_frame)
        self.notes = self.data.notes
        if not self.is_xgboost:
            self.notes.append(
                "The source is a GBM, as there is no XGBoost (H2O has none on Windows, Apple silicon or Linux Arm). "
                "The weightings were compared in native XGBoost; the verdict rests on H2O models alone."
            )
        self.cells = self.data.rows * len(self.encoding.columns)
        self.load_seconds = self.data.cells_to_download() / frames.CELLS_PER_SECOND
        self.problem: Problem | None = None
        self._made: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for key in self._made:
            rest.remove(key)

    def keep(self, model: Any) -> None:
        """Spares a model from the clean-up."""
        self._made.discard(model.model_id)

    def load(self, deadline: Deadline) -> Problem:
        self.problem, self._held_at = self.data.load(self.options, deadline)
        if not self.problem.holdout_name:
            for baseline in (self.leader, self.source):
                out_of_fold.add_cross_validation(baseline, self.board, self.problem, self.metric, deadline)
        return self.problem

    def training_seconds(self, native_seconds: float, source_seconds: float) -> float:
        if self.is_xgboost:
            return OVERHEAD + XGBOOST_FACTOR * native_seconds
        factor = np.clip(self.source.model._model_json["output"]["run_time"] / 1000 / source_seconds, *GBM_FACTORS)
        once = OVERHEAD + float(factor) * native_seconds
        return once if self.data.holdout else 2 * once + float(factor) * source_seconds * (not self.data.unseen)

    def _store_rows(self, key: str, weighted: Weighted, scale: float) -> str | None:
        """Stores the training rows with their weights, and returns the name of the weights' column."""
        assert self.problem
        problem, names = self.problem, [*self.encoding.columns, self.target]
        own = translate.column_of(self.source.model, "weights")
        if scale == 1 and (weighted.factors == 1).all() and not weighted.added and problem.n == problem.frame_rows:
            rest.assign(key, self.data.expression([*names, own] if own else names))
            return own
        name = rest.new_key("weight")  # H2O weights the scores on any frame that has this column, so no frame may
        weights = weighted.factors * problem.training.weights * scale
        if weighted.added or problem.n < problem.frame_rows:
            rows = replace(problem.training, weights=weights)
            if weighted.added:
                rows = rows.extended(replace(weighted.added, weights=weighted.added.weights * scale))
            frames.upload(
                rows.features.with_columns(pl.Series(self.target, rows.y), pl.Series(name, rows.weights)), key
            )
            return name
        with rest.temporary("weights") as column:
            frames.upload(pl.DataFrame({name: weights}), column)
            rest.assign(key, f"(cbind {self.data.expression(names)} {column})")
        return name

    def train(self, recipe: Recipe, weighted: Weighted, *, seed: int, threads: int, deadline: Deadline) -> Trained:
        recipe = recipe if self.is_xgboost else replace(recipe, weight_scale=1.0)
        name = f"{self.engine}_TCR_{secrets.token_hex(6)}"
        params = translate.h2o_params(self.source.model, recipe) | {"model_id": name, "seed": seed}
        if self.is_xgboost and urlsplit(h2o.connection().base_url).hostname in ("127.0.0.1", "localhost"):
            params["nthread"] = threads  # the other cores are confirming
        with rest.temporary("training") as key:
            weights = self._store_rows(key, weighted, recipe.weight_scale)
            deadline.check()
            if deadline.limited:
                params["max_runtime_secs"] = deadline.left * BUILDING_SHARE
            estimator = ESTIMATORS[self.source.model.algo](**params)
            self._made.add(name)
            estimator.start(
                x=self.encoding.columns, y=self.target, training_frame=h2o.get_frame(key), weights_column=weights
            )
            rest.finish(estimator._job.job, deadline.shifted(0.7))
        model = h2o.get_model(name)
        return Trained(name, model, replace(recipe, rounds=translate.tree_count(model)))

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        assert self.problem
        if rows[0] >= self.problem.n:
            whole = frames.predict(model, frames.selection(str(self.data.holdout), self.encoding.columns), deadline)
            return np.asarray(whole[self._held_at[rows - self.problem.n]])
        positions = " ".join(map(str, self.problem.positions[rows]))
        return frames.predict(model, f"(rows {self.data.expression(self.encoding.columns)} [{positions}])", deadline)

    def discard(self, model: Any) -> None:
        rest.remove(model.model_id)

    def costs(self, model: Any) -> dict[str, float]:
        assert self.problem
        return models.costs(model, self.problem.rows.features.head(TIMED_ROWS))

    def leaderboard(self, challenger: Baseline | None, basis: str) -> Any:
        scores, problem = dict(self.board.scores), self.problem
        ranked_on = "leaderboard frame" if self.board.frames.get("leaderboard") else "cross-validation"
        if not self.board.frames.get("leaderboard") and not self.source.model.actual_params["nfolds"]:
            ranked_on = ranked_on if translate.column_of(self.source.model, "fold") else "validation frame"
        if problem and problem.holdout_name == HOLDOUT:
            held = problem.rows[np.arange(problem.n, len(problem.rows))]
            scores, ranked_on = leaderboard.rescored(list(scores), held, self.metric.power), "holdout"
        bases = {key: ranked_on if own else "not scored" for key, own in scores.items()}
        if challenger:
            scores[challenger.name] = challenger.scores
            bases[challenger.name] = ranked_on if basis == "holdout" else "estimate"
        return leaderboard.as_frame(scores, bases, self.metric.name)

    def save(self, model: Any, folder: Path) -> dict[str, Any]:
        return models.save(model, folder)

    def blueprint(self, model: Any) -> dict[str, Any]:
        return models.blueprint(model)
