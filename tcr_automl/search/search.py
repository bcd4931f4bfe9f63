"""Shares the search's time among the weightings, the refinement and the other members."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tcr_automl.boosting.losses import estimates_mean
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline
from tcr_automl.errors import TcrError
from tcr_automl.problem.options import Options
from tcr_automl.search.members import CHALLENGER, Inputs, MemberSearch, Selection, TreeMember
from tcr_automl.search.plan import FINAL_SHARE, WEIGHTING_SHARE, Plan, SearchRows
from tcr_automl.search.refinement import Refinement, promising, slowed
from tcr_automl.search.remeasure import Measured, remeasure
from tcr_automl.search.space import Space
from tcr_automl.search.study import OUT_OF_TIME, Trial, best_of
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.search.weighting_comparison import compare_weightings, schedule
from tcr_automl.verdict.confirmation import sample_of
from tcr_automl.verdict.decision import keeps_total
from tcr_automl.weightings.smogn import SMOGN

Progress = Callable[[str], None]
FactorGuide = Callable[[Rows, str], float | None]  # It gives a TCR factor to try second, for some rows and a metric.
FULL_GRIDS_SHARE = 0.8  # Grids that the user spelled out come before all else.
FIRST_TURN_SHARE = 0.45  # Trying each method once may take this much, however slow the machine turns out to be.
TRYING_SHARE = 0.55  # This much of the weightings' time tries settings, and the rest measures the best ones again.
MEMBERS_SHARE = 0.25  # The other members gain more in this time than further trials would.
LEAST_FINAL_SHARE = 0.3  # This is kept back even for cheap members, in case the machine slows down.
TREES_IN_A_STACK = 2  # A stack's members together cost about this multiple of the challenger.


@dataclass(frozen=True)
class Found:
    trials: list[list[Trial]]  # There is a list for each search.
    measured: dict[str, Measured]
    selections: list[Selection]


@dataclass(frozen=True)
class Search:
    plan: Plan
    options: Options
    guide: FactorGuide
    progress: Progress
    earlier: Found | None = None  # The search goes on from this.

    def _earlier_trials(self, number: int, *, refining: bool) -> list[Trial]:
        """Those that ran out of time have told nothing, and may be tried again."""
        trials = self.earlier.trials[number] if self.earlier else []
        return [trial for trial in trials if trial.refining == refining and trial.status != OUT_OF_TIME]

    @property
    def _trainer(self) -> Trainer:
        return self.plan.costs.trainer

    def _turns(self, deadline: Deadline, number: int) -> Deadline:
        """The deadline of one search, when this and the later ones share the time equally."""
        return deadline.share(1 / (len(self.plan.searches) - number))

    def _weighting_candidates(self, rows: SearchRows, done: list[Trial]) -> list[Candidate]:
        options, grids, problem = self.options, self.options.grids, self._trainer.problem
        factor = self.guide(problem.rows[rows.validation[0].train], problem.loss.name)
        if factor is not None and "tcr" in grids and not options.full_grids:
            first, *rest = grids["tcr"]
            grids["tcr"] = [first, *sorted(rest, key=lambda setting: setting != first | {"factor": factor})]
        settled = {(trial.candidate.method, trial.candidate.label) for trial in done}
        candidates = [one for one in schedule(self.plan.control, grids) if (one.method, one.label) not in settled]
        if options.n_trials and not options.full_grids:
            return candidates[: max(1 + len(grids), options.n_trials // (3 if options.refine else 1))]
        return candidates

    def _compare(self, deadline: Deadline) -> tuple[list[list[Trial]], dict[str, Measured]]:
        """The trials of each search, with the control's first, and each method's best setting measured again."""
        costs, control, options = self.plan.costs, self.plan.control, self.options
        final = max(costs.jobs(Candidate(control), costs.control_round_seconds * control.rounds))
        last = deadline.shifted(-min(final + costs.setup.engine.stacking_seconds, FINAL_SHARE * deadline.left))
        extras = last.share(FULL_GRIDS_SHARE if options.full_grids else WEIGHTING_SHARE[options.refine])
        if options.refine and not options.full_grids:
            last = last.within(FIRST_TURN_SHARE * deadline.left)
        trying = extras.share(1 if options.full_grids else TRYING_SHARE)
        tick = partial(self.progress, "Comparing weightings")
        compare = partial(compare_weightings, self._trainer, deadline=last, on_trial=tick)
        trials = []
        for number, rows in enumerate(self.plan.searches):
            done = self._earlier_trials(number, refining=False)
            candidates = self._weighting_candidates(rows, done)
            new = compare(rows.for_weightings, candidates, extras_until=self._turns(trying, number))
            trials.append(sorted(done + new, key=lambda trial: trial.candidate.method != CONTROL))
        self.progress("Measuring weightings again")
        judged = [(rows.compare, own) for rows, own in zip(self.plan.searches, trials, strict=True) if rows.compare]
        return trials, remeasure(self._trainer, judged, extras_until=trying, deadline=last)

    def _keeping_total(self, rows: SearchRows, trials: list[Trial]) -> list[Trial]:
        """The finished trials, without those whose weights shift the predicted total more than the verdict allows.

        A holdout may have cleaner labels than the validation rows, so its total is left to the verdict.
        """
        done = [trial for trial in trials if trial.status == "ok"]
        if trials[0].status != "ok" or self._trainer.problem.holdout or not estimates_mean(self.plan.control.params):
            return done
        sample = sample_of(self._trainer.problem, rows.validation_rows)
        return [trial for trial in done if keeps_total(sample, trial.predictions, trials[0].predictions)]

    def _space(self, rows: SearchRows, plain: list[Trial]) -> Space:
        control, training = self.plan.control, self._trainer.problem.rows[rows.for_trials[0].train]
        engine, weightings = self.plan.costs.setup.engine, promising(control, plain)
        weight, columns = float(training.weights.mean()), training.features.width
        return Space(control, training.y, weight, columns, engine, weightings, self.options.max_trees)

    def _refine(
        self, number: int, tried: list[Trial], deadline: Deadline, final_seconds: float, spare_seconds: float
    ) -> tuple[list[Trial], Trial | None]:
        """The refining trials, and the best of all. The final fits may claim `spare_seconds` before the deadline."""
        costs, options, n = self.plan.costs, self.options, self._trainer.problem.n
        rows, earlier = self.plan.searches[number], self._earlier_trials(number, refining=True)
        plain = self._keeping_total(rows, tried)
        if not options.refine:
            return [], best_of(plain)
        lanes = self._trainer.lanes / (TREES_IN_A_STACK if options.stack else 1)

        def as_final(trial: Trial) -> Candidate:
            native = costs.affordable_native(trial.candidate, lanes * final_seconds, final_seconds)
            return slowed(trial, n, min(native / (trial.round_seconds * n), options.max_trees))

        def final_rate(trial: Trial) -> float:
            return float(as_final(trial).recipe.params["eta"])

        def reserve(trial: Trial) -> float:
            jobs = costs.jobs(trial.candidate, as_final(trial).recipe.rounds * trial.round_seconds * n)
            wanted = max(sum(jobs) / lanes, jobs[0]) + costs.setup.engine.stacking_seconds
            return float(np.clip(wanted - (final_seconds - spare_seconds), 0, spare_seconds)) if spare_seconds else 0.0

        sample, space = sample_of(self._trainer.problem, rows.validation_rows), self._space(rows, plain)
        refinement = Refinement(self._trainer, rows.for_trials, sample, space, final_rate, tuple(earlier))
        spent = 0 if options.full_grids else len(tried) - len(self._earlier_trials(number, refining=False))
        most_trials = options.n_trials and max(options.n_trials - spent, 1)
        trials, best = refinement.run(deadline, reserve, most_trials, partial(self.progress, "Refining"))
        unrefined = best_of(plain)
        is_unrefined_better = best is None or (unrefined and refinement.beats(unrefined, best))
        return earlier + trials, unrefined if is_unrefined_better else best

    def _challenger(self, tried: list[Trial], best: Trial | None) -> TreeMember:
        """If the time went before any trial was finished, the control is all that there is."""
        if best is None and tried[0].status != OUT_OF_TIME:
            raise TcrError(f"The source cannot be refitted in XGBoost: {tried[0].reason}. Check its distribution.")
        return TreeMember(best or tried[0])

    def _select(
        self, search: MemberSearch, trials: list[Trial], challenger: TreeMember, deadline: Deadline
    ) -> Selection:
        self.progress("Trying other members")
        refined = challenger.trial if challenger.trial.refining else best_of([one for one in trials if one.refining])
        if refined is None:
            return Selection({CHALLENGER: challenger}, {CHALLENGER: 1.0})
        # The other members learn from the user's own rows, so a method that adds rows is the challenger's alone.
        like = Candidate(refined.candidate.recipe) if refined.candidate.method == SMOGN.name else refined.candidate
        return search.run(challenger, like, deadline)

    def run(self, deadline: Deadline, leader: np.ndarray | None) -> Found:
        """`leader` holds the leader's out-of-fold predictions where they can be trusted."""
        searches, stack = self.plan.searches, self.options.stack
        tried, measured = self._compare(deadline)
        left = deadline.left if deadline.limited else 0.0
        for_members = MEMBERS_SHARE * left if stack else 0.0
        most_final = FINAL_SHARE * deadline.left
        kept_back = LEAST_FINAL_SHARE * left
        spare = (FINAL_SHARE - LEAST_FINAL_SHARE) * left if len(searches) == 1 else 0.0
        refining = deadline.shifted(-kept_back - for_members)
        refined = [
            self._refine(number, own, self._turns(refining, number), most_final, spare)
            for number, own in enumerate(tried)
        ]
        trials = [plain + own for plain, (own, _) in zip(tried, refined, strict=True)]
        challengers = [self._challenger(plain, best) for plain, (_, best) in zip(tried, refined, strict=True)]
        if not stack:
            return Found(trials, measured, [Selection({CHALLENGER: one}, {CHALLENGER: 1.0}) for one in challengers])
        inputs, selections = Inputs.of(self._trainer.problem, self.plan.control), []
        choosing = deadline.shifted(-kept_back).within(max(for_members, deadline.left - FINAL_SHARE * left))
        for number, rows in enumerate(searches):
            on_validation = None if leader is None else leader[rows.validation_rows]
            earlier = self.earlier.selections[number].members if self.earlier else {}
            search = MemberSearch(self._trainer, rows, inputs, on_validation, earlier)
            selections.append(self._select(search, trials[number], challengers[number], self._turns(choosing, number)))
        return Found(trials, measured, selections)
