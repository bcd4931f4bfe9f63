"""Scores each label by how far it lies from what the other rows lead one to expect.

The distance is in units of the usual error for such a row, so that a row that is merely hard to predict is not
blamed. A steep pair in the sense of robustness adds a little to it.
"""

import numpy as np
import polars as pl
from scipy.stats import rankdata

from tcr_automl.boosting.cross_fit import Helper
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.errors import TcrError

LEAST_ROWS = 20  # Fewer rows lead one to expect nothing.
SAMPLING = {"subsample": 0.8, "colsample_bylevel": 0.6, "max_bin": 128}
ROUGH = Recipe(SAMPLING | {"eta": 0.25, "max_depth": 6, "min_child_weight": 10}, rounds=30)
CAREFUL = Recipe(SAMPLING | {"eta": 0.12, "max_depth": 6, "min_child_weight": 5}, rounds=120)
ERROR_SIZE = Recipe(SAMPLING | {"eta": 0.12, "max_depth": 3, "min_child_weight": 30}, rounds=50)
ROUGH_FOLDS, FOLDS = 3, 5
TRUSTED_ERRORS = 4  # A label that is more than this many typical errors off teaches the careful model less.
LEAST_SIZE = 0.2  # No error counts as less than this share of the typical one, since its logarithm is learnt.
SENSITIVITY_POWER = 0.1  # More would blame the innocent row of a steep pair, which is as sensitive as the guilty one.


def _typical(sizes: np.ndarray) -> float:
    """The median, unless most are zero."""
    return float(np.median(sizes) or sizes.mean() or 1)


def _expected(helper: Helper, y: np.ndarray) -> np.ndarray:
    """Out-of-fold predictions that wrong labels hardly move.

    A rough model of the ranks, which no wild label can drag along, says which labels the careful model may trust.
    """
    rows = np.arange(len(y))
    ranks = helper.out_of_fold(ROUGH, rankdata(y) / len(y), rows, ROUGH_FOLDS)
    misses = np.abs(y - np.interp(ranks, (rows + 1) / len(y), np.sort(y)))
    unit, middle = _typical(misses), np.median(y)
    trust = (TRUSTED_ERRORS / np.maximum(misses / unit, TRUSTED_ERRORS)) ** 2
    return middle + unit * helper.out_of_fold(CAREFUL, (y - middle) / unit, rows, FOLDS, trust)


def rank_labels(features: pl.DataFrame, y: np.ndarray, robustness: pl.DataFrame, seed: int = 0) -> pl.DataFrame:
    """Each row's position as `row`, with its `score`, `expected` value and `partner`, the most doubtful first."""
    if len(y) < LEAST_ROWS:
        raise TcrError(f"Too few rows: {len(y)} have a target, and judging their labels takes {LEAST_ROWS}.")
    encoding, rows = Encoding.of(features), np.arange(len(y))
    helper = Helper(encoding.encode(features), encoding.feature_types, seed)
    expected = _expected(helper, y)
    errors = np.abs(y - expected) / _typical(np.abs(y - expected))
    usual = np.exp(helper.beside(expected).out_of_fold(ERROR_SIZE, np.log(errors + LEAST_SIZE), rows, FOLDS))
    sensitivity = robustness["sensitivity"].to_numpy()
    score = errors / usual * (sensitivity / _typical(sensitivity)) ** SENSITIVITY_POWER
    table = pl.DataFrame({"row": rows, "score": score, "expected": expected, "partner": robustness["partner"]})
    return table.sort("score", descending=True, maintain_order=True)
