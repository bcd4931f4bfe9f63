"""The user's XGBRegressor is both the leader and the source, and our trees are XGBRegressors too."""

import json
import timeit
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import polars as pl
import xgboost as xgb
from sklearn.base import clone

from tcr_automl.backends.sklearn import models, translate
from tcr_automl.backends.sklearn.inputs import Inputs
from tcr_automl.backends.sklearn.models import StackedRegressor, predict_table
from tcr_automl.boosting.losses import judging_loss
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline, now
from tcr_automl.data.arrays import as_table, level_codes
from tcr_automl.data.columns import kind_of
from tcr_automl.errors import OutOfTime, TcrError, suggestion
from tcr_automl.networks.network import Network
from tcr_automl.problem.models import LEADER, Baseline, Predicted, Stack, Term
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Problem, moments
from tcr_automl.problem.protocols import Engine, Loaded, Setup
from tcr_automl.weightings.method import Weighted

ENGINE = Engine("XGBRegressor", overhead=0.05, slowdown=1.15, stacking_seconds=0.15)
GIVEN = "the given estimator"
TIMED_ROWS = 2000


class _Until(xgb.callback.TrainingCallback):
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return not self.deadline.left


def _fit(model: xgb.XGBRegressor, inputs: Inputs, rows: Rows, deadline: Deadline) -> xgb.XGBRegressor:
    own, weights = model.callbacks, None if (rows.weights == 1).all() else rows.weights
    model.callbacks = [*(own or ()), _Until(deadline)]
    model.fit(inputs.for_xgboost(rows.features), rows.y, sample_weight=weights)
    model.callbacks = own
    return model


@dataclass(frozen=True)
class SklearnMeasurer:
    template: xgb.XGBRegressor
    inputs: Inputs
    rows: Rows
    fit_seconds: float
    _turn: Lock = field(default_factory=Lock)  # The user's estimator takes all cores, so its refits take turns.

    def out_of_fold(self, baseline: Baseline, deadline: Deadline) -> Predicted | None:
        return None

    def _predicted(self, model: xgb.XGBRegressor, rows: np.ndarray) -> Predicted:
        predictions = predict_table(model, self.inputs, self.rows.features[rows]).astype(float)
        return Predicted(predictions, predictions)

    def predict(self, baseline: Baseline, rows: np.ndarray, deadline: Deadline) -> Predicted:
        return self._predicted(baseline.model, rows)

    def refit(self, baseline: Baseline, split: Split, deadline: Deadline) -> Predicted:
        with self._turn:
            model = _fit(clone(self.template), self.inputs, self.rows[split.train], deadline)
        if not deadline.left:
            raise OutOfTime
        return self._predicted(model, split.test)

    def refit_seconds(self, baseline: Baseline) -> float:
        return self.fit_seconds


class SklearnBuilder:
    def __init__(self, template: xgb.XGBRegressor, source: Recipe, inputs: Inputs, rows: Rows) -> None:
        self.template, self.source, self.inputs, self.rows = template, source, inputs, rows

    def trees(
        self,
        recipe: Recipe,
        weighted: Weighted,
        *,
        offset: np.ndarray | None,
        seed: int,
        threads: int,
        deadline: Deadline,
    ) -> Term:
        deadline.check()
        model = translate.estimator_for(recipe, self.template, self.source).set_params(
            random_state=seed, n_jobs=threads
        )
        y = self.rows.y if offset is None else self.rows.y - offset
        rows = replace(self.rows, y=y, weights=self.rows.weights * weighted.factors)
        rows = rows.extended(weighted.added) if weighted.added else rows
        _fit(model, self.inputs, replace(rows, weights=rows.weights * recipe.weight_scale), deadline)
        built = model.get_booster().num_boosted_rounds()
        # Not by set_params, which would hand the fitted booster constraints in a form that only `fit` can read.
        model.n_jobs, model.n_estimators = self.template.n_jobs, built
        return Term(
            f"XGBRegressor_{id(model):x}", "trees", model, recipe=replace(recipe, rounds=built), weighted=weighted
        )

    def network(self, network: Network, deadline: Deadline) -> Term:
        return Term(f"Network_{id(network):x}", "network", network)

    def stack(self, terms: tuple[Term, ...], rows: np.ndarray, expected: np.ndarray, deadline: Deadline) -> Stack:
        model = StackedRegressor(self.inputs, [(term.coefficient, term.model) for term in terms])
        return Stack("the stack", model, terms)

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        return predict_table(model, self.inputs, self.rows.features[rows]).astype(float)

    def discard(self, model: Any) -> None:
        """A model in memory goes with its last reference."""


@dataclass(frozen=True)
class SklearnArchive:
    inputs: Inputs

    def costs(self, model: Any, problem: Problem) -> dict[str, float]:
        table = problem.rows.features.head(TIMED_ROWS)
        seconds = min(timeit.repeat(lambda: predict_table(model, self.inputs, table), number=1, repeat=2))
        members = [one for _, one in model.members] if isinstance(model, StackedRegressor) else [model]
        boosters = [one.get_booster() for one in members if not isinstance(one, Network)]
        size = sum(len(booster.save_raw()) for booster in boosters)
        size += sum(len(json.dumps(one.as_dict())) for one in members if isinstance(one, Network))
        trees = sum(booster.num_boosted_rounds() for booster in boosters)
        return {"trees": trees, "megabytes": size / 1e6, "predict_ms": seconds * 1e6 / table.height}

    @property
    def missing(self) -> float | None:
        return self.inputs.missing

    def table(self, rows: Any, names: list[str]) -> pl.DataFrame:
        return as_table(rows)

    def predict(self, model: Any, features: pl.DataFrame) -> np.ndarray:
        return predict_table(model, self.inputs, features).astype(float)

    def leaderboard(self, ours: list[Baseline], problem: Problem | None) -> Any:
        raise TcrError("Only an AutoML run has a leaderboard. Use the comparison.")

    def save(self, model: Any, single: Any, folder: Path) -> dict[str, Any]:
        """Beside a stack goes the best plain model, for those who load it with XGBoost alone."""
        saved = models.save(single, folder)
        return saved if model is single else models.save(model, folder)

    def blueprint(self, model: Any) -> dict[str, Any]:
        if isinstance(model, StackedRegressor):
            return {"algo": "stack", "base_models": [self.blueprint(one) for _, one in model.members]}
        if isinstance(model, Network):
            return {"algo": "network"}
        params = {
            name: value for name, value in model.get_params().items() if value is not None and value is not np.nan
        }
        return {"algo": "XGBRegressor", "params": params}


class SklearnBackend:
    def __init__(
        self,
        estimator: xgb.XGBRegressor,
        inputs: Inputs,
        rows: Rows,
        target: str,
        options: Options,
        groups: pl.Series | None,
    ) -> None:
        self.inputs, self.options, self.archive = inputs, options, SklearnArchive(inputs)
        self.template = clone(estimator).set_params(**{"enable_categorical": True} if inputs.categories else {})
        self.positions, self.frame_rows = np.flatnonzero(rows.weights > 0), len(rows)
        if not len(self.positions):
            raise TcrError("Every sample_weight is zero. At least one weight must be non-zero.")
        self.rows = rows if len(self.positions) == len(rows) else rows[self.positions]
        self.groups = self._column("group_column") if groups is None else groups[self.positions]
        start = now()
        try:
            model = _fit(clone(self.template), inputs, self.rows, Deadline())
        except xgb.core.XGBoostError as error:
            raise TcrError(f"XGBoost cannot fit the estimator on these rows: {translate.cause(error)}") from error
        self.fit_seconds = max(now() - start, ENGINE.overhead)
        recipe, encoding = translate.recipe_of(estimator, inputs.encoding), inputs.encoding
        leader = Baseline(GIVEN, model, summands=(Term(GIVEN, LEADER, model),))
        loss, cells = judging_loss(recipe.params, options.metric), len(self.rows) * len(encoding.columns)
        kinds = {column.name: kind_of(column.dtype) for column in self.rows.features}
        self.setup = Setup(ENGINE, target, loss, recipe, encoding, kinds, leader, leader, cells)

    def _column(self, option: str) -> pl.Series | None:
        columns = self.inputs.encoding.columns
        if (name := getattr(self.options, option)) is not None and name not in columns:
            raise TcrError(f"{option} {name!r} is not a column of X. {suggestion(name, columns)}")
        return None if name is None else self.rows.features[name]

    def load(self, deadline: Deadline) -> Loaded:
        setup, rows, times = self.setup, self.rows, self._column("time_column")
        problem = Problem(
            *(rows, len(rows), setup.encoding, setup.loss, self.positions, self.frame_rows),
            groups=None if self.groups is None else level_codes(self.groups),
            times=None if times is None else moments(times),
        )
        measurer = SklearnMeasurer(self.template, self.inputs, rows, self.fit_seconds)
        return Loaded(problem, measurer, SklearnBuilder(self.template, setup.recipe, self.inputs, rows))
