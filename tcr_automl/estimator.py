"""The retrofit as a scikit-learn regressor. It needs no JVM, and does not import h2o."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data
from xgboost import XGBRegressor

from tcr_automl import pipeline
from tcr_automl.backends.sklearn.backend import SklearnBackend
from tcr_automl.backends.sklearn.inputs import Inputs
from tcr_automl.backends.sklearn.models import predict_table
from tcr_automl.backends.sklearn.translate import check_estimator
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import now
from tcr_automl.data.arrays import as_table, as_target
from tcr_automl.errors import TcrError
from tcr_automl.problem.options import Options
from tcr_automl.report.progress import stage_line
from tcr_automl.result.result import Result

LEAST_ROWS = 100  # No gain could be shown on fewer.


def _weights(sample_weight: Any, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0:
        raise TcrError(f"sample_weight must hold a number of 0 or more for each of the {rows} rows.")
    return np.asarray(weights)


def _groups(groups: Any, rows: int, options: Options) -> pl.Series | None:
    if groups is None:
        return None
    if options.group_column:
        raise TcrError("Give either groups or group_column, and not both.")
    if np.shape(groups) != (rows,):
        raise TcrError(f"groups must hold one label for each of the {rows} rows, but its shape is {np.shape(groups)}.")
    return as_table(np.asarray(groups)[:, None]).to_series()


class RetrofitRegressor(MetaEstimatorMixin, RegressorMixin, BaseEstimator):
    """Fits `estimator`, searches for a better model, and keeps that one only if the evidence favours it.

    With fewer than 100 rows there is no search, as no gain could be shown.

    Args:
        estimator: The `XGBRegressor` to beat; by default one with XGBoost's defaults.
        time_budget: Seconds for `fit`. This and all later options are those of `retrofit`.

    Attributes:
        model_: What `predict` uses: a stack, or else `best_estimator_`.
        best_estimator_: The best plain fitted `XGBRegressor`. It is yours unless the challenger proved better.
        feature_importances_: Those of `best_estimator_`.
        result_: The `Result`, with the comparison, the report and `save`; None without a search.
        promoted_, verdict_, comparison_: As on the result.

    Example:
        >>> from sklearn.datasets import make_friedman1
        >>> X, y = make_friedman1(2000, noise=1, random_state=0)
        >>> model = RetrofitRegressor(n_trials=3, methods=[], max_trees=200).fit(X, y)
        >>> model.promoted_, model.predict(X[:5]).shape
        (True, (5,))
    """

    def __init__(
        self,
        estimator: XGBRegressor | None = None,
        time_budget: float = 60,
        *,
        metric: str | None = None,
        methods: Any = None,
        refine: bool = True,
        stack: bool = True,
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
        self.stack = stack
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
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """Frames keep their column types; anything else becomes a numeric array or a sparse matrix."""
        is_frame = hasattr(X, "columns")
        return validate_data(
            self, X, reset=reset, skip_check_array=is_frame, accept_sparse="csr", ensure_all_finite="allow-nan"
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Searches within the time budget. Rows with one label in `groups` stay on one side of every split."""
        start = now()
        options = Options.validated(**{name: getattr(self, name) for name in Options.model_fields})
        check_estimator(estimator := XGBRegressor() if self.estimator is None else self.estimator)
        if y is None:
            raise TcrError("RetrofitRegressor requires y to be passed, but the target y is None.")
        target, X = str(getattr(y, "name", None) or "y"), self._checked(X, reset=True)
        self._inputs = Inputs.of(X, estimator.missing)
        table = self._inputs.table(X)
        y = as_target(column_or_1d(y, warn=True), table.height, least=1)
        rows = Rows(table, y, _weights(sample_weight, len(y)))
        backend = SklearnBackend(estimator, self._inputs, rows, target, options, _groups(groups, len(y), options))
        self.result_: Result | None = None
        self.model_ = self.best_estimator_ = backend.setup.leader.model
        self.promoted_, self.comparison_ = False, None
        if len(backend.rows) < LEAST_ROWS or not np.ptp(backend.rows.y):
            self.verdict_ = f"Kept the estimator: showing a gain takes {LEAST_ROWS} rows and a target that varies."
            return self
        with stage_line(None if options.n_trials else options.time_budget, shown=self.progress) as show:
            self.result_ = result = Result(pipeline.run(backend, options, start, show))
        self.model_, self.best_estimator_ = result.model, result.outcome.best_single_model
        self.promoted_, self.verdict_, self.comparison_ = result.promoted, result.verdict, result.comparison
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predicts with `model_`, reading each column as it was read in training."""
        check_is_fitted(self)
        return predict_table(self.model_, self._inputs, self._inputs.table(self._checked(X, reset=False)))

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.best_estimator_.feature_importances_)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle is made to be deployed, so it leaves out `result_`, which holds the training rows."""
        state = dict(super().__getstate__())
        return state | {"result_": None} if "result_" in state else state
