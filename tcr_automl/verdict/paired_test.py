"""Paired gains with their uncertainty."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit
from scipy.stats import rankdata

from tcr_automl.boosting.losses import Loss

LEVEL = 0.05  # This share of useless models may be promoted.
TINY = 1e-300  # A perfect model has a loss of 0, which has no logarithm.
LARGEST_EXPONENT = 700  # A larger one overflows.
LEAST_GROUPS = 5  # Beside time, fewer groups than this are the whole population and not a sample of it.


@dataclass(frozen=True)
class Gain:
    """How far one error lies below another, as the log of their ratio, with its standard error."""

    log_ratio: float
    error: float = 0.0
    freedom: float = 1e6
    lasting: float = 1.0  # Only this share of a gain is sure to last when both models get more rows.
    level: float = LEVEL  # The one-sided test has this level.

    def _quantile(self, probability: float) -> float:
        log_ratio = self.log_ratio + float(stdtrit(self.freedom, probability)) * self.error
        if probability < 0.5 and log_ratio > 0:
            log_ratio *= self.lasting
        return -math.expm1(min(-log_ratio, LARGEST_EXPONENT))

    @property
    def value(self) -> float:
        """The share of the error that is gone: 0.05 is 5% less."""
        return -math.expm1(min(-self.log_ratio, LARGEST_EXPONENT))

    @property
    def interval(self) -> tuple[float, float]:
        """The two-sided 95% interval."""
        return self._quantile(LEVEL / 2), self._quantile(1 - LEVEL / 2)

    @property
    def least(self) -> float:
        """The largest gain that the one-sided test proves."""
        return self._quantile(self.level)

    def p_value(self, above: float = 0.0) -> float:
        """The chance of a gain this large if the true one were only `above`."""
        excess = self.log_ratio + math.log1p(-above) / (self.lasting if above > 0 else 1)
        return float(stdtr(self.freedom, -excess / self.error)) if self.error else float(excess <= 0)

    def widened(self, variance: float, lasting: float) -> Self:
        return replace(self, error=math.sqrt(self.error**2 + variance), lasting=lasting)

    def as_dict(self) -> dict[str, float]:
        return dict(zip(("gain", "gain_low", "gain_high"), (self.value, *self.interval), strict=True))


def _codes(labels: np.ndarray) -> np.ndarray:
    return np.asarray(np.unique(labels, return_inverse=True)[1])


@dataclass(frozen=True)
class Sample:
    """Rows to measure on. Rows of one cluster count as one observation, and the least sure clustering decides."""

    loss: Loss
    y: np.ndarray
    weights: np.ndarray
    clusterings: tuple[np.ndarray, ...]

    @classmethod
    def clustered(
        cls, loss: Loss, y: np.ndarray, weights: np.ndarray, units: np.ndarray, times: np.ndarray | None = None
    ) -> Self:
        """Neighbours in time err alike, so blocks of time are clusters too. Equal times share a block."""
        if times is None:
            return cls(loss, y, weights, (_codes(units),))
        blocks = math.isqrt(min(len(y), 4 * len(np.unique(times)))) + 1
        clusterings = [_codes((rankdata(times, "min") - 1) * blocks // len(y))]
        if len(np.unique(units)) >= LEAST_GROUPS:
            clusterings.append(_codes(units))
        return cls(loss, y, weights, tuple(one for one in clusterings if one.any()) or (np.arange(len(y)),))

    def __getitem__(self, rows: np.ndarray) -> Sample:
        return Sample(self.loss, self.y[rows], self.weights[rows], tuple(_codes(one[rows]) for one in self.clusterings))

    def score(self, predictions: np.ndarray) -> float:
        return self.loss.score(self.y, predictions, self.weights)

    def gain(self, new: np.ndarray, old: np.ndarray) -> Gain:
        """The gain of the `new` predictions over the `old`, with its error by the delta method."""
        after, before = (self.weights * self.loss.per_row(self.y, one) for one in (new, old))
        total_after, total_before = max(after.sum(), TINY), max(before.sum(), TINY)
        log_ratio = self.loss.exponent * (math.log(total_before) - math.log(total_after))
        influence = self.loss.exponent * (before / total_before - after / total_after)

        def within(clusters: np.ndarray) -> Gain:
            sums = np.bincount(clusters, influence)
            if len(sums) < 2:
                return Gain(log_ratio, 1.0, 1)
            return Gain(log_ratio, math.sqrt(sums @ sums * len(sums) / (len(sums) - 1)), len(sums) - 1)

        return min(map(within, self.clusterings), key=lambda gain: gain.least)

    def bias(self, predictions: np.ndarray) -> float:
        return float(np.average(np.atleast_2d(predictions).mean(axis=0) - self.y, weights=self.weights))
