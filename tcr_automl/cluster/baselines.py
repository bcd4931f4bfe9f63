"""What AutoML recorded about a model's error on rows that it was not trained on."""

from typing import Any

import numpy as np

from tcr_automl.boosting.metrics import Metric
from tcr_automl.clock import Deadline
from tcr_automl.cluster import frames, rest
from tcr_automl.cluster.board import COLUMNS, number
from tcr_automl.search.problem import Baseline, Problem


def _fold_scores(model: Any, metric: Metric, folds: np.ndarray) -> np.ndarray | None:
    table = model._model_json["output"]["cross_validation_metrics_summary"]
    cells = table and next((row[3:] for row in table.cell_values if row[0] == COLUMNS[metric.name]), None)
    scores = np.array([number(cell) for cell in cells or []])
    return scores if len(scores) == folds.max() + 1 and (scores > 0).all() else None


def add_cross_validation(baseline: Baseline, problem: Problem, metric: Metric, deadline: Deadline) -> None:
    """Only if the rows are those that the model saw: out-of-fold predictions must give back its recorded RMSE."""
    model = baseline.model
    stacked = model.algo == "stackedensemble"
    output = (model.metalearner() if stacked else model)._model_json["output"]
    if not (recorded := output["cross_validation_metrics"]):
        return
    if problem.folds is not None and (problem.folds_are_given or not stacked) and recorded["nobs"] == problem.n:
        baseline.fold_scores = _fold_scores(model, metric, problem.folds)
    key = rest.key_of(output["cross_validation_holdout_predictions_frame_id"])
    if key and (frame := rest.describe_frame(key)) and frame["rows"] == problem.frame_rows:
        predictions = frames.download(key, deadline=deadline).to_series().to_numpy()[problem.positions]
        rows = problem.training
        if np.isclose(Metric("rmse").score(rows.y, predictions, rows.weights), recorded["RMSE"], rtol=1e-3, atol=0):
            baseline.out_of_fold = predictions
        else:
            baseline.fold_scores = None
