"""Makes our members, and their stack, as ordinary H2O models."""

import json
import secrets
from dataclasses import dataclass, replace
from typing import Any

import h2o
import numpy as np
import polars as pl

from tcr_automl.backends.h2o import frames, link, networks, rest, translate
from tcr_automl.backends.h2o.board import STACKED
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.backends.h2o.ensembles import Composition
from tcr_automl.backends.h2o.remote_rows import RemoteRows
from tcr_automl.boosting.recipe import LOG_LINKS, Recipe
from tcr_automl.clock import Deadline
from tcr_automl.errors import NotApplicable, OutOfTime, TcrError
from tcr_automl.networks.network import Network
from tcr_automl.problem.models import Stack, Term
from tcr_automl.stacking.finalists import PATIENCE
from tcr_automl.weightings.method import Weighted

PREFIXES = {"xgboost": "XGBoost", "gbm": "GBM"}
BUILDING_SHARE = 0.85  # H2O scores a model after its last tree, which takes the rest of the time.
CHECKED_EVERY = 4  # Each fourth row checks the stack, and the others teach it its coefficients.
SAME_PREDICTION = 1e-4  # Predictions may differ by this share of their spread.


def _name(prefix: str) -> str:
    return f"{prefix}_TCR_{secrets.token_hex(6)}"


@dataclass(frozen=True)
class H2OBuilder:
    source: Any
    remote: RemoteRows
    leader: Composition
    workshop: Workshop

    def _store(self, key: str, weighted: Weighted, scale: float, offset: np.ndarray | None) -> str | None:
        """Stores the training rows with their weights, and returns the name of the weights' column."""
        remote, problem = self.remote, self.remote.problem
        unweighted = scale == 1 and (weighted.factors == 1).all() and not weighted.added
        if unweighted and offset is None:
            remote.store(key)
            return remote.weights
        # H2O weights the scores on any frame that has this column. So it has the name of the user's own weights, which
        # are then what it finds in their frames, or else a name that no frame has.
        name = remote.weights or rest.new_key("weight")
        y = problem.training.y if offset is None else problem.training.y - offset
        rows = replace(problem.training, y=y, weights=weighted.factors * problem.training.weights * scale)
        if weighted.added:
            rows = rows.extended(replace(weighted.added, weights=weighted.added.weights * scale))
        labels = pl.DataFrame({remote.target: rows.y, name: rows.weights})
        if weighted.added:
            frames.upload(rows.features.hstack(labels), key)
        else:
            remote.store_with(key, labels)
        return name

    def trees(
        self,
        recipe: Recipe,
        weighted: Weighted,
        *,
        offset: np.ndarray | None,
        seed: int,
        threads: int,
        deadline: Deadline,
    ) -> Term:
        deadline.check()
        algo, remote = self.source.algo, self.remote
        recipe = recipe if algo == "xgboost" else replace(recipe, weight_scale=1.0)
        params = translate.h2o_params(self.source, recipe) | {"model_id": _name(PREFIXES[algo]), "seed": seed}
        if algo == "xgboost" and link.is_on_this_machine(h2o.connection()):
            params["nthread"] = threads  # The other cores are confirming.
        with rest.temporary("training") as frame:
            params["weights_column"] = self._store(frame, weighted, recipe.weight_scale, offset)
            deadline.check()
            if deadline.limited:
                params["max_runtime_secs"] = deadline.left * BUILDING_SHARE
            columns = remote.problem.encoding.columns
            model = self.workshop.train(algo, params, frame, columns, remote.target, deadline.shifted(PATIENCE))
        if not (rounds := translate.tree_count(model)):
            raise OutOfTime
        return Term(model.model_id, "trees", model, recipe=replace(recipe, rounds=rounds), weighted=weighted)

    def network(self, network: Network, deadline: Deadline) -> Term:
        with rest.temporary("training") as frame:
            self.remote.store(frame)
            return networks.register(network, _name("DeepLearning"), frame, self.remote.target, self.workshop, deadline)

    def _base_models(self, terms: tuple[Term, ...]) -> list[str]:
        """An ensemble within an ensemble deadlocks H2O, so a leader that is one is listed by its members."""
        return [key for term in terms for key in (self.leader.parts if term.model.algo == STACKED else [term.name])]

    def stack(self, terms: tuple[Term, ...], rows: np.ndarray, expected: np.ndarray, deadline: Deadline) -> Stack:
        """A GLM metalearner without a penalty, given our sum as its target, finds exactly our coefficients."""
        remote, checks = self.remote, np.arange(len(rows)) % CHECKED_EVERY == 0
        # Under a log link the sum has no intercept, and one of rounding size could take a prediction below zero.
        has_intercept = translate.objective_of(self.source) not in LOG_LINKS
        glm = {"lambda": [0.0], "family": ["gaussian"], "standardize": [has_intercept], "intercept": [has_intercept]}
        params = {"model_id": _name("StackedEnsemble"), "base_models": self._base_models(terms), "seed": 1}
        params |= {
            "metalearner_algorithm": "glm",
            "metalearner_params": json.dumps(glm),
            "weights_column": remote.weights,
        }
        with rest.temporary("training") as frame, rest.temporary("blending") as blending:
            remote.store(frame, rows[checks])
            weights = {remote.weights: np.ones((~checks).sum())} if remote.weights else {}
            remote.store_with(blending, pl.DataFrame({remote.target: expected[~checks], **weights}), rows[~checks])
            params["blending_frame"] = blending
            try:
                columns = remote.problem.encoding.columns
                model = self.workshop.train(STACKED, params, frame, columns, remote.target, deadline)
            except TcrError as error:
                raise NotApplicable(str(error)) from error
        miss = np.abs(self.predict(model, rows[checks], deadline) - expected[checks]).max()
        if not miss <= SAME_PREDICTION * (expected.std() or 1):
            raise NotApplicable("it did not predict the sum of its members.")
        return Stack(model.model_id, model, terms)

    def predict(self, model: Any, rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        return self.remote.predict(model, rows, deadline)

    def discard(self, model: Any) -> None:
        self.workshop.discard(model)
