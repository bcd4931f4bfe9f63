"""Writes each step's findings into the outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tcr_automl.search import comparison
from tcr_automl.search.explore import Exploration
from tcr_automl.search.final import Final
from tcr_automl.search.outcome import Outcome
from tcr_automl.search.remeasure import Measured
from tcr_automl.search.study import OUT_OF_TIME
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer
from tcr_automl.search.verdict import Judge, percent
from tcr_automl.weightings.residual import RESIDUALS


@dataclass
class Record:
    outcome: Outcome
    start: float

    def __post_init__(self) -> None:
        backend, options = self.outcome.backend, self.outcome.options
        untried = {"status": OUT_OF_TIME, "reason": "the budget cannot fit the job"}
        self.rows: dict[str, dict[str, Any]] = {
            "leader": comparison.baseline_row("leader", backend.leader),
            "source": comparison.baseline_row("source", backend.source),
            **{method: {"method": method} | untried for method in (CONTROL, "placebo", *options.grids)},
        }
        self.seeds: list[np.ndarray] = []

    def robustness(self, trainer: Trainer) -> None:
        found = trainer.robustness
        self.outcome.seconds["robustness"], self.outcome.exact_robustness = found.seconds, found.exact
        self.outcome.robustness = found.whole.table(found.y) if found.whole else None
        self.outcome.notes += [found.note] if found.note else []

    def _baselines(self, judge: Judge, control: np.ndarray | None) -> None:
        for role, baseline in (("leader", judge.backend.leader), ("source", judge.backend.source)):
            if (predictions := control if baseline.is_control else getattr(judge, role)) is not None:
                self.outcome.predictions[role] = predictions
                self.rows[role] = comparison.baseline_row(
                    role, baseline, comparison.scored(judge.sample, predictions, control)
                )

    def trials(self, exploration: Exploration) -> None:
        rows, splits = exploration.trainer.problem.rows, exploration.plan.arenas[0].splits
        self.outcome.trials = comparison.trials_table(exploration.trials[0], rows, splits, self.start)

    def weightings(self, exploration: Exploration, measured: dict[str, Measured], judge: Judge) -> None:
        outcome, plan = self.outcome, exploration.plan
        outcome.plan, outcome.sample, self.seeds = plan, judge.sample, measured[CONTROL].predictions
        outcome.predictions |= {name: np.array(one.predictions) for name, one in measured.items() if one.predictions}
        compared = plan.arenas[-1].compare
        note = f"trained on a sample of {len(compared.train):,} rows" if plan.reduced and compared else ""
        planned = {method: len(grid) for method, grid in outcome.options.grids.items()}
        for row in comparison.method_rows(judge.sample, measured, exploration.trials, planned, note):
            self.rows[row["method"]] = row
        self._baselines(judge, None if plan.reduced else outcome.predictions.get(CONTROL))
        self.trials(exploration)
        outcome.residuals = np.full(exploration.trainer.problem.n, np.nan)
        for split in (*plan.arenas[0].splits, *([plan.arenas[0].compare] if plan.arenas[0].compare else [])):
            if (residuals := exploration.trainer.fold(split.train)[2].values.get(RESIDUALS)) is not None:
                outcome.residuals[split.train] = residuals

    def judgement(self, exploration: Exploration, finalist: Candidate, final: Final, judge: Judge) -> None:
        outcome, options, backend, plan = self.outcome, self.outcome.options, judge.backend, exploration.plan
        native_control = None if plan.reduced else outcome.predictions.get(CONTROL)
        control = native_control if final.control is None else final.control
        if not backend.is_xgboost and final.control is None:
            control = judge.source
        outcome.judgement = judgement = judge(final.judged, control)
        outcome.promoted = judgement.favours(options.min_gain) and final.faithful
        outcome.verdict = judgement.sentence(backend.engine, backend.metric, options.min_gain, faithful=final.faithful)
        outcome.finalist, outcome.predictions["challenger"] = finalist, final.judged
        if outcome.promoted or (judgement.over_source.value > 0 and final.faithful):
            outcome.challenger, outcome.weighted = final.trained, final.weighted
        refined = finalist.recipe is not exploration.control
        outcome.attribution = comparison.attribution(judge.sample, final, control, judgement.gap, self.seeds, refined)
        self.trials(exploration)
        if plan.reduced:
            self._baselines(judge, control)
        refining = outcome.trials.filter("refining")
        self.rows["challenger"] = comparison.scored(judge.sample, final.judged, control) | {
            "method": "challenger",
            "setting": comparison.describe(finalist, final.trained.recipe.rounds),
            "trials": refining.height,
            "seconds": refining["seconds"].sum(),
            "reason": "" if outcome.challenger else "not kept, as it did not beat the source",
        }
        if plan.basis != "holdout" and outcome.residuals is not None:
            outcome.residuals[plan.rows] = judge.sample.y - final.judged
        if judgement.gap is not None and abs(judgement.gap) > 0.01:
            outcome.notes.append(
                f"The control's error is {percent(abs(np.expm1(judgement.gap)))} "
                f"{'above' if judgement.gap > 0 else 'below'} "
                "the source's, since seeds, engine versions or training rows differ. No method is credited with that."
            )

    def close(self) -> Outcome:
        winner = "challenger" if self.outcome.promoted else "leader"
        self.outcome.comparison = comparison.table(list(self.rows.values()), winner)
        self.outcome.notes[:0] = self.outcome.backend.notes
        return self.outcome
