"""Topologically consistent reweighting: less weight for the least robust rows."""

from typing import Any

import numpy as np

from tcr_automl.errors import NotApplicable
from tcr_automl.robustness.scores import robustness_scores
from tcr_automl.weightings.method import Method, Training, Weighted

# The paper's grid, ordered so that a search cut short has still seen all of its range.
FACTORS = (0.9, 0.5, 0.1, 0.7, 0.3, 0.8, 0.95, 0.6, 0.4, 0.2)
FRACTIONS = (0.1, 0.05, 0.2)


def from_sensitivity(sensitivity: np.ndarray, factor: float, fraction: float) -> np.ndarray:
    """Unnormalised, because the source's regularisation was tuned for weights of 1."""
    weights = np.ones(len(sensitivity))
    weights[np.argsort(-sensitivity, kind="stable")[: int(fraction * len(weights))]] = factor
    return weights


def weigh(training: Training, factor: float, fraction: float) -> Weighted:
    sensitivity = training.once("sensitivity", training.sensitivity)
    if not sensitivity.any():
        raise NotApplicable("the target is constant in a training fold")
    return Weighted(from_sensitivity(sensitivity, factor, fraction))


def shuffled(training: Training, factor: float, fraction: float) -> Weighted:
    return Weighted(np.random.default_rng(training.seed).permutation(weigh(training, factor, fraction).factors))


TCR = Method(
    "tcr",
    weigh,
    [
        {"factor": factor, "fraction": fraction}
        for factors in (FACTORS[:3], FACTORS[3:5], FACTORS[5:])
        for fraction in FRACTIONS
        for factor in factors
    ],
    {"factor": (0, 1), "fraction": (0, 1)},
)
PLACEBO = Method("placebo", shuffled, TCR.grid, TCR.limits)


def tcr_weights(X: Any, y: Any, factor: float = 0.9, fraction: float = 0.1) -> np.ndarray:
    """Weight `factor` for the least robust `fraction` of the rows, and 1 for the rest.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.
        factor: The weight of the least robust rows, from 0 to 1.
        fraction: The share of the rows that get it.

    Returns:
        A weight for each row, to pass as `sample_weight`.

    Example:
        >>> tcr_weights([[0], [1], [2], [3], [9]], [0, 1, 2, 8, 9], factor=0.5, fraction=0.4).tolist()
        [1.0, 1.0, 0.5, 0.5, 1.0]
    """
    TCR.check({"factor": factor, "fraction": fraction})
    return from_sensitivity(robustness_scores(X, y)["sensitivity"].to_numpy(), factor, fraction)
