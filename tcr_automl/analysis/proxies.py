"""What proxy robustness saves and loses against the exact values."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.fit import boost, to_dmatrix
from tcr_automl.boosting.losses import MAE
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import stratified_folds
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import as_table, as_target
from tcr_automl.parallel import core_count
from tcr_automl.robustness.scores import robustness_scores
from tcr_automl.verdict.paired_test import Sample
from tcr_automl.weightings.tcr import TCR, from_sensitivity

MODEL = Recipe({"eta": 0.3, "max_depth": 8, "subsample": 0.8, "min_child_weight": 5}, rounds=100)
SEEDS = 3


def compare_proxies(
    X: Any,
    y: Any,
    sample_sizes: Iterable[int] = (5000, 10_000, 20_000),
    *,
    factor: float = 0.5,
    fraction: float = 0.1,
    seed: int = 0,
) -> pl.DataFrame:
    """What proxy robustness from samples of several sizes costs and finds, beside exact values.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.
        sample_sizes: The sizes to try. Those that are not below the number of rows are skipped.
        factor: TCR's weight for the least robust rows.
        fraction: The share of rows that count as least robust.
        seed: Seeds the split, the samples and the models.

    Returns:
        A row per `sample_size`, the last being `exact`: `seconds`, the `overlap` with the truly least robust rows, and
        TCR's `gain` in MAE over the same XGBoost unweighted, on a fifth of the rows that is kept from everything else.

    Example:
        >>> X = np.random.default_rng(0).random((100, 3))
        >>> compare_proxies(X, X[:, 0] ** 2, [40])["sample_size"].to_list()
        [40, 80]
    """
    TCR.check({"factor": factor, "fraction": fraction})
    table = as_table(X)
    y, encoding, cores = as_target(y, table.height), Encoding.of(table), core_count()
    held = stratified_folds(y, 5, seed) == 0
    features, matrix = table.filter(~held), encoding.encode(table)
    train = to_dmatrix(matrix[~held], y[~held], encoding.feature_types, cores, 256)
    test = to_dmatrix(matrix[held], None, encoding.feature_types, cores)
    sample = Sample.clustered(MAE, y[held], np.ones(held.sum()), np.arange(held.sum()))

    def predictions(weights: np.ndarray) -> np.ndarray:
        train.set_weight(weights)
        fits = (
            boost(MODEL, train, test, seed=seed + turn, threads=cores, deadline=Deadline()) for turn in range(SEEDS)
        )
        return np.array([fit.predictions for fit in fits])

    control, rows, least = predictions(np.ones(features.height)), [], []
    for size in [*sorted(size for size in sample_sizes if size < features.height), features.height]:
        start = time.perf_counter()
        sensitivity = robustness_scores(features, y[~held], sample_size=size, seed=seed)["sensitivity"].to_numpy()
        seconds = time.perf_counter() - start
        least.append(from_sensitivity(sensitivity, 0, fraction) == 0)
        gain = sample.gain(predictions(from_sensitivity(sensitivity, factor, fraction)), control)
        rows.append({"sample_size": size, "exact": size == features.height, "seconds": seconds} | gain.as_dict())
    overlap = [float((one & least[-1]).sum() / max(least[-1].sum(), 1)) for one in least]
    return pl.DataFrame(rows).insert_column(3, pl.Series("overlap", overlap))
