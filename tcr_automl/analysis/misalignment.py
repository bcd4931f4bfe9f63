"""How differently the principal axes of more and less robust rows point (the TCR paper's equation 6)."""

from typing import Any

import numpy as np

from tcr_automl.data.arrays import as_table
from tcr_automl.robustness.scores import robustness_scores
from tcr_automl.robustness.space import to_points

REMOVED = (0.5, 0.35, 0.25, 0.1)
LABELS = [*(f"-{share:.0%} most" for share in REMOVED), "all rows", *(f"-{share:.0%} least" for share in REMOVED[::-1])]
Axes = tuple[np.ndarray, np.ndarray]


def principal_axes(rows: np.ndarray) -> Axes:
    """Shares of the variance and unit directions, largest first. As in the paper, the last axis is left out."""
    variance, directions = np.linalg.eigh(np.atleast_2d(np.cov(rows, rowvar=False)))
    kept = max(len(variance) - 1, 1)
    return (variance.clip(0) / (variance.sum() or 1))[::-1][:kept], directions.T[::-1][:kept]


def misalignment(first: Axes, second: Axes) -> float:
    """An axis and its opposite are one axis, so the cosine's sign is dropped."""
    cosines = np.abs(np.einsum("ij,ij->i", first[1], second[1])).clip(max=1)
    return float(first[0] * second[0] @ np.arccos(cosines))


def _all_pairs(features: np.ndarray, order: np.ndarray) -> np.ndarray:
    cuts = [int(share * len(order)) for share in REMOVED]
    subsets = [*(order[: len(order) - cut] for cut in cuts), order, *(order[cut:] for cut in cuts[::-1])]
    axes = [principal_axes(features[subset]) for subset in subsets]
    return np.array([[misalignment(first, second) for second in axes] for first in axes])


def weighted_misalignment(X: Any, y: Any, *, seed: int = 0) -> np.ndarray:
    """How far the principal axes of the features turn when rows are dropped by their robustness.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.
        seed: Seeds the random subsets.

    Returns:
        A 9 x 9 table, with subsets cut by robustness below the diagonal and subsets cut at random above it. Rows and
        columns run from "without the most robust 50%" through "all rows" to "without the least robust 50%".

    Example:
        >>> X = np.random.default_rng(0).random((100, 3))
        >>> weighted_misalignment(X, X[:, 0] ** 2).shape
        (9, 9)
    """
    table = as_table(X)
    order = np.argsort(robustness_scores(table, y)["robustness"].to_numpy(), kind="stable")
    features, shuffled = to_points(table).dense(), np.random.default_rng(seed).permutation(len(order))
    return np.tril(_all_pairs(features, order), -1) + np.triu(_all_pairs(features, shuffled), 1)
