"""Models as the pipeline sees them. Only the backend that made one looks inside it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.networks.network import Layer
from tcr_automl.weightings.method import Weighted

LEADER = "leader"


@dataclass(frozen=True, eq=False)
class Term:
    """A model in a weighted sum. One of ours carries what it takes to train it again."""

    name: str
    kind: str
    model: Any
    coefficient: float = 1.0
    recipe: Recipe | None = None  # Its rounds are those that were built, which a deadline may have cut.
    weighted: Weighted | None = None
    initial_layers: list[Layer] | None = None  # A network was registered with these.
    residuals_of: str | None = None  # It was trained on what the term of this name leaves of the target.

    def times(self, factor: float) -> Term:
        return replace(self, coefficient=self.coefficient * factor)


@dataclass(frozen=True)
class Baseline:
    """The leader or the source.

    `summands` are what a stack may keep of it. They are the model itself, unless that would break a constraint of the
    user's or is no plain sum; then they are those of its members that will do, and there may be none.
    """

    name: str
    model: Any
    scores: dict[str, float] = field(default_factory=dict)  # They are as on the leaderboard.
    summands: tuple[Term, ...] = ()

    @property
    def is_kept_whole(self) -> bool:
        return [term.name for term in self.summands] == [self.name]


@dataclass(frozen=True)
class Predicted:
    """A baseline's predictions for some rows, and those of the sum of its `summands`."""

    whole: np.ndarray
    summed: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Predicted:
        return Predicted(self.whole[rows], self.summed[rows])

    @classmethod
    def joined(cls, parts: list[Predicted]) -> Predicted:
        return cls(np.concatenate([part.whole for part in parts]), np.concatenate([part.summed for part in parts]))


@dataclass(frozen=True)
class Stack:
    name: str
    model: Any
    terms: tuple[Term, ...]
