"""What AutoML recorded about a model's error on rows that it was not trained on."""

from contextlib import suppress
from typing import Any

import h2o
import numpy as np
from h2o.exceptions import H2OResponseError

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.board import COLUMNS, Board, number
from tcr_automl.boosting.losses import Metric
from tcr_automl.clock import Deadline
from tcr_automl.problem.problem import Baseline, Problem

STACKED = "stackedensemble"


def _fold_scores(model: Any, metric: Metric, folds: np.ndarray) -> np.ndarray | None:
    table = model._model_json["output"]["cross_validation_metrics_summary"]
    cells = table and next((row[3:] for row in table.cell_values if row[0] == COLUMNS[metric.name]), None)
    scores = np.array([number(cell) for cell in cells or []])
    return scores if len(scores) == folds.max() + 1 and (scores > 0).all() else None


def _kept(model: Any, deadline: Deadline) -> tuple[np.ndarray, float] | None:
    """The predictions of `keep_cross_validation_predictions`, and the RMSE that H2O recorded for them."""
    output = (model.metalearner() if model.algo == STACKED else model)._model_json["output"]
    key = rest.key_of(output["cross_validation_holdout_predictions_frame_id"])
    if not (key and rest.describe_frame(key)):
        return None
    return frames.download(key, deadline=deadline).to_series().to_numpy(), output["cross_validation_metrics"]["RMSE"]


def _from_ensemble(model: Any, ensemble: Any, deadline: Deadline) -> tuple[np.ndarray, float] | None:
    """By default AutoML deletes those, but an ensemble keeps its members' as its metalearner's training frame.

    The metalearner has seen these rows, which flatters the ensemble slightly, and so counts against us.
    """
    output = ensemble._model_json["output"]
    key = rest.key_of(output["levelone_frame_id"])
    if output["stacking_strategy"] != "cross_validation" or not (key and rest.describe_frame(key)):
        return None
    if model.model_id == ensemble.model_id and (top := ensemble.metalearner()).algo == "glm":
        return frames.predict(top, frames.selection(key, ensemble.base_models), deadline), top.rmse(train=True)
    if model.model_id in ensemble.base_models:
        return frames.download(key, [model.model_id], deadline).to_series().to_numpy(), model.rmse(xval=True)
    return None


def _out_of_fold(model: Any, board: Board, deadline: Deadline) -> tuple[np.ndarray, float] | None:
    if found := _kept(model, deadline):
        return found
    ensembles = [key for key in board.scores if key.startswith("StackedEnsemble_")]
    widest = [key for key in ensembles if "AllModels" in key][:1]
    for key in [model.model_id] if model.algo == STACKED else dict.fromkeys([*ensembles[:1], *widest, *ensembles[1:3]]):
        with suppress(H2OResponseError):  # the user may have removed it
            if found := _from_ensemble(model, h2o.get_model(key), deadline):
                return found
    return None


def add_cross_validation(
    baseline: Baseline, board: Board, problem: Problem, metric: Metric, deadline: Deadline
) -> None:
    """Only if the rows are those that the model saw: out-of-fold predictions must give back their recorded RMSE."""
    model = baseline.model
    if not (recorded := model._model_json["output"]["cross_validation_metrics"]):
        return
    if (
        problem.folds is not None
        and (problem.folds_are_given or model.algo != STACKED)
        and recorded["nobs"] == problem.n
    ):
        baseline.fold_scores = _fold_scores(model, metric, problem.folds)
    if (found := _out_of_fold(model, board, deadline)) and len(found[0]) == problem.frame_rows:
        predictions, rows = found[0][problem.positions], problem.training
        if np.isclose(Metric("rmse").score(rows.y, predictions, rows.weights), found[1], rtol=1e-3, atol=0):
            baseline.out_of_fold = predictions
        else:
            baseline.fold_scores = None
