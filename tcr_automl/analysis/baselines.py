"""Other learners to set beside the retrofit: LOWESS, boosted LOWESS, and the boosting tutorial's XGBoost."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.boosting.rows import Rows
from tcr_automl.errors import NotApplicable, TcrError, suggestion
from tcr_automl.robustness.space import to_points

NAMES = ("lowess", "boosted_lowess", "xgboost")
MOST_WORK = 2e9  # training rows x scored rows x columns


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in NAMES:
            raise TcrError(f"There is no baseline {name!r}. {suggestion(name, NAMES)}")


def baseline_predictions(name: str, train: Rows, test: pl.DataFrame, tau: float) -> np.ndarray:
    """Features are standardised on the training rows. These learners ignore row weights."""
    from xgboost import XGBRegressor

    from tcr_automl.analysis.lowess import BoostedLowess, Lowess

    n = len(train)
    matrix = to_points(pl.concat([train.features, test], how="vertical_relaxed"), fitted=n).dense()
    spread = matrix[:n].std(axis=0)
    matrix = (matrix - matrix[:n].mean(axis=0)) / np.where(spread > 0, spread, 1)
    if name != "xgboost" and n * matrix.size > MOST_WORK:
        raise NotApplicable(
            f"LOWESS compares every pair of rows, and {n:,} rows of {matrix.shape[1]} columns are too many"
        )
    models: dict[str, Any] = {
        "lowess": Lowess(tau),
        "boosted_lowess": BoostedLowess(tau),
        "xgboost": XGBRegressor(n_estimators=100, reg_lambda=20, reg_alpha=1, gamma=10, max_depth=3),
    }
    return np.asarray(models[name].fit(matrix[:n], train.y).predict(matrix[n:]), dtype=float)
