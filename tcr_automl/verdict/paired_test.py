"""Paired gains with their uncertainty."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from tcr_automl.boosting.losses import Metric
from tcr_automl.problem.problem import Problem

TINY = 1e-300


@dataclass(frozen=True)
class Gain:
    """How far one error lies below another, as the log of their ratio. Gains add along a chain of models."""

    log_ratio: float
    error: float = 0.0  # standard error
    freedom: float = math.inf

    def __add__(self, other: "Gain") -> "Gain":
        error = math.hypot(self.error, other.error)
        spread = self.error**4 / self.freedom + other.error**4 / other.freedom  # Welch and Satterthwaite
        return Gain(self.log_ratio + other.log_ratio, error, error**4 / spread if spread else math.inf)

    def _shifted(self, by: float) -> float:
        return -math.expm1(min(-self.log_ratio - by, 700))

    @property
    def value(self) -> float:
        """The share of the error that is gone: 0.05 is 5% less."""
        return self._shifted(0)

    @property
    def interval(self) -> tuple[float, float]:
        """Two-sided, 95%."""
        half = float(stdtrit(min(self.freedom, 1e6), 0.975)) * self.error
        return self._shifted(-half), self._shifted(half)

    def p_value(self, above: float = 0.0) -> float:
        """One-sided: the chance of a gain this large if the true one were only `above`."""
        excess = self.log_ratio + math.log1p(-above)
        return float(stdtr(min(self.freedom, 1e6), -excess / self.error)) if self.error else float(excess <= 0)

    def as_dict(self) -> dict[str, float]:
        return dict(zip(("gain", "gain_low", "gain_high"), (self.value, *self.interval), strict=True))


@dataclass(frozen=True)
class Sample:
    """Rows to measure on. Rows of one cluster count as one observation."""

    metric: Metric
    y: np.ndarray
    weights: np.ndarray
    clusters: np.ndarray

    @classmethod
    def of(cls, problem: Problem, metric: Metric, rows: np.ndarray) -> "Sample":
        clusters = np.arange(len(rows))
        if problem.groups is not None:
            clusters = np.unique(problem.groups[rows], return_inverse=True)[1]
        elif problem.times is not None:  # neighbours in time err alike, so stretches of time are the observations
            place = np.argsort(np.argsort(problem.times[rows], kind="stable"))
            clusters = place * math.isqrt(len(rows) + 20) // len(rows)
        return cls(metric, problem.rows.y[rows], problem.rows.weights[rows], clusters)

    def score(self, predictions: np.ndarray) -> float:
        return self.metric.score(self.y, predictions, self.weights)

    def gain(self, new: np.ndarray, old: np.ndarray) -> Gain:
        """Of the `new` predictions over the `old`, with the delta method's error."""
        after, before = (
            np.bincount(self.clusters, self.weights * self.metric.losses(self.y, one)) for one in (new, old)
        )
        totals = max(before.sum(), TINY), max(after.sum(), TINY)
        influence, count = before / totals[0] - after / totals[1], len(after)
        error = math.sqrt(influence @ influence * count / (count - 1)) if count > 1 else 1.0
        log_ratio = math.log(totals[0]) - math.log(totals[1])
        return Gain(self.metric.exponent * log_ratio, self.metric.exponent * error, max(count - 1, 1))

    def bias(self, predictions: np.ndarray) -> float:
        return float(np.average(np.atleast_2d(predictions).mean(axis=0) - self.y, weights=self.weights))
