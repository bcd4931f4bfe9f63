"""Searches tree size, sampling, penalties and bins, together with the weighting.

Trials run at a quick learning rate and stop early. The finalist then spends what time is left on a slower rate and
more rounds, which is where most of the gain lies.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np
import optuna

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.search.space import SEARCH_RATE, Space
from tcr_automl.search.study import Trial, best_of, evaluate, new_study, run_study
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.verdict.paired_test import Sample

SLOWEST_RATE, FASTEST_RATE = 0.016, 0.3
RATE_COST = 0.015  # error grows by about this share with each e-fold of the final rate
SLOWER_RATE_GAIN = 0.03  # what a refined trial will gain on an unrefined one, once its rate is slowed
DOUBT = 0.7  # standard errors by which a trial must beat the best so far
FOREIGN_DOUBT = 1.6  # the same where another engine trains the finalist, since small gains do not carry over
PATIENCE = 25  # the search ends after this many trials without a new best
WINDOW = 3  # trials under way at once when `n_trials` must give one result on any machine


def promising(control: Recipe, trials: list[Trial]) -> list[Candidate]:
    """No weighting, then the best setting of each method that beat the control, best first."""
    methods = dict.fromkeys(trial.candidate.method for trial in trials)
    bests = [best_of([trial for trial in trials if trial.candidate.method == method]) for method in methods]
    ranked = sorted((best for best in bests if best), key=lambda best: best.score)
    ahead = ranked[: next((place for place, best in enumerate(ranked) if best.candidate.method == CONTROL), 0)]
    return [Candidate(control), *(best.candidate for best in ahead)]


def rounds_needed(trial: Trial, rows: int) -> float:
    """At the search's rate, on this many rows. More rows bear more rounds."""
    return float(trial.rounds * 1.15 * (rows / trial.train_rows) ** 0.35 * (1 if trial.converged else 1.6))


def slowed(trial: Trial, rows: int, most_rounds: float) -> Candidate:
    """The trial's candidate at the slowest rate that this many rounds can carry."""
    needed, most_rounds = rounds_needed(trial, rows), max(most_rounds, 1)
    shortfall = needed / most_rounds
    # When rounds are short, stopping a little early costs less than a quicker rate does.
    pace = min(shortfall, 0.55 * shortfall**0.6)
    rate = float(np.clip(SEARCH_RATE * pace, SLOWEST_RATE, FASTEST_RATE))
    rounds = int(min(most_rounds, math.ceil(needed * SEARCH_RATE / rate)))
    return replace(trial.candidate, recipe=replace(trial.candidate.recipe.with_params(eta=rate), rounds=rounds))


@dataclass
class Refinement:
    """The best of many noisy scores is mostly luck, so the best trial yields only to a clearly better one."""

    trainer: Trainer
    splits: list[Split]
    space: Space
    final_rate: Callable[[Trial], float]  # the rate that the budget would allow a trial's finalist
    best: Trial | None = None

    def __post_init__(self) -> None:
        rows = np.concatenate([split.test for split in self.splits])
        self._sample = Sample.of(self.trainer.problem, self.trainer.metric, rows)
        self._seen = self._since_best = 0

    def _consider(self, trials: list[Trial]) -> None:
        for trial in trials[self._seen :]:
            self._since_best += 1
            if trial.status == "ok" and (self.best is None or self._beats(trial, self.best)):
                self.best, self._since_best = trial, 0
        self._seen = len(trials)

    def _beats(self, trial: Trial, best: Trial) -> bool:
        handicap = SLOWER_RATE_GAIN
        if trial.refining:
            handicap = RATE_COST * math.log(self.final_rate(trial) / self.final_rate(best))
        gain = self._sample.gain(np.concatenate(trial.predictions), np.concatenate(best.predictions))
        return gain.log_ratio - handicap > (DOUBT if self.space.same_engine else FOREIGN_DOUBT) * gain.error

    def winner(self, plain: Trial | None) -> Trial | None:
        """The best refined trial, unless the best one at the source's hyperparameters clearly beats it."""
        return None if plain and self.best and self._beats(plain, self.best) else self.best

    def run(
        self,
        deadline: Deadline,
        reserve: Callable[[Trial], float],
        most_trials: int | None,
        on_trial: Callable[[], None],
    ) -> list[Trial]:
        """Runs until only `reserve(best trial)` seconds are left, or more trials stop helping."""
        starts, moves, trial_seconds = self.space.starts(), self.space.moves(), deadline.left / 6

        def end() -> Deadline:
            return deadline.shifted(-reserve(self.best)) if self.best else deadline

        def start(asked: optuna.Trial, _: list[Trial]) -> Future[Trial]:
            trial = Trial(self.space.suggest(asked), refining=True)
            return self.trainer.pool.submit(evaluate, self.trainer, trial, self.splits, end(), trial_seconds, self.best)

        def go_on(started: int, trials: list[Trial]) -> bool:
            self._consider(trials)
            in_time = end().left > (self.best.seconds if self.best else 0) and self._since_best < PATIENCE
            if not (in_time if most_trials is None else started < most_trials):
                return False
            if started < len(starts):
                study.enqueue_trial(starts[started])
                return True
            while moves and self.best:
                if (point := moves.pop(0)(self.best.params)) != self.best.params:
                    study.enqueue_trial(point)
                    break
            return True

        with new_study(self.trainer.seed) as study:
            return run_study(study, start, go_on, self.trainer.lanes + 1 if most_trials is None else WINDOW, on_trial)
