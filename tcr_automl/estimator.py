"""The retrofit as a scikit-learn regressor. It needs no JVM, and does not import h2o."""

import time
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, column_or_1d, validate_data
from xgboost import XGBRegressor

from tcr_automl import pipeline
from tcr_automl.analysis.factor_guide import seeding_factor
from tcr_automl.backends.sklearn.backend import NativeBackend
from tcr_automl.backends.sklearn.inputs import Inputs
from tcr_automl.boosting.rows import Rows
from tcr_automl.data.arrays import as_target
from tcr_automl.errors import TcrError
from tcr_automl.problem.options import Options
from tcr_automl.report.progress import stage_line
from tcr_automl.result.result import Result

LEAST_ROWS = 100


class RetrofitRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):
    """Fits `estimator`, searches for a better XGBRegressor, and keeps that one only if the evidence favours it.

    The options are those of `retrofit`. With fewer than 100 rows there is no search, as no gain could be shown.

    Attributes:
        best_estimator_: The plain fitted `XGBRegressor` that `predict` uses.
        result_: The `Result`, with the comparison, the report and `save`; None without a search.
        promoted_, verdict_, comparison_: As on the result.
    """

    def __init__(
        self,
        estimator: XGBRegressor | None = None,
        time_budget: float = 60,
        *,
        metric: str | None = None,
        methods: Any = None,
        refine: bool = True,
        seed: int = 0,
        progress: bool = False,
        n_trials: int | None = None,
        n_jobs: int | None = None,
        time_column: str | None = None,
        group_column: str | None = None,
        min_gain: float = 0,
        max_trees: int = 5000,
    ) -> None:
        self.estimator = estimator
        self.time_budget = time_budget
        self.metric = metric
        self.methods = methods
        self.refine = refine
        self.seed = seed
        self.progress = progress
        self.n_trials = n_trials
        self.n_jobs = n_jobs
        self.time_column = time_column
        self.group_column = group_column
        self.min_gain = min_gain
        self.max_trees = max_trees

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """Frames keep their column types; anything else becomes a numeric array."""
        is_frame = hasattr(X, "columns")
        return validate_data(self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        start = time.monotonic()
        options = Options.validated(**{name: getattr(self, name) for name in Options.model_fields})
        estimator = XGBRegressor() if self.estimator is None else self.estimator
        if y is None:
            raise TcrError("RetrofitRegressor requires y to be passed, but the target y is None.")
        target, X = getattr(y, "name", None) or "y", self._checked(X, reset=True)
        self._inputs = Inputs.of(X, estimator)
        table = self._inputs.table(X)
        y = as_target(column_or_1d(y, warn=True), table.height, least=1)
        weights = _check_sample_weight(sample_weight, y, dtype=np.float64, ensure_non_negative=True)
        backend = NativeBackend(estimator, self._inputs, Rows(table, y, weights), str(target), options)
        self.result_: Result | None = None
        self.best_estimator_, self.promoted_, self.comparison_ = backend.leader.model, False, None
        if np.count_nonzero(weights) < LEAST_ROWS or not np.ptp(y[weights > 0]):
            self.verdict_ = f"Kept the estimator: showing a gain takes {LEAST_ROWS} rows and a target that varies."
            return self
        with stage_line(None if options.n_trials else options.time_budget, shown=self.progress) as show:
            self.result_ = result = Result(pipeline.run(backend, options, start, show, seeding_factor))
        self.best_estimator_, self.promoted_ = result.model, result.promoted
        self.verdict_, self.comparison_ = result.verdict, result.comparison
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        table = self._inputs.table(self._checked(X, reset=False))
        return np.asarray(self.best_estimator_.predict(self._inputs.for_xgboost(table)))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is made to be deployed, so it leaves out `result_`, which holds the training rows."""
        state = dict(super().__getstate__())
        return state | {"result_": None} if "result_" in state else state
