"""What a weighting is: training rows in, weights (and perhaps new rows) out."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from threading import Lock
from typing import Any

import numpy as np

from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline
from tcr_automl.errors import TcrError, suggestion
lazy from tcr_automl.boosting.encoding import Matrix

Setting = dict[str, float]


@dataclass
class Memo:
    """Computes each value once, however many threads ask for it."""

    values: dict[Hashable, Any] = field(default_factory=dict)
    _locks: dict[Hashable, Lock] = field(default_factory=dict)

    def __call__[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, Lock()):
            if key not in self.values:
                self.values[key] = compute()
        value: Value = self.values[key]
        return value


@dataclass(frozen=True)
class Training:
    """The rows of one training fold, and all that a weighting may see."""

    rows: Rows
    matrix: Matrix
    feature_types: list[str] | None
    units: np.ndarray  # rows of one unit must not be split between inner folds
    sensitivity: Callable[[], np.ndarray]
    seed: int
    threads: int
    deadline: Deadline
    once: Memo  # for work that several settings share


@dataclass(frozen=True)
class Weighted:
    """A factor on each training row's weight, where 0 drops the row, and rows to add."""

    factors: np.ndarray
    added: Rows | None = None


@dataclass(frozen=True)
class Method:
    name: str
    weigh: Callable[..., Weighted]  # (training, **setting); raises NotApplicable with the reason
    grid: list[Setting]  # in the order of trial, the most conservative first
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    def check(self, setting: Mapping[str, Any]) -> None:
        for name, value in setting.items():
            if not self.limits:
                raise TcrError(f"The method {self.name} has no settings, but got {name!r}. Remove it.")
            if name not in self.limits:
                raise TcrError(f"The method {self.name} has no setting {name!r}. {suggestion(name, self.limits)}")
            low, high = self.limits[name]
            if not isinstance(value, Real) or not low <= float(value) <= high:
                raise TcrError(f"{self.name}'s {name} must be a number from {low:g} to {high:g}; got {value!r}.")
