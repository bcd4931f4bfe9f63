"""Measures each method's best setting again, on the confirmation rows with fresh seeds. This chooses nothing."""

import time
from dataclasses import dataclass, field, replace

import numpy as np

from tcr_automl.clock import Deadline
from tcr_automl.search.study import FIT_ERRORS, Trial, best_of, failure
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.verdict.confirmation import Arena
from tcr_automl.weightings.tcr import PLACEBO, TCR

SEEDS = 3
FRESH = 1000  # added to the seed, to leave those of the search behind


@dataclass
class Measured:
    predictions: list[np.ndarray] = field(default_factory=list)  # one per seed
    status: str = "ok"
    reason: str = ""
    seconds: float = 0.0


def chosen(trials: list[Trial], method: str) -> Candidate | None:
    """A method's best setting. The placebo's is TCR's."""
    if method == PLACEBO.name:
        like = chosen(trials, TCR.name) or Candidate(trials[0].candidate.recipe, TCR.name, TCR.grid[0])
        return replace(like, method=method)
    best = best_of([trial for trial in trials if trial.candidate.method == method and not trial.refining])
    return best.candidate if best else None


def remeasure(
    trainer: Trainer, searches: list[tuple[Arena, list[Trial]]], *, extras_until: Deadline, deadline: Deadline
) -> dict[str, Measured]:
    """One seed for each method and two for the control, then more while `extras_until` allows."""
    methods = dict.fromkeys([CONTROL, *(trial.candidate.method for trial in searches[0][1]), PLACEBO.name])
    measured = {method: Measured() for method in methods}

    def predict(method: str, seed: int) -> np.ndarray | tuple[str, str]:
        parts = []
        for arena, trials in searches:
            assert arena.compare
            if (candidate := chosen(trials, method)) is None:
                return next((one.status, one.reason) for one in trials if one.candidate.method == method)
            start = time.monotonic()
            try:
                parts.append(
                    trainer.whole_fit(candidate, arena.compare, trainer.seed + FRESH + seed, deadline).predictions
                )
            except FIT_ERRORS as error:
                return failure(error)
            measured[method].seconds += time.monotonic() - start
        return np.concatenate(parts)

    for turn in range(SEEDS):
        if turn and not extras_until.left:
            break
        jobs = [(method, turn) for method in methods if len(measured[method].predictions) == turn]
        jobs += [] if turn else [(CONTROL, 1)]
        for (method, seed), outcome in zip(jobs, trainer.pool.map(lambda job: predict(*job), jobs), strict=True):
            if isinstance(outcome, np.ndarray):
                measured[method].predictions.append(outcome)
            elif not seed:
                measured[method].status, measured[method].reason = outcome
    return measured
