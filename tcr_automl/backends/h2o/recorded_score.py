"""Checks that our rows, columns and loss give back what H2O recorded for the leader, before anything is judged."""

import math
from typing import Any

import numpy as np

from tcr_automl.backends.h2o import translate
from tcr_automl.backends.h2o.board import recorded_rmse
from tcr_automl.backends.h2o.ensembles import Composition
from tcr_automl.backends.h2o.measurer import H2OMeasurer
from tcr_automl.backends.h2o.remote_rows import SAME_SCORE
from tcr_automl.backends.h2o.training_data import HOLDOUT
from tcr_automl.boosting.losses import RMSE, Loss, Pinball
from tcr_automl.clock import Deadline
from tcr_automl.errors import TcrError
from tcr_automl.problem.models import Baseline
from tcr_automl.problem.problem import Problem

SCORED_ON_ALL_ROWS = ("xgboost", "gbm", "glm")  # A forest's training score is out of bag, and a network's is sampled.


def _expect(what: str, ours: float, recorded: float | None) -> None:
    if recorded is not None and math.isfinite(recorded) and not math.isclose(ours, recorded, rel_tol=SAME_SCORE):
        raise TcrError(
            f"These rows do not give back what H2O recorded for the leader: {what} is {ours:.6g} here and "
            f"{recorded:.6g} there. They are not the rows that it was trained or ranked on, as happens with a sample "
            "for training_frame, or with two train calls under one project_name. Pass the leader's own training rows "
            "as training_frame, or pass a holdout."
        )


def _check_scores(leader: Baseline, problem: Problem, rows: np.ndarray, predictions: np.ndarray) -> None:
    losses: dict[str, Loss] = {"rmse": RMSE}
    if isinstance(problem.loss, Pinball) and translate.objective_of(leader.model) == "reg:quantileerror":
        losses["deviance"] = problem.loss
    for name, loss in losses.items():
        score = loss.score(problem.rows.y[rows], predictions, problem.rows.weights[rows])
        _expect(f"its {loss.label}", score, leader.scores.get(name))


def _check_training_rows(part: Any, measurer: H2OMeasurer, deadline: Deadline) -> None:
    problem, metrics = measurer.remote.problem, part._model_json["output"]
    rows = problem.training
    if part.algo in SCORED_ON_ALL_ROWS:
        _expect("the number of rows", problem.n, metrics["training_metrics"]["nobs"])
        score = RMSE.score(rows.y, measurer.remote.predict(part, np.arange(problem.n), deadline), rows.weights)
        _expect(f"the training RMSE of {part.model_id}", score, recorded_rmse(part, "training"))
    elif folds := metrics["cross_validation_metrics"]:
        _expect("the number of rows", problem.n, folds["nobs"])


def check_recorded_score(leader: Baseline, composition: Composition, measurer: H2OMeasurer, deadline: Deadline) -> None:
    """With the user's holdout the deployed leader is itself scored, so its history does not matter."""
    problem = measurer.remote.problem
    held_out = np.arange(problem.n, len(problem.rows))
    if problem.holdout:
        if problem.holdout.name != HOLDOUT and problem.holdout.total_rows == len(held_out):
            _check_scores(leader, problem, held_out, measurer.predict(leader, held_out, deadline).whole)
    elif problem.unseen is not None:
        _check_scores(leader, problem, problem.unseen, measurer.predict(leader, problem.unseen, deadline).whole)
    elif not measurer.out_of_fold(leader, deadline):
        parts = sorted(composition.parts.values(), key=lambda part: part.algo not in SCORED_ON_ALL_ROWS)
        _check_training_rows(parts[0] if parts else measurer.board.source, measurer, deadline)
