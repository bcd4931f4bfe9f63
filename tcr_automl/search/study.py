"""Runs an Optuna study's trials in the trainer's lanes."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState
from xgboost.core import XGBoostError

from tcr_automl.boosting.fit import Fit
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline, now
from tcr_automl.errors import NotApplicable, OutOfTime
from tcr_automl.search.trainer import Candidate, Trainer

PRUNE_ABOVE = 1.04  # A trial that is this far behind after a fold seldom catches up.
RANDOM_TRIALS = 3  # The enqueued starts explore, so TPE needs few random trials of its own.
OUT_OF_TIME = "out of time"


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    refining: bool  # It stopped early, at the search's quick rate.
    status: str = "ok"
    reason: str = ""
    fold_scores: tuple[float, ...] = ()
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0))  # They run through the splits in turn.
    rounds: float = 0.0  # This is the mean of the best round counts.
    converged: bool = True
    cut_short: bool = False  # The clock ended one of its fits, and not the limit of rounds.
    round_seconds: float = 0.0  # A round takes this long for each training row.
    train_rows: int = 0
    seconds: float = 0.0
    ended: float = 0.0
    params: dict[str, Any] = field(default_factory=dict)  # They are Optuna's.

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


FIT_ERRORS = (OutOfTime, NotApplicable, XGBoostError)


def evaluate(
    trainer: Trainer,
    candidate: Candidate,
    splits: tuple[Split, ...],
    deadline: Deadline,
    refining_seconds: float | None = None,
    rival: Trial | None = None,
) -> Trial:
    """Every trial has the same splits and seeds. A refining one stops early, and is pruned when far behind `rival`."""
    start, fits, scores = now(), list[Fit](), list[float]()

    def ended(status: str, reason: str = "") -> Trial:
        return Trial(candidate, refining_seconds is not None, status, reason, seconds=now() - start, ended=now())

    for fold, split in enumerate(splits):
        if fold and rival and sum(scores) > PRUNE_ABOVE * sum(rival.fold_scores[:fold]):
            return ended("pruned")
        try:
            if refining_seconds is None:
                fits.append(trainer.whole_fit(candidate, split, trainer.seed + fold, deadline))
            else:
                seconds = refining_seconds / len(splits)
                fits.append(trainer.fit(candidate, split, trainer.seed + fold, deadline, seconds, stop_early=True))
        except FIT_ERRORS as error:
            return ended(*failure(error))
        scores.append(trainer.score(split.test, fits[-1].predictions))
        if not np.isfinite(scores[-1]):
            return ended("failed", "its predictions are not finite")
    return replace(
        ended("ok"),
        fold_scores=tuple(scores),
        predictions=np.concatenate([fit.predictions for fit in fits]),
        rounds=float(np.mean([fit.rounds for fit in fits])),
        converged=all(fit.complete for fit in fits),
        cut_short=any(not fit.complete and fit.booster.num_boosted_rounds() < candidate.recipe.rounds for fit in fits),
        round_seconds=float(np.mean([fit.seconds_per_round for fit in fits])) / len(splits[0].train),
        train_rows=len(splits[0].train),
    )


@contextmanager
def new_study(seed: int) -> Iterator[optuna.Study]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS))
    finally:
        optuna.logging.set_verbosity(verbosity)


def tell(study: optuna.Study, asked: optuna.Trial, trial: Trial) -> None:
    if trial.status == "ok":
        study.tell(asked, trial.score)
    else:
        study.tell(asked, state=TrialState.PRUNED if trial.status == "pruned" else TrialState.FAIL)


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
        trial = replace(future.result(), params=asked.params)
        tell(study, asked, trial)
        finished.append(trial)
        on_trial()
