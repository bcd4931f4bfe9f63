"""Everything before the finalist: shares the search's time among arenas, weightings and refinement."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime, TcrError
from tcr_automl.search import refinement
from tcr_automl.search.budget import FINAL_SHARE, Costs
from tcr_automl.search.options import Options
from tcr_automl.search.plan import Plan
from tcr_automl.search.remeasure import Measured, remeasure
from tcr_automl.search.study import OUT_OF_TIME, Trial, best_of
from tcr_automl.search.weighting_search import compare_weightings, schedule
from tcr_automl.search.workbench import Candidate

Progress = Callable[[str], None]
WANTED_SLOWDOWN = 4
SAFETY = 0.92
SLOWER_RATE_GAIN = 1.01  # at the least, so a refined trial this far behind still wins


@dataclass
class Exploration:
    costs: Costs
    plan: Plan
    control: Recipe
    options: Options
    progress: Progress

    def __post_init__(self) -> None:
        self.bench = self.costs.bench
        self.trials: list[list[Trial]] = []  # per arena

    def compare(self, deadline: Deadline) -> dict[str, Measured]:
        options, arenas = self.options, self.plan.arenas
        candidates = schedule(self.control, options.grids)
        if options.n_trials and not options.full_grids:
            candidates = candidates[: max(1 + len(options.grids), options.n_trials // (3 if options.refine else 1))]
        last = deadline.shifted(-self.costs.final_seconds(candidates[0], self.costs.source_seconds) / SAFETY)
        share = 0.8 if options.full_grids else 0.07 if options.refine else 0.55
        searching, stage = last.share(share), last.share(share + (0.06 if options.refine else 0.2))
        if options.full_grids:
            stage = last
        tick = partial(self.progress, "Comparing weightings")
        for number, arena in enumerate(arenas):
            until = searching.share(1 / (len(arenas) - number))
            self.trials.append(
                compare_weightings(self.bench, arena.splits, candidates, extras_until=until, deadline=last, on_trial=tick)
            )
        self.progress("Measuring weightings again")
        searches = [(arena, trials) for arena, trials in zip(arenas, self.trials, strict=True) if arena.confirm]
        return remeasure(self.bench, searches, extras_until=stage, deadline=last)

    def _reserve(self, window: float, trial: Trial) -> float:
        n = self.bench.problem.n
        rounds = min(refinement.rounds_needed(trial, n) * WANTED_SLOWDOWN, self.options.max_trees)
        wanted = self.costs.final_seconds(trial.candidate, rounds * trial.round_seconds * n) / SAFETY
        return min(wanted, FINAL_SHARE * window)

    def refine(self, deadline: Deadline) -> None:
        options, arenas = self.options, self.plan.arenas
        floor = self.costs.final_seconds(Candidate(self.control), self.costs.source_seconds) / SAFETY
        window, nested = deadline.left, len(arenas) > 1
        searching = deadline.shifted(-max(floor, 0.25 * window)) if deadline.limited else deadline
        spare = window - searching.left

        def reserve(trial: Trial) -> float:
            return 0.0 if nested or not deadline.limited else max(self._reserve(window, trial) - spare, 0)

        for number, (arena, trials) in enumerate(zip(arenas, self.trials, strict=True)):
            y = self.bench.problem.rows.y[arena.splits[0].train]
            weightings = refinement.promising(self.control, trials)
            used = 0 if options.full_grids else len(trials)
            trials += refinement.refine(
                self.bench,
                arena.splits,
                refinement.Space(self.control, y, self.costs.backend.fixed, weightings, options.max_trees),
                deadline=searching.share(1 / (len(arenas) - number)),
                reserve=reserve,
                most_trials=options.n_trials and max(options.n_trials - used, 1),
                on_trial=partial(self.progress, "Refining"),
            )

    def _finalist(self, trials: list[Trial], rows: int, deadline: Deadline) -> Candidate:
        if (best := best_of(trials)) is None:
            if trials[0].status == OUT_OF_TIME:
                raise OutOfTime
            raise TcrError(f"The source cannot be refitted in XGBoost: {trials[0].reason}. Check its distribution.")
        refined = best_of([trial for trial in trials if trial.refining])
        if refined is None or refined.score > best.score * SLOWER_RATE_GAIN:
            return best.candidate
        seconds = deadline.left * SAFETY
        native = self.costs.affordable_native(refined.candidate, seconds) if deadline.limited else math.inf
        most = min(native / (refined.round_seconds * self.bench.problem.n), self.options.max_trees)
        return best.candidate if most < refined.rounds / 3 and not best.refining else refinement.slowed(refined, rows, most)

    def finalists(self, deadline: Deadline) -> list[Candidate]:
        """One per arena, with as many rounds as the time left can register and confirm."""
        sizes = [self.bench.problem.n, *(len(arena.confirm.train) for arena in self.plan.arenas[1:] if arena.confirm)]
        return [self._finalist(trials, rows, deadline) for trials, rows in zip(self.trials, sizes, strict=True)]
