"""Losses. Each score is the mean of a loss per row, which is the form that a paired test needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from tcr_automl.errors import TcrError

METRICS = ("rmse", "mse", "mae", "rmsle", "deviance")
SMALLEST_MEAN = 1e-12  # A deviance takes the logarithm of the prediction.
SMALLEST_FOR_RMSLE = -1 + 1e-6


class Loss(ABC):
    name: str  # The loss goes by this name in result.json.
    label: str  # It goes by this one in a sentence.
    exponent = 1.0  # The score is the mean loss to this power.

    @abstractmethod
    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The loss of each prediction."""

    def slope(self, errors: np.ndarray) -> np.ndarray:
        """What a network descends, given predictions minus targets. This default leads it to the mean."""
        return errors

    def accepts(self, y: np.ndarray) -> bool:
        return True

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Predictions from several seeds (seeds x rows) give the mean of their losses."""
        return np.asarray(self.of(y, np.atleast_2d(np.asarray(predicted, dtype=float))).mean(axis=0))

    def score(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(np.average(self.per_row(y, predicted), weights=weights) ** self.exponent)


class SquaredError(Loss):
    name, label = "mse", "MSE"

    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.square(y - predicted)


class RootSquaredError(SquaredError):
    name, label, exponent = "rmse", "RMSE", 0.5


class RootSquaredLogError(Loss):
    name, label, exponent = "rmsle", "RMSLE", 0.5

    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.square(np.log1p(y) - np.log1p(np.maximum(predicted, SMALLEST_FOR_RMSLE)))

    def accepts(self, y: np.ndarray) -> bool:
        return bool(y.min() > -1)


class AbsoluteError(Loss):
    name, label = "mae", "MAE"

    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.abs(y - predicted)

    def slope(self, errors: np.ndarray) -> np.ndarray:
        return np.sign(errors)


@dataclass(frozen=True)
class Pinball(Loss):
    quantile: float
    name, label = "pinball", "pinball loss"

    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return (predicted - y) * self.slope(predicted - y)

    def slope(self, errors: np.ndarray) -> np.ndarray:
        return np.where(errors > 0, 1 - self.quantile, -self.quantile)


@dataclass(frozen=True)
class Huber(Loss):
    """Squared for errors up to `delta`, and linear beyond."""

    delta: float
    name, label = "huber", "Huber loss"

    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        clipped = self.slope(predicted - y)
        return clipped * (2 * (predicted - y) - clipped)

    def slope(self, errors: np.ndarray) -> np.ndarray:
        return np.clip(errors, -self.delta, self.delta)


@dataclass(frozen=True)
class TweedieDeviance(Loss):
    """Power 0 is squared error, 1 is Poisson and 2 is gamma."""

    power: float
    name, label = "deviance", "deviance"

    def of(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if self.power == 0:
            return np.square(y - predicted)
        mean = np.maximum(predicted, SMALLEST_MEAN)
        if self.power == 1:
            return 2 * (xlogy(y, y / mean) - y + mean)
        if self.power == 2:
            return 2 * (np.log(mean / y) + y / mean - 1)
        first, second = 1 - self.power, 2 - self.power
        return 2 * (y**second / (first * second) - y * mean**first / first + mean**second / second)


RMSE, MSE, MAE, RMSLE = RootSquaredError(), SquaredError(), AbsoluteError(), RootSquaredLogError()


def training_loss(params: dict[str, Any]) -> Loss:
    """The loss that XGBoost's objective in these parameters stands for."""
    match params["objective"]:
        case "reg:quantileerror":
            return Pinball(float(params["quantile_alpha"]))
        case "reg:absoluteerror":
            return MAE
        case "reg:pseudohubererror":
            return Huber(float(params.get("huber_slope", 1)))
        case "reg:squaredlogerror":
            return RMSLE
        case "count:poisson":
            return TweedieDeviance(1)
        case "reg:gamma":
            return TweedieDeviance(2)
        case "reg:tweedie":
            return TweedieDeviance(float(params.get("tweedie_variance_power", 1.5)))
        case _:
            return TweedieDeviance(0)


def estimates_mean(params: dict[str, Any]) -> bool:
    return isinstance(training_loss(params), TweedieDeviance)


def named_losses(params: dict[str, Any]) -> dict[str, Loss]:
    """The loss behind each of a leaderboard's metrics, for a model with these parameters."""
    return {loss.name: loss for loss in (RMSE, MSE, MAE, RMSLE)} | {"deviance": training_loss(params)}


def judging_loss(params: dict[str, Any], asked: str | None, ranked_by: str = "rmse") -> Loss:
    """The metric that the user asked for, or else the one that their model was trained or ranked for.

    >>> judging_loss({"objective": "reg:quantileerror", "quantile_alpha": 0.9}, None)
    Pinball(quantile=0.9)
    """
    loss = named_losses(params)[asked or (ranked_by if estimates_mean(params) else "deviance")]
    own = training_loss(params)
    if isinstance(own, Pinball) and own.quantile != 0.5 and loss != own:
        raise TcrError(
            f"The model predicts the {own.quantile:g} quantile, and {loss.label} would reward it for drifting to the "
            "middle. Leave metric out, so that it is judged by pinball loss."
        )
    return loss


def summary(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> dict[str, float]:
    """MAE, RMSE and R2.

    >>> summary(np.array([0.0, 2.0]), np.array([1.0, 1.0]))
    {'mae': 1.0, 'rmse': 1.0, 'r2': 0.0}
    """
    mae, rmse = MAE.score(y, predicted, weights), RMSE.score(y, predicted, weights)
    variance = MSE.score(y, np.average(y, weights=weights, keepdims=True), weights)
    return {"mae": mae, "rmse": rmse, "r2": 1 - rmse**2 / variance if variance else float("nan")}
