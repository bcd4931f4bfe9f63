"""DenseWeight: more weight for rare target values."""

from typing import Any

import numpy as np

from tcr_automl.data.arrays import as_target
from tcr_automl.errors import NotApplicable
from tcr_automl.weightings.method import Method, Training, Weighted

GRID = 4096
LEAST = 1e-6


def density(y: np.ndarray) -> np.ndarray:
    """Each target's Gaussian kernel density (Silverman's rule), as a share of the highest density."""
    low, span = y.min(), np.ptp(y)
    if not span:
        raise NotApplicable("the target is constant, so it has no rare values")
    places = (y - low) * ((GRID - 1) / span)
    bandwidth = 1.06 * places.std() * len(y) ** -0.2
    below = places.astype(np.intp)
    places -= below
    upper = np.bincount(below, places, GRID)
    counts = np.bincount(below, minlength=GRID) - upper + np.roll(upper, 1)
    reach = min(int(6 * bandwidth) + 1, GRID // 2 - 1)
    curve = np.convolve(counts, np.exp(-0.5 * (np.arange(-reach, reach + 1) / bandwidth) ** 2), mode="same")
    curve /= curve.max()
    places *= np.diff(curve, append=curve[-1]).take(below)
    return places + curve.take(below)


def _from_density(scaled: np.ndarray, alpha: float) -> np.ndarray:
    weights = np.maximum(1 - alpha * scaled, LEAST)
    return weights / weights.mean()


def weigh(training: Training, alpha: float) -> Weighted:
    return Weighted(_from_density(training.once("density", lambda: density(training.rows.y)), alpha))


DENSEWEIGHT = Method(
    "denseweight", weigh, [{"alpha": alpha} for alpha in (0.1, 0.5, 0.9, 0.25, 0.75, 0.05, 1.0)], {"alpha": (0, 10)}
)


def dense_weights(y: Any, alpha: float = 0.1) -> np.ndarray:
    """Weights of mean 1 that fall with the density of the target.

    Args:
        y: The numeric target.
        alpha: How much the density counts; 0 gives equal weights.

    Returns:
        A weight for each row, to pass as `sample_weight`.

    Example:
        >>> weights = dense_weights([1, 1, 1, 1, 9], alpha=0.5)
        >>> bool(weights[4] > 1 > weights[0])
        True
    """
    DENSEWEIGHT.check({"alpha": alpha})
    return _from_density(density(as_target(y)), alpha)
