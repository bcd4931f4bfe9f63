"""Measures each method's best setting again, on the confirmation rows with fresh seeds. This chooses nothing."""

from dataclasses import dataclass, replace

import numpy as np

from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline, now
from tcr_automl.search.study import FIT_ERRORS, Trial, best_of, failure
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.weightings.tcr import PLACEBO, TCR

SEEDS = 3  # So many show the seed noise without starving the search.
FRESH = 1000  # This is added to the seed, to leave those of the search behind.


@dataclass(frozen=True)
class Measured:
    predictions: tuple[np.ndarray, ...] = ()  # There is one array for each seed.
    status: str = "ok"
    reason: str = ""
    seconds: float = 0.0

    def followed_by(self, later: Measured) -> Measured:
        first = self if self.predictions or self.status != "ok" else later
        return replace(first, predictions=self.predictions + later.predictions, seconds=self.seconds + later.seconds)


def chosen(trials: list[Trial], method: str) -> Candidate | None:
    """A method's best setting. The placebo's is TCR's."""
    if method == PLACEBO.name:
        like = chosen(trials, TCR.name) or Candidate(trials[0].candidate.recipe, TCR.name, TCR.grid[0])
        return replace(like, method=method)
    best = best_of([trial for trial in trials if trial.candidate.method == method and not trial.refining])
    return best.candidate if best else None


def remeasure(
    trainer: Trainer, searches: list[tuple[Split, list[Trial]]], *, extras_until: Deadline, deadline: Deadline
) -> dict[str, Measured]:
    """One seed for each method and two for the control, then more while `extras_until` allows."""
    methods = dict.fromkeys([CONTROL, *(trial.candidate.method for trial in searches[0][1]), PLACEBO.name])
    measured = {method: Measured() for method in methods}

    def measure(method: str, seed: int) -> Measured:
        start, parts = now(), []
        for split, trials in searches:
            if (candidate := chosen(trials, method)) is None:
                failed = next(trial for trial in trials if trial.candidate.method == method)
                return Measured((), failed.status, failed.reason)
            try:
                parts.append(trainer.whole_fit(candidate, split, trainer.seed + FRESH + seed, deadline).predictions)
            except FIT_ERRORS as error:
                return Measured((), *failure(error))
        return Measured((np.concatenate(parts),), seconds=now() - start)

    for turn in range(SEEDS):
        if turn and not extras_until.left:
            break
        jobs = [(method, turn) for method in methods if len(measured[method].predictions) == turn]
        jobs += [] if turn else [(CONTROL, 1)]
        for (method, _), later in zip(jobs, trainer.pool.map(lambda job: measure(*job), jobs), strict=True):
            measured[method] = measured[method].followed_by(later)
    return measured
