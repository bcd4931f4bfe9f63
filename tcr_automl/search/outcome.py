"""All that a search found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Backend, Problem, Trained
from tcr_automl.search.comparison import TRIAL_SCHEMA
from tcr_automl.search.trainer import Candidate
from tcr_automl.search.verdict import Judgement
from tcr_automl.verdict.confirmation import Plan
from tcr_automl.verdict.paired_test import Sample
from tcr_automl.weightings.method import Weighted


@dataclass
class Outcome:
    """Filled in as the search goes, so that one that runs out of time still shows what it has."""

    backend: Backend
    options: Options
    verdict: str = ""
    promoted: bool = False
    comparison: pl.DataFrame = field(default_factory=pl.DataFrame)
    trials: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=TRIAL_SCHEMA))
    notes: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    needed_budget: float | None = None
    problem: Problem | None = None
    robustness: pl.DataFrame | None = None  # of the problem's training rows
    exact_robustness: bool = False
    residuals: np.ndarray | None = None  # out of fold, for the training rows; NaN where unknown
    plan: Plan | None = None
    sample: Sample | None = None  # the confirmation rows
    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # for them, by row of the comparison
    judgement: Judgement | None = None
    attribution: dict[str, float | None] = field(default_factory=dict)
    finalist: Candidate | None = None
    challenger: Trained | None = None
    weighted: Weighted | None = None

    @property
    def model(self) -> Any:
        return self.challenger.model if self.challenger and self.promoted else self.backend.leader.model
