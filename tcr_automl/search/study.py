"""Runs an Optuna study's trials in the trainer's lanes."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import optuna
from optuna.trial import TrialState
from xgboost.core import XGBoostError

from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.errors import NotApplicable, OutOfTime
from tcr_automl.search.trainer import Candidate, Trainer

PRUNE_ABOVE = 1.04
OUT_OF_TIME = "out of time"


@dataclass
class Trial:
    candidate: Candidate
    refining: bool
    status: str = "ok"
    reason: str = ""
    fold_scores: list[float] = field(default_factory=list)
    predictions: list[np.ndarray] = field(default_factory=list)  # per split
    rounds: float = 0.0  # the mean best round count
    converged: bool = True
    round_seconds: float = 0.0  # per training row
    train_rows: int = 0
    seconds: float = 0.0
    ended: float = 0.0
    params: dict = field(default_factory=dict)  # Optuna's

    @property
    def score(self) -> float:
        return float(np.mean(self.fold_scores)) if self.status == "ok" else np.inf


def best_of(trials: list[Trial]) -> Trial | None:
    return min((trial for trial in trials if trial.status == "ok"), key=lambda trial: trial.score, default=None)


def failure(error: Exception) -> tuple[str, str]:
    """The status and the reason for a fit that gave nothing."""
    if isinstance(error, OutOfTime):
        return OUT_OF_TIME, "the budget ended before a full fit"
    return "not applicable" if isinstance(error, NotApplicable) else "failed", str(error).splitlines()[0]


FIT_ERRORS = (OutOfTime, NotApplicable, XGBoostError, FloatingPointError)


def evaluate(
    trainer: Trainer, trial: Trial, splits: list[Split], deadline: Deadline, seconds: float, rival: Trial | None = None
) -> Trial:
    """Every trial has the same splits and seeds. A refining one stops early, and is pruned when far behind `rival`."""
    start = time.monotonic()
    try:
        for fold, split in enumerate(splits):
            if trial.refining:
                trainer.weigh(trial.candidate, split.train, deadline)
                own = deadline.within(seconds / len(splits))
                fit = trainer.fit(trial.candidate, split, trainer.seed + fold, own, stop_early=True)
            else:
                fit = trainer.whole_fit(trial.candidate, split, trainer.seed + fold, deadline)
            if not np.isfinite(score := trainer.score(split.test, fit.predictions)):
                raise FloatingPointError("its predictions are not finite")
            trial.fold_scores.append(score)
            trial.predictions.append(fit.predictions)
            trial.rounds += fit.rounds / len(splits)
            trial.converged &= fit.complete
            trial.round_seconds += fit.seconds_per_round / len(split.train) / len(splits)
            trial.train_rows = len(split.train)
            behind = rival and sum(trial.fold_scores) > PRUNE_ABOVE * sum(rival.fold_scores[: fold + 1])
            if behind and fold + 1 < len(splits):
                trial.status = "pruned"
                break
    except FIT_ERRORS as error:
        trial.status, trial.reason = failure(error)
    trial.ended = time.monotonic()
    trial.seconds = trial.ended - start
    return trial


@contextmanager
def new_study(seed: int) -> Iterator[optuna.Study]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=3))
    finally:
        optuna.logging.set_verbosity(verbosity)


def run_study(
    study: optuna.Study,
    start: Callable[[optuna.Trial, list[Trial]], Future[Trial]],
    go_on: Callable[[int, list[Trial]], bool],
    window: int,
    on_trial: Callable[[], None],
) -> list[Trial]:
    """Keeps `window` trials under way while `go_on(started, finished)`.

    Results are told in the order of asking, so what the sampler proposes does not depend on which thread was quicker.
    """
    finished: list[Trial] = []
    running: deque[tuple[optuna.Trial, Future[Trial]]] = deque()
    while True:
        while len(running) < window and go_on(len(finished) + len(running), finished):
            asked = study.ask()
            running.append((asked, start(asked, finished)))
        if not running:
            return finished
        asked, future = running.popleft()
        trial = future.result()
        trial.params = asked.params
        if trial.status == "ok":
            study.tell(asked, trial.score)
        else:
            study.tell(asked, state=TrialState.PRUNED if trial.status == "pruned" else TrialState.FAIL)
        finished.append(trial)
        on_trial()
