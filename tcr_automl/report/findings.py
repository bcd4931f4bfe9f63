"""A search's outcome with all that is added to it afterwards, outside the time budget."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.analysis.baselines import baseline_predictions, check_names
from tcr_automl.boosting.rows import Rows
from tcr_automl.errors import NotApplicable, TcrError, suggestion
from tcr_automl.problem.problem import Problem
from tcr_automl.robustness.scores import robustness_scores
from tcr_automl.search import comparison
from tcr_automl.search.outcome import Outcome

ANALYSES = ("misalignment", "adversarial", "proxies")
TEST_ROWS_DRAWN = 1000
MOST_CELLS_FOR_TEST_CURVE = 3_000_000


@dataclass
class Findings:
    outcome: Outcome
    title: str
    test: Rows | None = None  # rows that the retrofit never saw
    test_predictions: dict[str, np.ndarray] = field(default_factory=dict)
    test_clusters: np.ndarray = field(default_factory=lambda: np.empty(0))  # test rows that are one observation
    analyses: dict[str, Any] = field(default_factory=dict)
    run: dict[str, Any] = field(default_factory=dict)  # what a batch knows about where the rows came from
    row_numbers: np.ndarray | None = None  # of the training frame's rows in the user's file

    @property
    def problem(self) -> Problem:
        if self.outcome.problem is None:
            raise TcrError(f"The rows were never read. {self.outcome.verdict}")
        return self.outcome.problem

    @property
    def positions(self) -> np.ndarray:
        """Where the user finds each training row."""
        return self.problem.positions if self.row_numbers is None else self.row_numbers[self.problem.positions]

    @property
    def unseen_features(self) -> pl.DataFrame | None:
        if self.test:
            return self.test.features
        return self.problem.rows.features[self.problem.n :] if self.problem.holdout_name else None

    @cached_property
    def costs(self) -> dict[str, dict[str, float | None]]:
        outcome = self.outcome
        if outcome.sample is None:
            return {}
        models = {"leader": outcome.backend.leader.model}
        if outcome.challenger:
            models["challenger"] = outcome.challenger.model
        biases = {name: outcome.sample.bias(predicted) for name, predicted in outcome.predictions.items()}
        return {name: {**outcome.backend.costs(model), "bias": biases.get(name)} for name, model in models.items()}

    @cached_property
    def test_robustness(self) -> np.ndarray | None:
        """Of a sample of the test or holdout rows, as unlabelled points."""
        if self.outcome.robustness is None or (unseen := self.unseen_features) is None:
            return None
        if self.outcome.backend.cells > MOST_CELLS_FOR_TEST_CURVE:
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
                if outcome.plan is None or outcome.sample is None:
                    raise NotApplicable("the search set no rows aside")
                rows = self.problem.rows
                splits = [arena.confirm for arena in outcome.plan.arenas if arena.confirm]
                parts = [baseline_predictions(name, rows[one.train], rows.features[one.test], tau) for one in splits]
                row |= comparison.scored(outcome.sample, np.concatenate(parts), outcome.predictions.get("control"))
            except NotApplicable as error:
                row |= {"status": "not applicable", "reason": str(error)}
            added = comparison.table([row | {"seconds": time.perf_counter() - start}], winner="")
            outcome.comparison = pl.concat([outcome.comparison.filter(pl.col("method") != name), added])
