"""A search's outcome with all that is added to it afterwards, outside the time budget."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.analysis.baselines import baseline_predictions, check_names
from tcr_automl.analysis.importance import permutation_importance
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import some
from tcr_automl.clock import Deadline
from tcr_automl.errors import NotApplicable, TcrError, suggestion
from tcr_automl.outcome import comparison
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.problem import Problem
from tcr_automl.report.advice import Adviser, Interface
from tcr_automl.robustness.scores import robustness_scores
from tcr_automl.verdict.attribution import WeightingEffect, weighting_effects
from tcr_automl.verdict.paired_test import Sample

ANALYSES = ("misalignment", "adversarial", "proxies")
TEST_ROWS_DRAWN = 1000
MOST_CELLS_FOR_TEST_CURVE = 3_000_000
IMPORTANCE_ROWS, IMPORTANCE_SECONDS = 1000, 1.5  # These rank the leading columns, and keep the report quick.
ESTIMATOR_ENGINE = "XGBRegressor"


@dataclass(frozen=True)
class BatchRun:
    """What a batch knows beyond the outcome: where the rows came from, and rows that the retrofit never saw."""

    title: str
    provenance: dict[str, Any]
    row_numbers: np.ndarray  # These place the training frame's rows in the user's file.
    test: Rows
    test_sample: Sample
    test_predictions: dict[str, np.ndarray]
    places: pl.Series  # They are the training frame's rows as the user finds them, such as "line 12".


@dataclass(frozen=True)
class Unseen:
    """Rows that the judged models were not trained on, with the leader's and the new model's predictions."""

    name: str
    sample: Sample
    predictions: dict[str, np.ndarray]


class Findings:
    def __init__(self, outcome: Outcome, batch: BatchRun | None = None) -> None:
        self.outcome, self.batch, self.comparison = outcome, batch, outcome.comparison
        self.title = batch.title if batch else f"Retrofit for {outcome.setup.target}"
        self.analyses: dict[str, Any] = {}

    @property
    def problem(self) -> Problem:
        if self.outcome.problem is None:
            raise TcrError(f"The rows were never read. {self.outcome.verdict}")
        return self.outcome.problem

    @property
    def row_numbers(self) -> np.ndarray:
        """Where the user finds each row of the training frame."""
        return self.batch.row_numbers if self.batch else np.arange(self.problem.frame_rows)

    @cached_property
    def positions(self) -> np.ndarray:
        """The same for the rows that were trained on."""
        return np.asarray(self.row_numbers[self.problem.positions])

    def place(self, at: int) -> str:
        """Where the user finds one of the rows that were trained on."""
        if self.batch:
            return str(self.batch.places[int(self.problem.positions[at])])
        return f"row {self.positions[at]}"

    @cached_property
    def weighting_effects(self) -> dict[str, WeightingEffect]:
        """By method. None can be tested without the control and the placebo."""
        outcome, known = self.outcome, self.outcome.predictions
        if outcome.sample is None or "control" not in known or "placebo" not in known:
            return {}
        weighted = {method: known[method] for method in outcome.options.grids if method in known}
        seed_noise = outcome.attribution["seed_noise"] or 0.0
        return weighting_effects(outcome.sample, weighted, known["control"], known["placebo"], seed_noise)

    @cached_property
    def advice(self) -> list[str]:
        """What to try next, and what the verdict does not cover."""
        is_estimator = self.outcome.setup.engine.name == ESTIMATOR_ENGINE
        interface: Interface = "batch" if self.batch else "estimator" if is_estimator else "retrofit"
        return Adviser(self.outcome, self.weighting_effects, interface).sentences()

    @cached_property
    def unseen(self) -> Unseen | None:
        """A batch's test rows, or else the confirmation rows."""
        outcome = self.outcome
        if self.batch:
            name, sample, known = "test rows", self.batch.test_sample, self.batch.test_predictions
        elif outcome.sample:
            name, sample, known = "held-out rows", outcome.sample, outcome.predictions
        else:
            return None
        roles = [role for role in ("leader", "stack" if "stack" in known else "challenger") if role in known]
        return Unseen(name, sample, {role: known[role] for role in roles}) if roles else None

    @cached_property
    def importance(self) -> dict[str, Any] | None:
        """How far the deployed model's error rises when a column is shuffled, on a sample of the `unseen` rows."""
        outcome = self.outcome
        if outcome.confirmation is None or self.unseen is None:
            return None
        counted = some(np.flatnonzero(self.unseen.sample.weights), IMPORTANCE_ROWS, outcome.options.seed)
        rows = self.batch.test[counted] if self.batch else self.problem.rows[outcome.confirmation.rows[counted]]
        predict = partial(outcome.archive.predict, outcome.model)
        rises = permutation_importance(predict, rows, outcome.loss, Deadline.after(IMPORTANCE_SECONDS))
        return {"rows": len(rows), "rows_are_unseen": bool(self.batch or self.problem.holdout), "error_rises": rises}

    @property
    def unseen_features(self) -> pl.DataFrame | None:
        if self.batch:
            return self.batch.test.features
        return self.problem.rows.features[self.problem.n :] if self.problem.holdout else None

    @cached_property
    def costs(self) -> dict[str, dict[str, float | None]]:
        outcome = self.outcome
        if outcome.sample is None:
            return {}
        models = {"leader": outcome.setup.leader, "challenger": outcome.challenger, "stack": outcome.stack}
        biases = {name: outcome.sample.bias(predicted) for name, predicted in outcome.predictions.items()}
        return {
            name: {**outcome.archive.costs(one.model, self.problem), "bias": biases.get(name)}
            for name, one in models.items()
            if one
        }

    @cached_property
    def test_robustness(self) -> np.ndarray | None:
        """Of a sample of the test or holdout rows, as unlabelled points."""
        if self.outcome.robustness is None or (unseen := self.unseen_features) is None:
            return None
        if self.outcome.setup.cells > MOST_CELLS_FOR_TEST_CURVE:
            return None
        rows, some = self.problem.training, unseen.sample(min(unseen.height, TEST_ROWS_DRAWN), seed=0)
        return robustness_scores(rows.features, rows.y, unlabelled=some)["robustness"].to_numpy()

    def analyse(self, names: Iterable[str]) -> None:
        for name in set(names := list(names)) - set(ANALYSES):
            raise TcrError(f"There is no analysis {name!r}. {suggestion(name, ANALYSES)}")
        if not names:
            return
        from tcr_automl.analysis.adversarial import adversarial_validation
        from tcr_automl.analysis.misalignment import weighted_misalignment
        from tcr_automl.analysis.proxies import compare_proxies

        rows, seed = self.problem.training, self.outcome.options.seed
        sizes = (5000, 10_000, 20_000) if len(rows) > 12_500 else (len(rows) // 8, len(rows) // 4, len(rows) // 2)
        ways = {
            "misalignment": lambda: weighted_misalignment(rows.features, rows.y, seed=seed).tolist(),
            "adversarial": lambda: adversarial_validation(
                rows.features, rows.y, self.unseen_features, seed=seed
            ).to_dicts(),
            "proxies": lambda: compare_proxies(rows.features, rows.y, sizes, seed=seed).to_dicts(),
        }
        self.analyses |= {name: ways[name]() for name in names if name not in self.analyses}

    def add_baselines(self, names: Iterable[str], tau: float) -> None:
        """Rows of the comparison, measured on the confirmation rows like the others."""
        check_names(names := list(names))
        outcome = self.outcome
        for name in names:
            row: dict[str, Any] = {"method": name, "setting": "" if name == "xgboost" else f"tau={tau:g}"}
            start = time.perf_counter()
            try:
                if outcome.confirmation is None or outcome.sample is None:
                    raise NotApplicable("the run ended before any rows were held out")
                rows = self.problem.rows
                splits = outcome.confirmation.splits
                parts = [baseline_predictions(name, rows[one.train], rows.features[one.test], tau) for one in splits]
                known = outcome.predictions
                control = known.get(comparison.FULL_CONTROL, known.get("control"))
                row |= comparison.scored(outcome.sample, np.concatenate(parts), control, known.get("leader"))
            except NotApplicable as error:
                row |= {"status": "not applicable", "reason": str(error)}
            added = comparison.table([row | {"seconds": time.perf_counter() - start}], winner="")
            self.comparison = pl.concat([self.comparison.filter(pl.col("method") != name), added])
