"""What to try next, and what the verdict does not cover. Code stands between backticks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from tcr_automl.boosting.losses import MAE
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.problem import Problem
from tcr_automl.verdict import wording
from tcr_automl.verdict.attribution import WeightingEffect
from tcr_automl.verdict.decision import WORTHWHILE
from tcr_automl.verdict.paired_test import LEVEL

Interface = Literal["retrofit", "estimator", "batch"]
LONGER = 3  # A search must be about this much longer to find something new.
USED_UP = 0.6  # A run that took less than this share of its budget ended because trials had stopped helping.
POWER = 0.8  # The rows that are asked for would prove a real gain with this chance.
MANY_LEVELS, ROWS_PER_LEVEL = 30, 2  # A category with as many levels, each repeated, may name customers or places.
DOUBTING = ("residual", "tcr")  # These weightings help by discounting rows whose labels look wrong.


@dataclass(frozen=True)
class Adviser:
    outcome: Outcome
    effects: dict[str, WeightingEffect]
    interface: Interface

    def _option(self, name: str, value: object) -> str:
        """An option, as it is written in this interface."""
        if self.interface == "batch":
            return f"`retrofit: {{{name}: {str(value).lower() if isinstance(value, bool) else value}}}`"
        return f"`{name}={value!r}`"

    def _budget(self, seconds: float) -> str:
        return self._option("time_budget", math.ceil(seconds))

    def _on_the_objection(self) -> Iterator[str]:
        outcome, decision, sample = self.outcome, self.outcome.decision, self.outcome.sample
        if decision is None or sample is None or decision.promoted:
            return
        gain = decision.contender.gain
        if decision.objection == "total" and outcome.loss is MAE:
            yield (
                "MAE rewards predicting the median, which loses the total. To search for a better mean instead, run "
                f"again with {self._option('metric', 'deviance')}."
            )
        elif decision.objection == "unproven" and gain.value > max(WORTHWHILE, outcome.options.min_gain):
            yield self._more_evidence(sample.gain(decision.contender.predictions, outcome.predictions["leader"]).error)
        elif gain.value < WORTHWHILE:
            tried = "No new model, alone or in a stack," if outcome.options.stack else "No new model"
            yield f"{tried} was worth deploying. Where tuning gains nothing, new features or more rows may."

    def _more_evidence(self, error: float) -> str:
        """`error` is the standard error that the rows alone give, which falls with the root of their number."""
        outcome = self.outcome
        assert outcome.decision and outcome.sample
        excess = outcome.decision.contender.gain.log_ratio + math.log1p(-outcome.options.min_gain)
        needed = (outcome.sample.weights > 0).sum() * ((ndtri(1 - LEVEL) + ndtri(POWER)) * error / excess) ** 2
        rows = f"about {max(float(f'{needed:.1g}'), 100):,.0f} rows that no model has seen"
        remedy = (
            ": pass them as `holdout`" if self.interface == "retrofit" else ", so run again when you have more data"
        )
        stack = " A stack was tried too." if outcome.options.stack and not outcome.decision.contender.is_stack else ""
        return f"The difference may be real. Proving one of this size takes {rows}{remedy}.{stack}"

    def _on_the_search(self) -> Iterator[str]:
        outcome, options = self.outcome, self.outcome.options
        if not options.refine:
            yield f"Most gains come from tuning the hyperparameters, which was off: try {self._option('refine', True)}."
        if not options.stack:
            yield f"A stack of several models usually gains more than one alone: try {self._option('stack', True)}."
        if options.n_trials:
            yield f"To search for longer, try {self._option('n_trials', LONGER * options.n_trials)}."
        elif outcome.seconds["total"] >= USED_UP * options.time_budget:
            yield f"A longer search may find more: {self._search_again(LONGER * options.time_budget)}."

    def _search_again(self, seconds: float) -> str:
        if self.interface != "retrofit" or not self.outcome.trials.height:
            return f"run again with {self._budget(seconds)}"
        return f"`retrofit(result, time_budget={math.ceil(seconds)})` goes on from the trials already run"

    def _on_the_labels(self) -> Iterator[str]:
        helped = [name for name in DOUBTING if name in self.effects and self.effects[name].finding == "helped"]
        if helped:
            tool = "`tcr-automl audit`" if self.interface == "batch" else "`result.suspects`"
            yield (
                f"{wording.capitalised(wording.weighting_title(helped[0]))} helped, so some labels may be wrong. "
                f"{tool} lists the most doubtful ones to check."
            )

    def _on_the_scope(self, problem: Problem) -> Iterator[str]:
        if problem.holdout:
            yield f"The verdict holds for rows like those of {problem.holdout.name}."
            return
        if problem.times is not None:
            yield "The verdict covers the period just after the training rows. Run again as new data comes in."
        elif problem.date_columns:
            option = self._option("time_column", problem.date_columns[0])
            yield f"The verdict does not cover later periods. If the model is to forecast, run again with {option}."
        if problem.groups is not None:
            return
        levels = {name: len(own) for name, own in problem.encoding.levels.items()}
        repeated = [name for name, count in levels.items() if MANY_LEVELS <= count <= problem.n / ROWS_PER_LEVEL]
        if repeated and problem.times is None:
            name = max(repeated, key=levels.__getitem__)
            option = self._option("group_column", name)
            yield f"The verdict does not cover new values of {name!r}. If the model will meet them, try {option}."
        elif problem.times is None and not problem.date_columns:
            yield (
                "The verdict holds for new rows like the training rows. To judge on later periods or on new customers, "
                "set `time_column` or `group_column`."
            )

    def sentences(self) -> list[str]:
        """The most useful comes first."""
        outcome = self.outcome
        if outcome.needed_budget or outcome.problem is None:
            seconds = outcome.needed_budget or LONGER * outcome.options.time_budget
            holdout = ", or pass a `holdout`" if outcome.problem and self.interface == "retrofit" else ""
            return [f"To get a comparison, run again with {self._budget(seconds)}{holdout}."]
        scope = self._on_the_scope(outcome.problem)
        return [*self._on_the_labels(), *self._on_the_objection(), *self._on_the_search(), *scope]
