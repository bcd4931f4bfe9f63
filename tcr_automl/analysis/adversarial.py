"""Whether a classifier can tell the least robust rows from the most robust by their features."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold, cross_val_score
from xgboost import XGBClassifier

from tcr_automl.data.arrays import as_table
from tcr_automl.errors import TcrError
from tcr_automl.robustness.scores import robustness_scores, stacked
from tcr_automl.robustness.space import to_points

MOST_ROWS = 2000  # of each half
FOLDS = 10


def adversarial_validation(X: Any, y: Any, X_test: Any = None, *, seed: int = 0) -> pl.DataFrame:
    """How well a classifier tells the least robust rows from the most robust, and training rows from test rows.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.
        X_test: Further rows, which are scored as unlabelled.
        seed: Seeds the halves, the folds and the classifier.

    Returns:
        A row for each two halves, `first` and `second`, with their ten-fold `auc` beside the `random_auc` of random
        halves, and the standard deviation of each.

    Example:
        >>> X = np.random.default_rng(0).random((100, 3))
        >>> adversarial_validation(X, X[:, 0] > 0.5)["first"].to_list()
        ['least robust training rows']
    """
    table, generator = as_table(X), np.random.default_rng(seed)
    scores = {"training": robustness_scores(table, y)}
    if X_test is not None:
        scores["test"] = robustness_scores(table, y, unlabelled=X_test)
        table = stacked(table, as_table(X_test))
    if (fewest := min(part.height for part in scores.values())) < 2 * FOLDS:
        raise TcrError(f"Adversarial validation needs {2 * FOLDS} rows in each set, but one has {fewest}.")
    features = to_points(table).dense()

    def halves(shuffle: bool) -> dict[str, np.ndarray]:
        found, start = {}, 0
        for name, part in scores.items():
            order = generator.permutation(part.height) if shuffle else np.argsort(part["robustness"].to_numpy())
            for side, rows in zip(("least", "most"), np.array_split(start + order, 2), strict=True):
                found[f"{side} robust {name} rows"] = generator.permutation(rows)[:MOST_ROWS]
            start += part.height
        return found

    def auc(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        model = XGBClassifier(n_estimators=40, max_depth=4, max_bin=64, random_state=seed)
        labels, folds = (
            np.repeat([0, 1], [len(first), len(second)]),
            StratifiedKFold(FOLDS, shuffle=True, random_state=seed),
        )
        return np.asarray(cross_val_score(model, features[np.r_[first, second]], labels, cv=folds, scoring="roc_auc"))

    true, random, rows = halves(False), halves(True), []
    for first, second in combinations(true, 2):
        real, control = auc(true[first], true[second]), auc(random[first], random[second])
        rows.append((first, second, real.mean(), real.std(), control.mean(), control.std()))
    return pl.DataFrame(rows, schema=["first", "second", "auc", "auc_sd", "random_auc", "random_auc_sd"], orient="row")
