"""Fits candidates natively, in parallel lanes, building each matrix and each set of weights once."""

import math
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tcr_automl.boosting.fit import Fit, bins_of, boost, to_dmatrix
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import Split, some
from tcr_automl.clock import Deadline, now
from tcr_automl.errors import OutOfTime
from tcr_automl.networks.network import Network, ridge
from tcr_automl.networks.ramps import Ramps
from tcr_automl.parallel import core_count, serial_blas
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Problem
from tcr_automl.search.sensitivities import Robustness
from tcr_automl.weightings.method import Memo, Setting, Training, Weighted
from tcr_automl.weightings.registry import METHODS
from tcr_automl.weightings.residual import RESIDUALS
from tcr_automl.weightings.tcr import PLACEBO

CONTROL = "control"
MOST_LANES = 8  # With more trials under way, the sampler would learn too little from each.
CACHED_ROWS = 300_000  # Larger matrices serve one fit, and are not worth their memory afterwards.
RIDGE_ROWS = 20_000  # More rows hardly move a linear fit.
ROBUSTNESS_SHARE = 0.15  # Exact values are worth this much of the budget, and proxies serve beyond it.


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    method: str = CONTROL
    setting: Setting = field(default_factory=dict)
    linear: Ramps | None = None  # The trees are fitted to the residuals of a ridge regression on these.

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value:g}" for name, value in self.setting.items())


class Trainer:
    """XGBoost gains little from threads on tables of usual size, so cores run separate fits instead."""

    def __init__(self, problem: Problem, seed: int, cores: int, robustness: Robustness) -> None:
        self.problem, self.seed, self.cores, self.robustness = problem, seed, cores, robustness
        self.lanes = min(cores, MOST_LANES)
        self.threads = cores // self.lanes
        self.pool = ThreadPoolExecutor(self.lanes, thread_name_prefix="tcr")
        self.matrix = problem.encoding.encode(problem.rows.features)
        self._weighing_pace: dict[str, float] = defaultdict(float)
        self._folds = Memo()
        self._idle: dict[tuple[Split, int | None], list[Any]] = defaultdict(list)

    def _fold(self, rows: np.ndarray) -> tuple[Any, ...]:
        """The table, matrix and memo of a set of rows. It holds on to `rows`, so that their id stays theirs."""
        return self._folds(id(rows), lambda: (self.problem.rows[rows], self.matrix[rows], Memo(), rows))[:3]

    def known_residuals(self, rows: np.ndarray) -> np.ndarray | None:
        """The out-of-fold residuals of these rows, if a weighting has computed them."""
        residuals: np.ndarray | None = self._fold(rows)[2].values.get(RESIDUALS)
        return residuals

    def weighing_seconds(self, candidate: Candidate) -> float:
        """The time to weigh all training rows, at the slowest pace that its method has shown."""
        return self._weighing_pace[candidate.method] * self.problem.n

    def weigh(self, candidate: Candidate, rows: np.ndarray, deadline: Deadline) -> Weighted:
        if candidate.method == CONTROL:
            return Weighted(np.ones(len(rows)))
        deadline.check()
        table, matrix, memo = self._fold(rows)
        sensitivity = partial(self.robustness.within, rows, self.threads, deadline)
        types, units = self.problem.encoding.feature_types, self.problem.units[rows]
        training = Training(table, matrix, types, units, sensitivity, self.seed, self.threads, deadline, memo)
        method, start = (METHODS | {PLACEBO.name: PLACEBO})[candidate.method], now()
        weighted = method.weigh(training, **candidate.setting)
        self._weighing_pace[method.name] = max(self._weighing_pace[method.name], (now() - start) / len(rows))
        return weighted

    def weighted_rows(self, candidate: Candidate, rows: np.ndarray, deadline: Deadline) -> Rows:
        table = self._fold(rows)[0]
        return replace(table, weights=table.weights * self.weigh(candidate, rows, deadline).factors)

    def ridge(self, ramps: Ramps, rows: np.ndarray) -> Network:
        memo: Memo = self._fold(rows)[2]
        return memo(ramps, lambda: ridge(ramps, self.problem.rows[some(rows, RIDGE_ROWS, self.seed)]))

    def score(self, rows: np.ndarray, predictions: np.ndarray) -> float:
        return self.problem.loss.score(self.problem.rows.y[rows], predictions, self.problem.rows.weights[rows])

    def _matrices(self, split: Split, bins: int | None, added: Rows | None, threads: int) -> tuple[Any, Any]:
        matrix, encoding = self.matrix[split.train], self.problem.encoding
        if added:
            stack = sparse.vstack if sparse.issparse(matrix) else np.vstack
            matrix = stack([matrix, encoding.encode(added.features)])
        train = to_dmatrix(matrix, None, encoding.feature_types, threads, bins)
        return train, to_dmatrix(self.matrix[split.test], None, encoding.feature_types, threads)

    def fit(
        self,
        candidate: Candidate,
        split: Split,
        seed: int,
        deadline: Deadline,
        seconds: float = math.inf,
        *,
        stop_early: bool = False,
        threads: int | None = None,
    ) -> Fit:
        """Boosts for at most `seconds`, so it may return fewer rounds than asked for."""
        recipe, rows, threads = candidate.recipe, self.problem.rows, threads or self.threads
        weighted = self.weigh(candidate, split.train, deadline)
        deadline.check()
        # With `approx`, a matrix keeps the bins that the weights of its first fit gave it.
        bins_follow_weights = recipe.params.get("tree_method") == "approx"
        reusable = not weighted.added and not bins_follow_weights and len(split.train) <= CACHED_ROWS
        idle = self._idle[split, bins_of(recipe)] if reusable else []
        try:
            train, test = idle.pop()
        except IndexError:
            train, test = self._matrices(split, bins_of(recipe), weighted.added, threads)
        y, weights, offset = rows.y[split.train], weighted.factors * rows.weights[split.train], np.zeros(1)
        if candidate.linear:
            linear = self.ridge(candidate.linear, split.train)
            y, offset = y - linear.predict(rows.features[split.train]), linear.predict(rows.features[split.test])
        if weighted.added:
            y, weights = np.concatenate([y, weighted.added.y]), np.concatenate([weights, weighted.added.weights])
        train.set_info(label=y, weight=weights * recipe.weight_scale)
        stop_by = partial(self.score, split.test) if stop_early else None
        until = deadline.within(seconds)
        fit = boost(recipe, train, test, seed=seed, threads=threads, deadline=until, stop_by=stop_by, offset=offset)
        idle.append((train, test))
        return fit

    def whole_fit(self, candidate: Candidate, split: Split, seed: int, deadline: Deadline) -> Fit:
        fit = self.fit(candidate, split, seed, deadline)
        if not fit.complete:
            raise OutOfTime
        return fit


@contextmanager
def lanes(
    problem: Problem, options: Options, deadline: Deadline, robustness: Robustness | None = None
) -> Iterator[Trainer]:
    """A trainer whose lanes stop on leaving, also after an error or Ctrl-C, so that nothing runs on unseen."""
    cores = core_count(options.n_jobs)
    robustness = robustness or Robustness(problem.training, options.seed, cores, deadline.share(ROBUSTNESS_SHARE))
    trainer = Trainer(problem, options.seed, cores, robustness)
    with serial_blas():
        try:
            yield trainer
        finally:
            deadline.cancel()
            trainer.pool.shutdown(cancel_futures=True)
