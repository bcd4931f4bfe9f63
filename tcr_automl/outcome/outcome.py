"""The outcome of a retrofit."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.boosting.losses import Loss
from tcr_automl.outcome.comparison import TRIAL_SCHEMA
from tcr_automl.outcome.history import History
from tcr_automl.problem.models import LEADER, Stack, Term
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Problem
from tcr_automl.problem.protocols import Archive, Loader, Setup
from tcr_automl.stacking.finalists import Finalist
from tcr_automl.stacking.native_mix import NativeFits, Portable
from tcr_automl.verdict.confirmation import Confirmation
from tcr_automl.verdict.decision import Decision
from tcr_automl.verdict.paired_test import Sample


@dataclass(frozen=True, eq=False)
class Outcome:
    """One that ran out of time before its search has only the first fields."""

    setup: Setup
    archive: Archive
    options: Options
    verdict: str
    comparison: pl.DataFrame
    notes: tuple[str, ...]
    seconds: dict[str, float]
    needed_budget: float | None = None
    trials: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=TRIAL_SCHEMA))
    problem: Problem | None = None
    robustness: pl.DataFrame | None = None  # It has a row for each of the problem's training rows.
    exact_robustness: bool = False
    residuals: np.ndarray | None = None  # They are out of fold, and NaN where they are unknown.
    confirmation: Confirmation | None = None
    where: str = ""
    sample: Sample | None = None  # It holds the confirmation rows.
    predictions: dict[str, np.ndarray] = field(default_factory=dict)  # They are for the sample, by comparison row.
    decision: Decision | None = None
    attribution: dict[str, float | None] = field(default_factory=dict)
    challenger: Term | None = None
    stack: Stack | None = None
    finalists: dict[str, Finalist] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    native_fits: NativeFits | None = None
    loader: Loader | None = None  # A later call reads the rows again through it.
    history: History | None = None

    @cached_property
    def portable(self) -> Portable | None:
        return self.native_fits.portable() if self.native_fits else None

    @property
    def judged_predictions(self) -> np.ndarray | None:
        """Those of `model`, or of its stand-in, for the confirmation rows."""
        if self.decision and self.decision.promoted:
            return self.decision.contender.predictions
        return self.predictions.get(LEADER)

    @property
    def loss(self) -> Loss:
        return self.problem.loss if self.problem else self.setup.loss

    @property
    def promoted(self) -> bool:
        return bool(self.decision and self.decision.promoted)

    @property
    def terms(self) -> tuple[Term, ...]:
        """What the model that is handed back is made of."""
        if self.stack:
            return self.stack.terms
        leader = self.setup.leader
        return (self.challenger if self.challenger and self.promoted else Term(leader.name, LEADER, leader.model),)

    @property
    def model(self) -> Any:
        return self.stack.model if self.stack else self.terms[0].model

    @property
    def members(self) -> pl.DataFrame:
        rows = [(term.name, term.kind, term.coefficient) for term in self.terms]
        return pl.DataFrame(rows, schema=["model", "kind", "coefficient"], orient="row")

    @property
    def best_single_model(self) -> Any:
        """The model that would be handed back if there were no stack."""
        proven = self.decision and self.decision.challenger_is_proven
        return self.challenger.model if self.challenger and proven else self.setup.leader.model

    @property
    def new_models(self) -> list[Term | Stack]:
        """Our models that the user gets. Any others that were made are to be removed."""
        ours = [term for term in self.terms if term.kind != LEADER]
        return [one for one in (self.stack, self.challenger, *ours) if one]
