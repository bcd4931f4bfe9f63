"""Reads an AutoML run: its leader, its source, and the frames that they were trained and ranked on."""

import math
from dataclasses import dataclass, field
from typing import Any

import h2o
from h2o.exceptions import H2OResponseError
from h2o.model import ModelBase

from tcr_automl.backends.h2o.rest import key_of
from tcr_automl.errors import TcrError

COLUMNS = {"rmse": "rmse", "mse": "mse", "mae": "mae", "rmsle": "rmsle", "deviance": "mean_residual_deviance"}
SOURCES = {"xgboost": "XGBoost_", "gbm": "GBM_"}  # in order of preference, with AutoML's prefix of their ids
CLASSIFICATION = (
    "This is a classification run, and tcr_automl retrofits regression only. If the target is a number, convert it "
    "with frame[target].asnumeric() and train again."
)


@dataclass(frozen=True)
class Board:
    scores: dict[str, dict[str, float]]  # by model id, in AutoML's order
    metric: str
    leader: Any
    source: Any
    frames: dict[str, str | None] = field(default_factory=dict)  # training, validation, blending, leaderboard


def number(cell: Any) -> float:
    return math.nan if cell in (None, "") else float(cell)


def _check_source(model: Any) -> None:
    params = model.actual_params
    if model._model_json["output"]["model_category"] != "Regression":
        raise TcrError(CLASSIFICATION)
    if any(str(name).endswith("_te") for name in model._model_json["output"]["names"]) and not params["training_frame"]:
        raise TcrError(
            f"{model.model_id} was trained with target encoding, which cannot be rebuilt from its parameters. "
            "Run AutoML without preprocessing=['target_encoding']."
        )
    if params.get("offset_column"):
        raise TcrError(f"{model.model_id} has an offset_column, which is not supported. Subtract it from the target.")
    if params["categorical_encoding"] not in ("AUTO", "OneHotInternal", "Enum", None):
        raise TcrError(
            f"{model.model_id} uses categorical_encoding={params['categorical_encoding']!r}, which is not supported. "
            "Train it with the default encoding."
        )


def _alone(model: Any, metric: str | None) -> Board:
    if model._model_json is None:
        raise TcrError("The model is not trained. Call its train method first.")
    if model.algo not in SOURCES:
        raise TcrError(f"A {model.algo} model cannot be retrofitted. Pass the AutoML run, or an XGBoost or GBM model.")
    _check_source(model)
    output = model._model_json["output"]
    scored = output["cross_validation_metrics"] or output["validation_metrics"]
    names = {"rmse": "RMSE", "mse": "MSE"}
    scores = {name: number(scored[names.get(name, column)]) for name, column in COLUMNS.items()} if scored else {}
    frames = {"training": key_of(model.actual_params["training_frame"])}
    return Board({model.model_id: scores}, metric or "rmse", model, model, frames)


def _state(automl: Any) -> dict[str, Any]:
    if not hasattr(type(automl), "leaderboard"):
        raise TcrError(f"Expected an H2OAutoML run or an H2O XGBoost model, but got a {type(automl).__name__}.")
    if getattr(automl, "_job", True) is None:
        raise TcrError("This H2OAutoML is not trained, so its leaderboard is empty. Call its train method first.")
    try:
        state: dict[str, Any] = h2o.api(f"GET /99/AutoML/{automl.key}")
    except H2OResponseError:
        raise TcrError(f"The AutoML run {automl.key} was removed from the cluster. Train it again.") from None
    return state


def _model(key: str) -> Any:
    try:
        return h2o.get_model(key)
    except H2OResponseError:
        raise TcrError(f"The model {key} was removed from the cluster. Load it, or train AutoML again.") from None


def read_board(automl: Any, metric: str | None = None) -> Board:
    """The leader and the source are the best under `metric`, by default the leaderboard's."""
    if isinstance(automl, ModelBase):
        return _alone(automl, metric)
    state = _state(automl)
    table = state["leaderboard_table"]
    if not state["leaderboard"]["models"]:
        raise TcrError(
            "The leaderboard is empty: AutoML finished no model. Raise max_runtime_secs, and look for failures in "
            "its event_log."
        )
    if "mae" not in table.col_header:
        raise TcrError(CLASSIFICATION)
    rows = [dict(zip(table.col_header, cells, strict=True)) for cells in table.cell_values]
    scores = {row["model_id"]: {name: number(row[column]) for name, column in COLUMNS.items()} for row in rows}
    metric = metric or state["leaderboard"]["sort_metric"].lower().replace("mean_residual_", "")
    ranked = sorted((key for key in scores if math.isfinite(scores[key][metric])), key=lambda key: scores[key][metric])
    if not ranked:
        raise TcrError(f"No model on the leaderboard has a finite {metric}. Choose another metric, or distribution.")
    source = next((key for prefix in SOURCES.values() for key in ranked if key.startswith(prefix)), None)
    if source is None:
        found = ", ".join(sorted({key.split("_")[0] for key in scores}))
        raise TcrError(
            f"The leaderboard has no XGBoost and no GBM to retrofit, only {found}. Allow one of them in include_algos "
            "or exclude_algos, or raise max_runtime_secs. H2O has no XGBoost on Windows, Apple silicon or Linux Arm."
        )
    models = {key: _model(key) for key in {ranked[0], source}}
    _check_source(models[source])
    frames = {role: key_of(state[f"{role}_frame"]) for role in ("training", "validation", "blending", "leaderboard")}
    return Board(scores, metric, models[ranked[0]], models[source], frames)
