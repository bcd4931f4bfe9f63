"""Error measures as means of per-row losses, which is the form that paired tests need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from tcr_automl.errors import TcrError

NAMES = ("rmse", "mse", "mae", "rmsle", "deviance")


def _deviance(y: np.ndarray, mean: np.ndarray, power: float) -> np.ndarray:
    mean = np.maximum(mean, 1e-12)
    if power == 1:
        return 2 * (xlogy(y, y / mean) - y + mean)
    if power == 2:
        return 2 * (np.log(mean / y) + y / mean - 1)
    first, second = 1 - power, 2 - power
    return 2 * (y**second / (first * second) - y * mean**first / first + mean**second / second)


@dataclass(frozen=True)
class Metric:
    name: str
    power: float = 0.0  # of the Tweedie family, for deviance

    @classmethod
    def for_objective(cls, name: str, params: dict[str, Any]) -> "Metric":
        tweedie = float(params.get("tweedie_variance_power", 1.5))
        return cls(name, {"count:poisson": 1, "reg:gamma": 2, "reg:tweedie": tweedie}.get(params["objective"], 0))

    @property
    def label(self) -> str:
        return self.name if self.name == "deviance" else self.name.upper()

    @property
    def exponent(self) -> float:
        """The score is the mean loss to this power."""
        return 0.5 if self.name in ("rmse", "rmsle") else 1.0

    def check(self, y: np.ndarray) -> None:
        if self.name == "rmsle" and y.min() <= -1:
            raise TcrError(f"RMSLE needs targets above -1, but one is {y.min():g}. Choose another metric.")

    def losses(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """A loss per row. Predictions from several seeds (seeds x rows) give the mean of their losses."""
        predicted = np.atleast_2d(np.asarray(predicted, dtype=float))
        if self.name == "mae":
            losses = np.abs(y - predicted)
        elif self.name == "rmsle":
            losses = (np.log1p(y) - np.log1p(np.maximum(predicted, -1 + 1e-6))) ** 2
        elif self.name == "deviance" and self.power:
            losses = _deviance(y, predicted, self.power)
        else:
            losses = (y - predicted) ** 2
        return losses.mean(axis=0)

    def score(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.average(self.losses(y, predicted), weights=weights) ** self.exponent)


def summary(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
    """MAE, RMSE and R2.

    >>> summary(np.array([0.0, 2.0]), np.array([1.0, 1.0]))
    {'mae': 1.0, 'rmse': 1.0, 'r2': 0.0}
    """
    mae, rmse = (Metric(name).score(y, predicted, weights) for name in ("mae", "rmse"))
    variance = Metric("mse").score(y, np.average(y, weights=weights, keepdims=True), weights)
    return {"mae": mae, "rmse": rmse, "r2": 1 - rmse**2 / variance if variance else float("nan")}
