"""Everything before the finalist: shares the search's time among arenas, weightings and refinement."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime, TcrError
from tcr_automl.problem.options import Options
from tcr_automl.search import refinement
from tcr_automl.search.budget import FINAL_SHARE, Costs
from tcr_automl.search.remeasure import Measured, remeasure
from tcr_automl.search.space import Space
from tcr_automl.search.study import OUT_OF_TIME, Trial, best_of
from tcr_automl.search.trainer import Candidate
from tcr_automl.search.weighting_comparison import compare_weightings, schedule
from tcr_automl.verdict.confirmation import Plan

Progress = Callable[[str], None]
SAFETY = 0.92


@dataclass
class Exploration:
    costs: Costs
    plan: Plan
    control: Recipe
    options: Options
    progress: Progress

    def __post_init__(self) -> None:
        self.trainer = self.costs.trainer
        self.trials: list[list[Trial]] = []  # per arena
        self._searches: list[refinement.Refinement] = []  # per arena, or none without refinement
        self._source_final = self.costs.final_seconds(Candidate(self.control), self.costs.source_seconds) / SAFETY

    def compare(self, deadline: Deadline, factor: float | None) -> dict[str, Measured]:
        """`factor` is TCR's second try, after the conservative one."""
        options, arenas, grids = self.options, self.plan.arenas, self.options.grids
        if factor is not None and "tcr" in grids and not options.full_grids:
            first, *rest = grids["tcr"]
            grids["tcr"] = [first, *sorted(rest, key=lambda setting: setting != first | {"factor": factor})]
        candidates = schedule(self.control, grids)
        if options.n_trials and not options.full_grids:
            candidates = candidates[: max(1 + len(options.grids), options.n_trials // (3 if options.refine else 1))]
        last = deadline.shifted(-self._source_final)
        share = 0.8 if options.full_grids else 0.07 if options.refine else 0.55
        searching, stage = last.share(share), last.share(share + (0.06 if options.refine else 0.2))
        if options.full_grids:
            stage = last
        tick = partial(self.progress, "Comparing weightings")
        for number, arena in enumerate(arenas):
            until = searching.share(1 / (len(arenas) - number))
            self.trials.append(
                compare_weightings(
                    self.trainer, arena.splits, candidates, extras_until=until, deadline=last, on_trial=tick
                )
            )
        self.progress("Measuring weightings again")
        searches = [(arena, trials) for arena, trials in zip(arenas, self.trials, strict=True) if arena.confirm]
        return remeasure(self.trainer, searches, extras_until=stage, deadline=last)

    def _slowed(self, trial: Trial, seconds: float, rows: int | None = None) -> Candidate:
        """The trial's finalist, with as many rounds as these seconds can register and confirm."""
        n = self.trainer.problem.n
        native = self.costs.affordable_native(trial.candidate, seconds * SAFETY) if seconds < math.inf else math.inf
        return refinement.slowed(trial, rows or n, min(native / (trial.round_seconds * n), self.options.max_trees))

    def refine(self, deadline: Deadline) -> None:
        options, arenas, n, backend = self.options, self.plan.arenas, self.trainer.problem.n, self.costs.backend
        most = FINAL_SHARE * deadline.left
        least = max(self._source_final, 0.25 * deadline.left) if deadline.limited else 0
        searching = deadline.shifted(-least)

        def reserve(trial: Trial) -> float:
            """Beyond `least`."""
            finalist = self._slowed(trial, most)
            wanted = self.costs.final_seconds(finalist, finalist.recipe.rounds * trial.round_seconds * n) / SAFETY
            return 0.0 if len(arenas) > 1 else max(min(wanted, most) - least, 0)

        for number, (arena, trials) in enumerate(zip(arenas, self.trials, strict=True)):
            y = self.trainer.problem.rows.y[arena.splits[0].train]
            weightings = refinement.promising(self.control, trials)
            space = Space(self.control, y, backend.fixed, weightings, options.max_trees, backend.is_xgboost)
            search = refinement.Refinement(
                self.trainer, arena.splits, space, lambda trial: self._slowed(trial, most).recipe.params["eta"]
            )
            most_trials = options.n_trials and max(options.n_trials - (0 if options.full_grids else len(trials)), 1)
            share = searching.share(1 / (len(arenas) - number))
            trials += search.run(share, reserve, most_trials, partial(self.progress, "Refining"))
            self._searches.append(search)

    def _finalist(self, number: int, deadline: Deadline) -> Candidate:
        trials, confirm = self.trials[number], self.plan.arenas[number].confirm
        plain = best_of([trial for trial in trials if not trial.refining])
        if self._searches and (refined := self._searches[number].winner(plain)):
            finalist = self._slowed(refined, deadline.left, len(confirm.train) if number and confirm else None)
            if plain is None or finalist.recipe.rounds >= refined.rounds / 3:
                return finalist
        if plain:
            return plain.candidate
        if trials[0].status == OUT_OF_TIME:
            raise OutOfTime
        raise TcrError(f"The source cannot be refitted in XGBoost: {trials[0].reason}. Check its distribution.")

    def finalists(self, deadline: Deadline) -> list[Candidate]:
        """One per arena."""
        return [self._finalist(number, deadline) for number in range(len(self.trials))]
