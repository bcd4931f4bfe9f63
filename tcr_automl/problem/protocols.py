"""What the pipeline may ask of a backend. Row numbers are ascending positions in `Problem.rows`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import Loss
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.data.settings import Kind
from tcr_automl.networks.network import Network
from tcr_automl.problem.models import Baseline, Predicted, Stack, Term
from tcr_automl.problem.problem import Problem
from tcr_automl.weightings.method import Weighted


@dataclass(frozen=True)
class Engine:
    """What trains the trees that are deployed, and how it differs from the native XGBoost that runs the search."""

    name: str
    overhead: float  # Each model takes these seconds, however small it is.
    slowdown: float  # It takes this multiple of a native fit's time.
    stacking_seconds: float
    lacks: frozenset[str] = frozenset()  # It has none of these hyperparameters.
    matches_native: bool = True  # A native fit may stand in for one of its models.


@dataclass(frozen=True)
class Setup:
    """What is known of a run before its rows are read."""

    engine: Engine
    target: str
    loss: Loss
    recipe: Recipe  # It is the source's.
    encoding: Encoding
    kinds: dict[str, Kind]  # Each of the model's columns has one.
    leader: Baseline
    source: Baseline
    cells: int  # This counts the training rows times the columns.
    load_seconds: float = 0.0
    notes: tuple[str, ...] = ()


class Measurer(Protocol):
    """The ways to learn what the leader or the source predicts for rows that it was not trained on."""

    def out_of_fold(self, baseline: Baseline, deadline: Deadline) -> Predicted | None:
        """The predictions that were recorded for all training rows on `Problem.folds`, if they were kept."""

    def predict(self, baseline: Baseline, rows: np.ndarray, deadline: Deadline) -> Predicted: ...

    def refit(self, baseline: Baseline, split: Split, deadline: Deadline) -> Predicted:
        """Trains it again on the split's training rows, and predicts the test rows."""

    def refit_seconds(self, baseline: Baseline) -> float: ...


class Builder(Protocol):
    """Makes the models that can be deployed."""

    def trees(
        self,
        recipe: Recipe,
        weighted: Weighted,
        *,
        offset: np.ndarray | None,
        seed: int,
        threads: int,
        deadline: Deadline,
    ) -> Term:
        """Trains on what `offset` leaves of the target. At the deadline it stops, and keeps the trees that it has."""

    def network(self, network: Network, deadline: Deadline) -> Term: ...

    def stack(self, terms: tuple[Term, ...], rows: np.ndarray, expected: np.ndarray, deadline: Deadline) -> Stack:
        """The sum of the terms, which is known to predict `expected` for these rows."""

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray: ...

    def discard(self, model: Any) -> None: ...


@dataclass(frozen=True)
class Loaded:
    problem: Problem
    measurer: Measurer
    builder: Builder


class Loader(Protocol):
    @property
    def setup(self) -> Setup: ...

    @property
    def archive(self) -> Archive: ...

    def load(self, deadline: Deadline) -> Loaded: ...


class Archive(Protocol):
    """What a result asks of the backend afterwards, outside the budget."""

    def costs(self, model: Any, problem: Problem) -> dict[str, float]:
        """`trees`, `megabytes` and `predict_ms` for 1,000 rows."""

    @property
    def missing(self) -> float | None:
        """The number that stands for a missing one in the user's rows."""

    def table(self, rows: Any, names: list[str]) -> pl.DataFrame:
        """At least these columns of any frame that the backend's users may have."""

    def predict(self, model: Any, features: pl.DataFrame) -> np.ndarray: ...

    def leaderboard(self, ours: list[Baseline], problem: Problem | None) -> Any: ...

    def save(self, model: Any, single: Any, folder: Path) -> dict[str, Any]:
        """Writes the model, and returns what loading it takes. `single` is the best model that is no stack of ours."""

    def blueprint(self, model: Any) -> dict[str, Any]:
        """The settings that train this model again, in the backend's own terms."""
