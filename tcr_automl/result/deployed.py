"""The model that a run folder holds, with what it takes to train it again."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.problem.models import Term
from tcr_automl.problem.problem import Problem


def row_weights(problem: Problem, term: Term | None) -> np.ndarray:
    """For each row of the user's frame: their weight times ours, and 0 for a row that was left out."""
    weights = np.zeros(problem.frame_rows)
    ours = term.weighted.factors * term.recipe.weight_scale if term and term.weighted and term.recipe else 1
    weights[problem.positions] = problem.training.weights * ours
    return weights


def _weights_column(term: Term) -> str:
    return f"weight_{term.name}"


def weight_columns(problem: Problem, terms: tuple[Term, ...], is_stack: bool) -> pl.DataFrame:
    """`weight` is a lone model's. In a stack it is the user's own, and each of our tree members has a column."""
    if not is_stack:
        return pl.DataFrame({"weight": row_weights(problem, terms[0])})
    ours = {_weights_column(term): row_weights(problem, term) for term in terms if term.weighted}
    return pl.DataFrame({"weight": row_weights(problem, None)} | ours)


@dataclass(frozen=True)
class Deployed:
    model: Any
    terms: tuple[Term, ...]
    rows: pl.DataFrame

    @property
    def members(self) -> list[dict[str, Any]]:
        return [
            {"model": term.name, "kind": term.kind, "coefficient": term.coefficient}
            | ({"weights": _weights_column(term)} if _weights_column(term) in self.rows.columns else {})
            | ({"residuals_of": term.residuals_of} if term.residuals_of else {})
            for term in self.terms
        ]

    @property
    def networks(self) -> dict[str, dict[str, Any]]:
        """By model, the matrices that H2O takes as a network's `initial_weights` and `initial_biases`."""
        return {
            term.name: {
                "initial_weights": [weights.T.tolist() for weights, _ in term.initial_layers],
                "initial_biases": [biases[:, None].tolist() for _, biases in term.initial_layers],
            }
            for term in self.terms
            if term.initial_layers
        }

    def added_rows(self, target: str) -> pl.DataFrame | None:
        """The synthetic rows of a challenger that SMOGN weighted."""
        for term in self.terms:
            if term.recipe and term.weighted and (added := term.weighted.added):
                weights = pl.Series("tcr_weight", added.weights * term.recipe.weight_scale)
                return added.features.with_columns(pl.Series(target, added.y), weights)
        return None
