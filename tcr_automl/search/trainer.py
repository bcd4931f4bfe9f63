"""Fits candidates on splits, in parallel lanes, building each matrix and each set of weights once."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tcr_automl.boosting.fit import Fit, bins_of, boost, to_dmatrix
from tcr_automl.boosting.losses import Metric
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.problem.problem import Problem
from tcr_automl.search.sensitivities import Robustness
from tcr_automl.verdict.confirmation import units
from tcr_automl.weightings.method import Memo, Setting, Training, Weighted
from tcr_automl.weightings.registry import METHODS
from tcr_automl.weightings.tcr import PLACEBO

CONTROL = "control"
MOST_LANES = 8
CACHED_ROWS = 300_000  # larger matrices serve one fit, and are not worth their memory afterwards


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    method: str = CONTROL
    setting: Setting = field(default_factory=dict)

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value:g}" for name, value in self.setting.items())


class Trainer:
    """XGBoost gains little from threads on tables of usual size, so cores run separate fits instead."""

    robustness: Robustness

    def __init__(self, problem: Problem, metric: Metric, seed: int, cores: int, deadline: Deadline) -> None:
        self.problem, self.metric, self.seed, self.cores = problem, metric, seed, cores
        self.deadline = deadline
        self.lanes = min(cores, MOST_LANES)
        self.threads = cores // self.lanes
        self.pool = ThreadPoolExecutor(self.lanes, thread_name_prefix="tcr")
        self.matrix = problem.encoding.encode(problem.rows.features)
        self.weighing_seconds: dict[str, float] = defaultdict(float)  # per row, the slowest seen for each method
        self._folds = Memo()
        self._idle: dict[tuple[Split, int | None], list[Any]] = defaultdict(list)

    def __enter__(self) -> "Trainer":
        return self

    def __exit__(self, *_: object) -> None:
        """Stops the lanes, also after an error or Ctrl-C, so that nothing runs on behind the caller's back."""
        self.deadline.cancel()
        self.pool.shutdown(cancel_futures=True)

    def fold(self, rows: np.ndarray) -> tuple[Any, ...]:
        """The table, matrix and memo of a set of rows. It holds on to `rows`, so that their id stays theirs."""
        return self._folds(id(rows), lambda: (self.problem.rows[rows], self.matrix[rows], Memo(), rows))[:3]

    def weigh(self, candidate: Candidate, rows: np.ndarray, deadline: Deadline) -> Weighted:
        if candidate.method == CONTROL:
            return Weighted(np.ones(len(rows)))
        deadline.check()
        table, matrix, memo = self.fold(rows)
        sensitivity = partial(self.robustness.within, rows, self.threads, deadline)
        types, whole = self.problem.encoding.feature_types, units(self.problem, rows)
        training = Training(table, matrix, types, whole, sensitivity, self.seed, self.threads, deadline, memo)
        method, start = (METHODS | {PLACEBO.name: PLACEBO})[candidate.method], time.monotonic()
        weighted = method.weigh(training, **candidate.setting)
        pace = (time.monotonic() - start) / len(rows)
        self.weighing_seconds[method.name] = max(self.weighing_seconds[method.name], pace)
        return weighted

    def score(self, rows: np.ndarray, predictions: np.ndarray) -> float:
        return self.metric.score(self.problem.rows.y[rows], predictions, self.problem.rows.weights[rows])

    def _matrices(self, split: Split, bins: int | None, weighted: Weighted, threads: int) -> tuple[Any, Any]:
        matrix, y, types = (
            self.matrix[split.train],
            self.problem.rows.y[split.train],
            self.problem.encoding.feature_types,
        )
        if weighted.added:
            stack = sparse.vstack if sparse.issparse(matrix) else np.vstack
            matrix = stack([matrix, self.problem.encoding.encode(weighted.added.features)])
            y = np.concatenate([y, weighted.added.y])
        return to_dmatrix(matrix, y, types, threads, bins), to_dmatrix(self.matrix[split.test], None, types, threads)

    def fit(
        self,
        candidate: Candidate,
        split: Split,
        seed: int,
        deadline: Deadline,
        *,
        stop_early: bool = False,
        threads: int | None = None,
    ) -> Fit:
        """May return fewer rounds than asked for; `whole_fit` is all or nothing."""
        recipe, threads = candidate.recipe, threads or self.threads
        weighted = self.weigh(candidate, split.train, deadline)
        deadline.check()
        reusable = not weighted.added and len(split.train) <= CACHED_ROWS
        idle = self._idle[split, bins_of(recipe)] if reusable else []
        try:
            train, test = idle.pop()
        except IndexError:
            train, test = self._matrices(split, bins_of(recipe), weighted, threads)
        weights = weighted.factors * self.problem.rows.weights[split.train]
        if weighted.added:
            weights = np.concatenate([weights, weighted.added.weights])
        train.set_weight(weights * recipe.weight_scale)
        y, user_weights = self.problem.rows.y[split.test], self.problem.rows.weights[split.test]
        stop_by = partial(self.metric.score, y, weights=user_weights) if stop_early else None
        fit = boost(recipe, train, test, seed=seed, threads=threads, deadline=deadline, stop_by=stop_by)
        idle.append((train, test))
        return fit

    def whole_fit(self, candidate: Candidate, split: Split, seed: int, deadline: Deadline) -> Fit:
        fit = self.fit(candidate, split, seed, deadline)
        if not fit.complete:
            raise OutOfTime
        return fit
