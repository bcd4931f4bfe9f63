"""Multivariate LOWESS and its boosted form, as scikit-learn regressors."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from tcr_automl.errors import TcrError

CELLS = 4_000_000
ROWS_PER_COEFFICIENT = 10
RIDGE = 1e-6  # on the slopes, so that a neighbourhood with too few distinct rows still has one answer


class Lowess(RegressorMixin, BaseEstimator):
    """A weighted linear fit around each query, with the tricubic kernel of distance / (2 * tau).

    Scale the features first. Where that radius holds too few rows for a line, it widens until it has ten for each
    coefficient. Time grows with training rows times queries.

    Args:
        tau: The bandwidth, in the units of the features.

    Example:
        >>> X = np.arange(20.0)[:, None]
        >>> Lowess(tau=2).fit(X, 3 * X[:, 0]).predict([[4.5]]).round(3).tolist()
        [13.5]
    """

    def __init__(self, tau: float = 1.2) -> None:
        self.tau = tau

    def fit(self, X: Any, y: Any) -> Self:
        if not self.tau > 0:
            raise TcrError(f"tau must be above 0; got {self.tau!r}.")
        self.X_, self.y_ = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        return self

    def _local_fits(self, queries: np.ndarray) -> np.ndarray:
        distance, width = cdist(queries, self.X_), self.X_.shape[1] + 1
        least = min(ROWS_PER_COEFFICIENT * width, len(self.X_) - 1)
        radius = np.maximum(2 * self.tau, 1.001 * np.partition(distance, least, axis=1)[:, least])
        weights = (1 - (distance / radius[:, None]).clip(max=1) ** 3) ** 3
        design = np.ones((*distance.shape, width))
        design[:, :, 1:] = (self.X_ - queries[:, None]) / radius[:, None, None]
        weighted = (design * (weights / weights.sum(axis=1, keepdims=True))[:, :, None]).transpose(0, 2, 1)
        normal = weighted @ design + np.diag(np.r_[0, np.full(width - 1, RIDGE)])
        return np.linalg.solve(normal, weighted @ self.y_[:, None].astype(float))[:, 0, 0]

    def _smooth(self, X: np.ndarray) -> np.ndarray:
        step = CELLS // (self.X_.size + len(self.X_)) + 1
        return np.concatenate([self._local_fits(X[start : start + step]) for start in range(0, len(X), step)])

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._smooth(validate_data(self, X, reset=False, dtype=np.float64))


class BoostedLowess(Lowess):
    """LOWESS plus a depth-2 tree fitted to its residuals.

    Args:
        tau: The bandwidth of the LOWESS.
        random_state: Seeds the tree.

    Example:
        >>> X = np.arange(20.0)[:, None]
        >>> BoostedLowess(tau=2).fit(X, 3 * X[:, 0]).predict([[4.5]]).round(3).tolist()
        [13.5]
    """

    def __init__(self, tau: float = 1.2, random_state: int | None = 0) -> None:
        super().__init__(tau)
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, y)
        tree = DecisionTreeRegressor(max_depth=2, random_state=self.random_state)
        self.tree_ = tree.fit(self.X_, self.y_ - self._smooth(self.X_))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(super().predict(X) + self.tree_.predict(np.asarray(X, dtype=float)))
