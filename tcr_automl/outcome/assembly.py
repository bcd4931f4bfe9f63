"""Puts the values of the pipeline's steps together into an outcome. It decides nothing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.clock import now
from tcr_automl.outcome import comparison
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import Term
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Problem
from tcr_automl.problem.protocols import Archive, Setup
from tcr_automl.search.budget import budget_that_would_do, round_up
from tcr_automl.search.members import CHALLENGER
from tcr_automl.search.plan import LEADER_REFIT_SHARE, Plan
from tcr_automl.search.search import Found
from tcr_automl.search.study import OUT_OF_TIME
from tcr_automl.search.trainer import CONTROL
from tcr_automl.stacking.baselines import Baselines
from tcr_automl.stacking.final_fits import FinalFits, refitted
from tcr_automl.stacking.finalists import TreeFinalist
from tcr_automl.stacking.judgement import Judgement
from tcr_automl.verdict import wording
from tcr_automl.verdict.attribution import Steps, attribute
from tcr_automl.verdict.confirmation import sample_of
from tcr_automl.verdict.paired_test import Sample

NOTABLE_REFIT = 0.01  # A smaller gap between the control and the source is not worth a note.
NESTED_SCORES = "this is the final setting; each fold was scored with the one that its own search chose"


def unfinished(setup: Setup, archive: Archive, options: Options, start: float) -> Outcome:
    needed = budget_that_would_do(setup, options.time_budget)
    untried = {"status": OUT_OF_TIME, "reason": "the time budget was too short"}
    rows = [comparison.baseline_row("leader", setup.leader), comparison.baseline_row("source", setup.source)]
    rows += [{"method": method} | untried for method in (CONTROL, "placebo", *options.grids)]
    verdict = wording.out_of_time(wording.leader_title(setup), options.time_budget, needed)
    table = comparison.table(rows, winner="leader")
    return Outcome(setup, archive, options, verdict, table, setup.notes, {"total": now() - start}, needed)


@dataclass(frozen=True)
class Assembly:
    options: Options
    plan: Plan
    sample: Sample
    baselines: Baselines
    found: Found
    fits: FinalFits
    judgement: Judgement

    @property
    def _problem(self) -> Problem:
        return self.plan.costs.trainer.problem

    @cached_property
    def _weightings(self) -> dict[str, np.ndarray]:
        """Predictions on the seeds that all methods had time for, so that any two of their scores can be compared."""
        measured = {method: one.predictions for method, one in self.found.measured.items() if one.predictions}
        seeds = min(map(len, measured.values()), default=0)
        return {method: np.array(predictions[:seeds]) for method, predictions in measured.items()}

    @cached_property
    def _control(self) -> np.ndarray | None:
        """The control's predictions, if it was fitted on as many rows as the challenger."""
        return self.fits.control if self.plan.compares_on_fewer_rows else self._weightings.get(CONTROL)

    @cached_property
    def _steps(self) -> Steps:
        fits, finalist, nested = self.fits, self.fits.finalists[CHALLENGER], self.plan.confirmation.nested
        unweighted, native = fits.unweighted, fits.native
        # Under nested cross-validation the folds are scored, and they may have chosen otherwise than the finalist.
        if isinstance(finalist, TreeFinalist) and finalist.candidate.recipe is self.plan.control:
            unweighted = unweighted if nested and self.options.refine else self._control
            native = self._control if finalist.candidate.method == CONTROL and not nested else native
        decision = self.judgement.decision
        stack = decision.contender.predictions if decision and self.judgement.stack else None
        return Steps(self.baselines.source, self._control, unweighted, native, fits.challenger, stack)

    @cached_property
    def _predictions(self) -> dict[str, np.ndarray]:
        leader, decision, steps = self.baselines.leader, self.judgement.decision, self._steps
        models = {
            "leader": leader.whole if leader else None,
            "source": steps.source,
            comparison.FULL_CONTROL: self.fits.control,
            "unweighted": steps.unweighted,
            "native": steps.native,
            CHALLENGER: steps.challenger,
            "stack": decision.contender.predictions if decision and decision.contender.is_stack else None,
        }
        return self._weightings | {name: predictions for name, predictions in models.items() if predictions is not None}

    @cached_property
    def _challenger(self) -> Term | None:
        """The challenger is handed over unless it was seen to lose to the source, and is no part of the winner."""
        if (built := self.fits.built.get(CHALLENGER)) is None or self.fits.challenger is None:
            return None
        decision, stack, term = self.judgement.decision, self.judgement.stack, built.terms[0]
        deployed = (stack and CHALLENGER in self.fits.shares) or (decision and decision.challenger_is_proven)
        source = self.baselines.source
        lost = source is not None and self.sample.gain(self.fits.challenger, source).value <= 0
        return term if deployed or not lost else None

    def _scores(self, name: str) -> dict[str, Any] | None:
        if (predictions := self._predictions.get(name)) is None:
            return None
        control = self._weightings.get(CONTROL) if name in self._weightings else self._control
        return comparison.scored(self.sample, predictions, control, self._predictions.get("leader"))

    def _method_rows(self) -> list[dict[str, Any]]:
        compared, found, grids = self.plan.searches[-1].compare, self.found, self.options.grids
        fewer = f"trained on {len(compared.train):,} rows" if compared and self.plan.compares_on_fewer_rows else ""
        rows = [
            comparison.method_row(
                method, found.measured[method], found.trials, len(grids.get(method, ())), self._scores(method), fewer
            )
            for method in sorted(found.measured, key=lambda name: (name != CONTROL, name != "placebo"))
        ]
        if scores := self._scores(comparison.FULL_CONTROL):
            rows.append(scores | {"method": comparison.FULL_CONTROL})
        return rows

    def _our_rows(self) -> list[dict[str, Any]]:
        rows, finalist, stack = [], self.fits.finalists[CHALLENGER], self.judgement.stack
        by_fold = NESTED_SCORES if self.plan.confirmation.nested else ""
        if (scores := self._scores(CHALLENGER)) and isinstance(finalist, TreeFinalist):
            refining = [trial for trial in self.found.trials[0] if trial.refining]
            recipe = self.fits.built[CHALLENGER].terms[0].recipe or finalist.candidate.recipe
            dropped = "" if self._challenger else "not kept, as it did not beat the model that it started from"
            facts = {
                "method": CHALLENGER,
                "setting": comparison.describe(finalist.candidate, recipe.rounds),
                "trials": len(refining),
                "seconds": sum(trial.seconds for trial in refining),
                "reason": "; ".join(filter(None, (by_fold, dropped))),
            }
            rows.append(scores | facts)
        if scores := self._scores("stack"):
            setting = comparison.describe_stack(stack.terms) if stack else ""
            reason = by_fold if stack else "not built, as it was not promoted"
            rows.append(scores | {"method": "stack", "setting": setting, "reason": reason})
        return rows

    def _comparison(self) -> pl.DataFrame:
        setup, decision = self.plan.costs.setup, self.judgement.decision
        rows = [
            comparison.baseline_row("leader", setup.leader, self._scores("leader")),
            comparison.baseline_row("source", setup.source, self._scores("source")),
            *self._method_rows(),
            *self._our_rows(),
        ]
        winner = "stack" if self.judgement.stack else CHALLENGER if decision and decision.promoted else "leader"
        return comparison.table(rows, winner)

    def _residuals(self) -> np.ndarray:
        search, residuals = self.plan.searches[0], np.full(self._problem.n, np.nan)
        for split in (*search.for_weightings, *filter(None, [search.compare])):
            if (known := self.plan.costs.trainer.known_residuals(split.train)) is not None:
                residuals[split.train] = known
        if not self._problem.holdout and self.fits.challenger is not None:
            residuals[self.plan.confirmation.rows] = self.sample.y - self.fits.challenger
        return residuals

    def _notes(self, refit: float | None) -> tuple[str, ...]:
        robustness, gap = self.plan.costs.trainer.robustness.note, None
        if refit is not None and abs(refit) > NOTABLE_REFIT:
            gap = (
                f"Training {self.plan.costs.setup.source.name} again made its error {wording.change(refit)}, since "
                "seeds, engine versions or training rows differ. No method is credited with that."
            )
        notes = (*self.plan.costs.setup.notes, *self._problem.notes, robustness, *self.plan.notes, gap)
        return tuple(filter(None, (*notes, *self.fits.notes, *self.judgement.notes)))

    def _verdict(self, place: str, needed_budget: float | None) -> str:
        problem, decision, leader = self._problem, self.judgement.decision, self.baselines.leader
        setup = self.plan.costs.setup
        title = wording.leader_title(setup)
        if needed_budget:
            return wording.unmeasured(title, needed_budget)
        if decision is None or leader is None:
            return wording.unjudged(title, self.fits.notes + self.judgement.notes)
        sentence = wording.sentence(
            decision,
            self.sample,
            engine=setup.engine.name,
            place=place,
            min_gain=self.options.min_gain,
            leader_bias=self.sample.bias(leader.whole),
            leader=title,
        )
        if problem.date_columns and problem.times is None and not problem.holdout:
            return f"{sentence} {wording.same_period(problem.date_columns[0])}"
        return sentence

    def outcome(self, archive: Archive, start: float, refit_seconds: float) -> Outcome:
        problem, plan, robustness = self._problem, self.plan, self.plan.costs.trainer.robustness
        needed = None
        if self.baselines.leader is None:
            refits = refit_seconds * len(plan.confirmation.splits) / LEADER_REFIT_SHARE
            needed = round_up(max(2 * self.options.time_budget, self.options.time_budget + refits))
        holdout = (problem.holdout.name, problem.holdout.total_rows) if problem.holdout else ("", 0)
        place = wording.where(plan.confirmation, int(np.count_nonzero(self.sample.weights)), *holdout)
        attribution = attribute(self.sample, self._steps, list(self.found.measured[CONTROL].predictions))
        validation = sample_of(problem, plan.searches[0].validation_rows)
        return Outcome(
            setup=plan.costs.setup,
            archive=archive,
            options=self.options,
            verdict=self._verdict(place, needed),
            comparison=self._comparison(),
            notes=self._notes(attribution["refit"]),
            needed_budget=needed,
            trials=comparison.trials_table(self.found.trials[0], validation, start),
            problem=problem,
            robustness=robustness.whole.table(robustness.y) if robustness.whole else None,
            exact_robustness=robustness.exact,
            residuals=self._residuals(),
            confirmation=plan.confirmation,
            where=place,
            sample=self.sample,
            predictions=self._predictions,
            decision=self.judgement.decision,
            attribution=attribution,
            challenger=self._challenger,
            stack=self.judgement.stack,
            finalists=refitted(self.fits.finalists, self.fits.built),
            shares=self.fits.shares,
            seconds={"robustness": robustness.seconds, "total": now() - start},
        )
