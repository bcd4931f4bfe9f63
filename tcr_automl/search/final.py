"""Trains the challenger in the backend and, beside it, the fits that its verdict and attribution need."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tcr_automl.boosting.fit import Fit
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.problem.problem import Backend, Trained
from tcr_automl.search.remeasure import FRESH
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.verdict.confirmation import Plan
from tcr_automl.weightings.method import Weighted

GRACE = 1.0  # seconds past the deadline for scoring a model that is already built
MOST_OF = 0.6  # a confirming fit cut after this share of its rounds still speaks for the whole, if modestly
CHECKED_ROWS = 1000


@dataclass
class Final:
    """Predictions are for the confirmation rows, by models that never saw them."""

    trained: Trained
    weighted: Weighted
    has_weighting: bool
    judged: np.ndarray  # what the verdict rests on
    native: np.ndarray | None = None  # the finalist in native XGBoost
    unweighted: np.ndarray | None = None  # the same without its weighting
    control: np.ndarray | None = None  # by the engine that made `judged`, when the search's control will not do
    faithful: bool = True  # whether the registered model behaves like the one that was judged


@dataclass
class Finishing:
    backend: Backend
    trainer: Trainer
    plan: Plan
    finalists: list[Candidate]
    control: Candidate
    deadline: Deadline

    def __post_init__(self) -> None:
        self.seed = self.trainer.seed + FRESH
        self.threads = max(1, self.trainer.cores // min(self.trainer.lanes, 3))
        self.pairs = [
            (one, arena.confirm) for one, arena in zip(self.finalists, self.plan.arenas, strict=True) if arena.confirm
        ]

    def _train(self, candidate: Candidate, rows: np.ndarray, deadline: Deadline) -> tuple[Trained, Weighted]:
        weighted, factors = self.trainer.weigh(candidate, rows, deadline), np.zeros(self.trainer.problem.n)
        factors[rows] = weighted.factors
        weighted = replace(weighted, factors=factors)
        return self.backend.train(
            candidate.recipe, weighted, seed=self.seed, threads=self.threads, deadline=deadline
        ), weighted

    def _in_backend(self, candidate: Candidate, split: Split, deadline: Deadline) -> np.ndarray:
        trained, _ = self._train(candidate, split.train, deadline)
        try:
            return self.backend.predict(trained.model, split.test, self.deadline)
        finally:
            self.backend.discard(trained.model)

    def _native(self, change: Callable[[Candidate], Candidate]) -> list[Fit]:
        fit = partial(self.trainer.fit, seed=self.seed, deadline=self.deadline, threads=self.threads)
        return [fit(change(finalist), split) for finalist, split in self.pairs]

    def _predictions(self, fits: list[Fit] | None, share: float, least: float) -> np.ndarray | None:
        """After the share of its rounds that the registered model got, if the fits came near enough to that."""
        rounds = [math.ceil(share * finalist.recipe.rounds) for finalist, _ in self.pairs]
        if not fits or any(fit.rounds < least * wanted for fit, wanted in zip(fits, rounds, strict=True)):
            return None
        return np.concatenate([fit.after(wanted) for fit, wanted in zip(fits, rounds, strict=True)])

    def _behaves(self, trained: Trained, judged: np.ndarray) -> bool:
        """On rows that it was trained on, a model should do no worse than its stand-in did without them."""
        some = np.argsort(self.plan.rows)[:CHECKED_ROWS]
        rows = self.plan.rows[some]
        own = self.backend.predict(trained.model, rows, self.deadline.shifted(GRACE))
        return bool(self.trainer.score(rows, own) <= 1.05 * self.trainer.score(rows, judged[some]))

    def run(self, *, needs_control: bool) -> Final:
        """`needs_control` says that the verdict rests on the control, as the leader's predictions are unknown."""
        backend, finalist, held_out = self.backend, self.finalists[0], self.plan.basis == "holdout"
        weighted = any(one.method != CONTROL for one, _ in self.pairs)
        everything, split = self.pairs[0][1].train if held_out else np.arange(self.trainer.problem.n), self.pairs[0][1]
        judged = control = None
        if not backend.is_xgboost and not held_out:
            control = self._in_backend(self.control, split, self.deadline.share(0.4)) if needs_control else None
            judged = self._in_backend(finalist, split, self.deadline.share(0.5))

        registering = self.trainer.pool.submit(self._train, finalist, everything, self.deadline)
        changes: dict[str, Callable[[Candidate], Candidate]] = {}
        if weighted or (backend.is_xgboost and not held_out):
            changes["native"] = lambda one: one
        if self.plan.reduced and backend.is_xgboost:
            changes["control"] = lambda _: self.control
        if weighted:
            changes["unweighted"] = lambda one: Candidate(one.recipe)
        futures = {name: self.trainer.pool.submit(self._native, change) for name, change in changes.items()}
        trained, weights = registering.result()
        fits: dict[str, list[Fit]] = {}
        for name, future in futures.items():
            with suppress(OutOfTime):
                fits[name] = future.result()

        built = trained.recipe.rounds / finalist.recipe.rounds
        native = self._predictions(fits.get("native"), built, MOST_OF)
        unweighted = self._predictions(fits.get("unweighted"), built, 0.9)
        if "control" in fits and fits["control"][0].complete:
            control = fits["control"][0].predictions
        if held_out:
            judged = backend.predict(trained.model, self.plan.rows, self.deadline.shifted(GRACE))
        elif judged is None:
            judged = native
        if judged is None:
            raise OutOfTime
        faithful = held_out or self._behaves(trained, judged)
        return Final(trained, weights, weighted, judged, native, unweighted, control, faithful)
