"""Less weight for rows that a model fitted without them misses by far, as it misses wrong labels."""

import numpy as np

from tcr_automl.boosting.fit import boost, to_dmatrix
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import by_fold, random_folds
from tcr_automl.errors import NotApplicable
from tcr_automl.weightings import tcr
from tcr_automl.weightings.method import Method, Training, Weighted

FOLDS = 3
BINS = 128
HELPER = Recipe({"eta": 0.2, "max_depth": 6, "min_child_weight": 10, "max_bin": BINS, "base_score": 0}, rounds=60)
RESIDUALS = "residuals"


def out_of_fold(training: Training) -> np.ndarray:
    y, types, threads = training.rows.y, training.feature_types, training.threads
    splits = by_fold(np.arange(len(y)), random_folds(training.units, FOLDS, training.seed))
    if len(splits) < 2 or not y.std():
        raise NotApplicable("a training fold has a single group or a constant target")
    standard, residuals = (y - y.mean()) / y.std(), np.empty(len(y))
    for split in splits:
        train = to_dmatrix(training.matrix[split.train], standard[split.train], types, threads, BINS)
        test = to_dmatrix(training.matrix[split.test], None, types, threads)
        fit = boost(HELPER, train, test, seed=training.seed, threads=threads, deadline=training.deadline)
        training.deadline.check()
        residuals[split.test] = (standard[split.test] - fit.predictions) * y.std()
    return residuals


def weigh(training: Training, cutoff: float, power: float, tcr_factor: float) -> Weighted:
    """min(1, c / |residual|) ** power, where c is `cutoff` median absolute residuals. Power 1 is Huber's weight."""
    size = np.abs(training.once(RESIDUALS, lambda: out_of_fold(training)))
    limit = cutoff * (np.median(size) or size.mean())
    if not limit:
        raise NotApplicable("every out-of-fold residual is zero")
    factors = (limit / np.maximum(size, limit)) ** power
    if tcr_factor < 1:
        factors *= tcr.weigh(training, tcr_factor, fraction=0.1).factors
    return Weighted(factors)


RESIDUAL = Method(
    "residual",
    weigh,
    [
        {"cutoff": cutoff, "power": power, "tcr_factor": tcr_factor}
        for cutoff, power, tcr_factor in [
            (3, 1, 1),
            (3, 2, 1),
            (3, 1, 0.5),
            (1.5, 1, 1),
            (4, 4, 1),
            (8, 1, 1),
            (3, 2, 0.5),
            (2, 2, 1),
        ]
    ],
    {"cutoff": (0.1, 100), "power": (0, 10), "tcr_factor": (0, 1)},
)
