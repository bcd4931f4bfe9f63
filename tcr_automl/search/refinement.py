"""Searches tree size, sampling, penalties and bins, together with the weighting.

Trials run at a quick learning rate and stop early. A member that is chosen then spends what time is left on a slower
rate and more rounds, which is where most of the gain lies.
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
from tcr_automl.search.budget import FASTEST_RATE, LEAST_ROUNDS
from tcr_automl.search.space import SEARCH_RATE, Point, Space
from tcr_automl.search.study import Trial, best_of, evaluate, new_study, run_study, tell
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.verdict.paired_test import Sample

SLOWEST_RATE = 0.016  # A slower rate gains nothing that can be measured.
RATE_COST = 0.015  # The error grows by about this share with each e-fold of the final rate.
SLOWER_RATE_GAIN = 0.03  # A refined trial will gain this much on an unrefined one, once its rate is slowed.
DOUBT = 0.7  # A trial must beat the best so far by this many standard errors.
FOREIGN_DOUBT = 1.6  # It takes more where another engine trains the member, since small gains do not carry over.
PATIENCE = 25  # The search ends after this many trials without a new best.
WINDOW = 3  # This many trials are under way when `n_trials` must give one result on any machine.
LONGEST_TRIAL = 0.4  # One trial may take this share of the refinement's time.
ROUNDS_MARGIN = 1.15  # Too many rounds cost less than too few.
ROUNDS_GROWTH = 0.35  # The best round count grows with the rows to this power.
UNFINISHED_ROUNDS = 1.6  # A trial that was cut short would have gone on for about this multiple of its rounds.
# When rounds are short, stopping a little early costs less than a quicker rate does, so the rate rises slowly.
SHORTFALL_FACTOR, SHORTFALL_POWER = 0.55, 0.6


def promising(control: Recipe, trials: list[Trial]) -> list[Candidate]:
    """No weighting, then the best setting of each method that beat the control, best first."""
    methods = dict.fromkeys(trial.candidate.method for trial in trials)
    bests = [best_of([trial for trial in trials if trial.candidate.method == method]) for method in methods]
    ranked = sorted((best for best in bests if best), key=lambda best: best.score)
    ahead = ranked[: next((place for place, best in enumerate(ranked) if best.candidate.method == CONTROL), 0)]
    return [Candidate(control), *(best.candidate for best in ahead)]


def slowed(trial: Trial, rows: int, most_rounds: float) -> Candidate:
    """The trial's candidate for this many rows, at the slowest rate that this many rounds can carry."""
    needed = trial.rounds * ROUNDS_MARGIN * (rows / trial.train_rows) ** ROUNDS_GROWTH
    needed *= 1 if trial.converged else UNFINISHED_ROUNDS
    shortfall = needed / max(most_rounds, 1)
    pace = min(shortfall, SHORTFALL_FACTOR * shortfall**SHORTFALL_POWER)
    rate = float(np.clip(SEARCH_RATE * pace, SLOWEST_RATE, FASTEST_RATE))
    rounds = int(min(max(most_rounds, 1), max(math.ceil(needed * SEARCH_RATE / rate), LEAST_ROUNDS)))
    return replace(trial.candidate, recipe=replace(trial.candidate.recipe.with_params(eta=rate), rounds=rounds))


@dataclass(frozen=True)
class Refinement:
    """The best of many noisy scores is mostly luck, so the best trial yields only to a clearly better one."""

    trainer: Trainer
    splits: tuple[Split, ...]
    sample: Sample  # It holds the splits' test rows.
    space: Space
    final_rate: Callable[[Trial], float]  # It gives the rate at which the budget would train a trial's model.
    earlier: tuple[Trial, ...] = ()  # The search goes on from these.

    def beats(self, trial: Trial, best: Trial) -> bool:
        handicap = SLOWER_RATE_GAIN
        if trial.refining:
            handicap = RATE_COST * math.log(self.final_rate(trial) / self.final_rate(best))
        gain = self.sample.gain(trial.predictions, best.predictions)
        return gain.log_ratio - handicap > (DOUBT if self.space.engine.matches_native else FOREIGN_DOUBT) * gain.error

    def _is_new_best(self, trial: Trial, best: Trial | None) -> bool:
        return trial.status == "ok" and (best is None or self.beats(trial, best))

    def _was_held_back(self, trial: Trial) -> bool:
        """Whether an earlier trial was short of time or of rows, as its new rivals will not be."""
        return trial.cut_short or trial.train_rows < len(self.splits[0].train)

    def _recalled(self, study: optuna.Study) -> tuple[list[Point], Trial | None]:
        """Tells the study of the earlier trials, and returns the points that need no new trial, with the best trial."""
        points, best = [], None
        for trial in self.earlier:
            study.enqueue_trial(point := self.space.renumbered(trial.params, trial.candidate))
            self.space.suggest(asked := study.ask())
            tell(study, asked, trial)
            points.append(point)
            best = replace(trial, params=point) if self._is_new_best(trial, best) else best
        return points, best

    def run(
        self,
        deadline: Deadline,
        reserve: Callable[[Trial], float],
        most_trials: int | None,
        on_trial: Callable[[], None],
    ) -> tuple[list[Trial], Trial | None]:
        """The new trials, and the best of all. It runs until `reserve(best)` seconds are left, or nothing helps."""
        moves, trial_seconds = self.space.moves(), deadline.left * LONGEST_TRIAL
        best: Trial | None = None
        seen = found_at = 0

        def end() -> Deadline:
            return deadline.shifted(-reserve(best)) if best else deadline

        def start(asked: optuna.Trial, _: list[Trial]) -> Future[Trial]:
            candidate = self.space.suggest(asked)
            return self.trainer.pool.submit(evaluate, self.trainer, candidate, self.splits, end(), trial_seconds, best)

        def go_on(started: int, trials: list[Trial]) -> bool:
            nonlocal best, seen, found_at
            for trial in trials[seen:]:
                seen += 1
                if self._is_new_best(trial, best):
                    best, found_at = trial, seen
            in_time = end().left > (best.seconds if best else 0) and seen - found_at < PATIENCE
            if not (in_time if most_trials is None else started < most_trials):
                return False
            if started < len(starts):
                study.enqueue_trial(starts[started])
                return True
            while moves and best:
                if (point := moves.pop(0)(best.params)) not in (best.params, *tried):
                    study.enqueue_trial(point)
                    break
            return True

        with new_study(self.trainer.seed + len(self.earlier)) as study:
            tried, best = self._recalled(study)
            starts = self.space.starts()[len(tried) :]
            if best and self._was_held_back(best):
                starts.insert(0, best.params)
            trials = run_study(study, start, go_on, self.trainer.lanes + 1 if most_trials is None else WINDOW, on_trial)
        return trials, best
