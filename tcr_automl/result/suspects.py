"""The doubtful labels of a run, by their place in the user's frame."""

import numpy as np
import polars as pl

from tcr_automl.data.writing import beside
from tcr_automl.labels.suspects import rank_labels
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.problem import Problem
from tcr_automl.robustness.scores import robustness_scores


def suspects_of(outcome: Outcome, problem: Problem) -> pl.DataFrame:
    """Rows that were not trained on, for lack of a target or a weight, come last and have no score."""
    rows, options = problem.training, outcome.options
    robustness = outcome.robustness
    if robustness is None or not outcome.exact_robustness:
        robustness = robustness_scores(rows.features, rows.y, n_jobs=options.n_jobs)
    ranked = rank_labels(rows.features, rows.y, robustness, options.seed)
    order, partners = ranked["row"].to_numpy(), ranked["partner"].to_numpy()
    placed = ranked.with_columns(row=problem.positions[order], partner=problem.positions[partners], y=rows.y[order])
    left_out = pl.DataFrame({"row": np.setdiff1d(np.arange(problem.frame_rows), problem.positions)})
    table = pl.concat([placed, left_out], how="diagonal_relaxed")
    labels, row, score, *others = beside(table["y"].alias(outcome.setup.target).to_frame(), table.drop("y"))
    return pl.DataFrame([row, score, labels, *others])
