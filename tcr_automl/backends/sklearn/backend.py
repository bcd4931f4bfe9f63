"""The user's XGBRegressor is both the leader and the source, and the winner is another."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xgboost as xgb
from sklearn.base import clone

from tcr_automl.backends.sklearn.inputs import Inputs
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import Metric
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import level_codes
from tcr_automl.errors import TcrError, suggestion
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Baseline, Problem, Trained, moments
from tcr_automl.weightings.method import Weighted

NATIVE = {"learning_rate": "eta", "reg_lambda": "lambda", "reg_alpha": "alpha"}
DEFAULTS = {"eta": 0.3, "max_depth": 6, "min_child_weight": 1, "lambda": 1}
NOT_TUNED = ("n_jobs", "random_state", "verbosity", "eval_metric", "validate_parameters", "device")
CONSTRAINTS = ("monotone_constraints", "interaction_constraints")
FILE = "model.ubj"


def _by_position(params: dict[str, Any], encoding: Encoding) -> dict[str, str]:
    """Constraints as the text that XGBoost takes when columns have no names."""
    signs, groups, found = params.get(CONSTRAINTS[0]), params.get(CONSTRAINTS[1]), {}
    if signs is not None and not isinstance(signs, str):
        signs = [signs.get(name, 0) for name in encoding.columns] if isinstance(signs, dict) else signs
        found[CONSTRAINTS[0]] = f"({','.join(map(str, signs))})"
    if groups is not None and not isinstance(groups, str):
        found[CONSTRAINTS[1]] = str(
            [[encoding.columns.index(at) if isinstance(at, str) else at for at in group] for group in groups]
        )
    return found


def _recipe(estimator: xgb.XGBRegressor, encoding: Encoding) -> Recipe:
    given = {NATIVE.get(name, name): value for name, value in estimator.get_xgb_params().items() if value is not None}
    params = DEFAULTS | {name: value for name, value in given.items() if name not in NOT_TUNED}
    return Recipe(params | _by_position(params, encoding), estimator.get_num_boosting_rounds())


class _Until(xgb.callback.TrainingCallback):
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return not self.deadline.left


class NativeBackend:
    engine, is_xgboost, load_seconds = "XGBRegressor", True, 0.0
    fixed: frozenset[str] = frozenset()

    def __init__(self, estimator: xgb.XGBRegressor, inputs: Inputs, rows: Rows, target: str, options: Options) -> None:
        if callable(estimator.objective) or estimator.early_stopping_rounds:
            raise TcrError(
                "A custom objective or early_stopping_rounds cannot be refitted on other rows. Use a built-in "
                "objective and set n_estimators."
            )
        self.inputs, self.encoding, self.options, self.target = inputs, inputs.encoding, options, target
        self.template = clone(estimator).set_params(**{"enable_categorical": True} if inputs.categories else {})
        self.positions, self.frame_rows = np.flatnonzero(rows.weights > 0), len(rows)
        if not len(self.positions):
            raise TcrError("Every sample_weight is zero. At least one weight must be non-zero.")
        self.rows = rows if len(self.positions) == len(rows) else rows[self.positions]
        self.leader = self.source = Baseline(
            "the given estimator", self._fit(clone(self.template), self.rows), is_control=True
        )
        self.recipe = _recipe(estimator, self.encoding)
        self.metric = Metric.for_objective(options.metric or "rmse", self.recipe.params)
        self.cells, self.notes = len(self.rows) * len(self.encoding.columns), list[str]()

    def _fit(self, model: xgb.XGBRegressor, rows: Rows) -> xgb.XGBRegressor:
        weights = None if (rows.weights == 1).all() else rows.weights
        return model.fit(self.inputs.for_xgboost(rows.features), rows.y, sample_weight=weights)

    def _column(self, option: str) -> pl.Series | None:
        if (name := getattr(self.options, option)) is not None and name not in self.encoding.columns:
            raise TcrError(f"{option} {name!r} is not a column of X. {suggestion(name, self.encoding.columns)}")
        return None if name is None else self.rows.features[name]

    def load(self, deadline: Deadline) -> Problem:
        groups, times = self._column("group_column"), self._column("time_column")
        return Problem(
            self.rows,
            len(self.rows),
            self.encoding,
            self.positions,
            self.frame_rows,
            groups=None if groups is None else level_codes(groups),
            times=None if times is None else moments(times),
        )

    def training_seconds(self, native_seconds: float, source_seconds: float) -> float:
        return 0.05 + 1.15 * native_seconds

    def train(self, recipe: Recipe, weighted: Weighted, *, seed: int, threads: int, deadline: Deadline) -> Trained:
        deadline.check()
        names = {native: name for name, native in NATIVE.items()}
        unset = {names.get(name, name): None for name in self.recipe.params if name not in recipe.params}
        params = {
            names.get(name, name): value for name, value in recipe.scaled_params.items() if name not in CONSTRAINTS
        }
        model = clone(self.template).set_params(**unset | params, n_estimators=recipe.rounds, random_state=seed)
        rows = replace(self.rows, weights=self.rows.weights * weighted.factors)
        rows = rows.extended(weighted.added) if weighted.added else rows
        model.set_params(n_jobs=threads, callbacks=[_Until(deadline)])
        self._fit(model, replace(rows, weights=rows.weights * recipe.weight_scale))
        built = model.get_booster().num_boosted_rounds()
        # Not by set_params, which would hand the fitted booster constraints in a form that only `fit` can read.
        model.n_jobs, model.callbacks, model.n_estimators = self.template.n_jobs, self.template.callbacks, built
        return Trained("the retrofitted estimator", model, replace(recipe, rounds=built))

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        return np.asarray(model.predict(self.inputs.for_xgboost(self.rows.features[rows])), dtype=float)

    def discard(self, model: Any) -> None:
        """A model in memory goes with its last reference."""

    def costs(self, model: Any) -> dict[str, float]:
        rows, booster, start = np.arange(min(len(self.rows), 2000)), model.get_booster(), time.perf_counter()
        self.predict(model, rows, Deadline())
        pace = (time.perf_counter() - start) * 1e6 / len(rows)
        return {"trees": booster.num_boosted_rounds(), "megabytes": len(booster.save_raw()) / 1e6, "predict_ms": pace}

    def leaderboard(self, challenger: Baseline | None, basis: str) -> Any:
        raise TcrError("Only an AutoML run has a leaderboard. Use the comparison.")

    def save(self, model: Any, folder: Path) -> dict[str, Any]:
        model.save_model(folder / FILE)
        return {"file": FILE, "algo": "XGBRegressor"}

    def blueprint(self, model: Any) -> dict[str, Any]:
        params = {name: value for name, value in model.get_params().items() if value is not None and value == value}
        return {"algo": "XGBRegressor", "params": params}
