"""Reads an AutoML run: its leader, its source, and the frames that they were trained and ranked on."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from statistics import mean
from typing import Any

import h2o
import numpy as np
from h2o.exceptions import H2OResponseError
from h2o.model import ModelBase

from tcr_automl.backends.h2o import translate
from tcr_automl.backends.h2o.rest import describe_frame, key_of, quiet
from tcr_automl.boosting.recipe import LOG_LINKS
from tcr_automl.errors import TcrError

COLUMNS = {"rmse": "rmse", "mse": "mse", "mae": "mae", "rmsle": "rmsle", "deviance": "mean_residual_deviance"}
SOURCES = {"xgboost": "XGBoost_", "gbm": "GBM_"}  # They are in order of preference, with the prefix of their ids.
STACKED = "stackedensemble"
NOT_MEANS = ("quantile", "laplace", "huber")  # H2O's XGBoost has none of these distributions.
AUTOML_PART = re.compile(r"(AutoML_\d+_\d{8}_\d+)_(?:training|validation|blending|leaderboard)_(.+)")
CUT_SHORT = 0.5  # A final fit with a smaller share of its fold models' trees was stopped by AutoML's clock.
TARGET_ENCODING = (
    "{} was trained with target encoding, which cannot be rebuilt from its parameters. Run AutoML without "
    "preprocessing=['target_encoding']."
)
CLASSIFICATION = (
    "This is a classification run, and tcr_automl retrofits regression only. If the target is a number, convert it "
    "with frame[target].asnumeric() and train again."
)


@dataclass(frozen=True)
class Board:
    scores: dict[str, dict[str, float]]  # They are by model id, in AutoML's order.
    metric: str
    leader: Any
    source: Any
    frames: dict[str, str | None] = field(default_factory=dict)  # They are by role, such as training.
    notes: tuple[str, ...] = ()


def number(cell: Any) -> float:
    return math.nan if cell in (None, "") else float(cell)


def recorded_rmse(model: Any, kind: str) -> float:
    """`kind` is training, validation or cross_validation."""
    metrics = model._model_json["output"][f"{kind}_metrics"]
    return number(metrics["RMSE"]) if metrics else math.nan


def earned_trees(model: Any) -> int:
    """The trees that stand for a model's scores: its own, or its fold models' if its final fit was cut short."""
    own, histories = translate.tree_count(model), model._model_json["output"].get("cv_scoring_history") or []
    in_folds = mean(history["number_of_trees"][-1] for history in histories) if histories else own
    return round(in_folds) if own < CUT_SHORT * in_folds else own


def encoded_columns(model: Any) -> list[str]:
    return [name for name in translate.predictors(model) if name.endswith("_te")]


def _check_source(model: Any) -> None:
    params = model.actual_params
    if model._model_json["output"]["model_category"] != "Regression":
        raise TcrError(CLASSIFICATION)
    if encoded_columns(model) and not params["training_frame"]:
        raise TcrError(TARGET_ENCODING.format(model.model_id))
    if params.get("offset_column"):
        remedy = "Subtract it from the target."
        if translate.objective_of(model) in LOG_LINKS:
            remedy = "Under a log link, divide the target by exp(offset), and use exp(offset) as the weights_column."
        raise TcrError(f"{model.model_id} has an offset_column, which is not supported. {remedy}")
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


@quiet()
def fetch_model(key: str) -> Any:
    try:
        return h2o.get_model(key)
    except H2OResponseError:
        raise TcrError(f"The model {key} was removed from the cluster. Load it, or train AutoML again.") from None


def _scores(state: dict[str, Any]) -> dict[str, dict[str, float]]:
    table = state["leaderboard_table"]
    if not state["leaderboard"]["models"]:
        raise TcrError(
            "The leaderboard is empty: AutoML finished no model. Raise max_runtime_secs, and look for failures in "
            "its event_log."
        )
    if "mae" not in table.col_header:
        raise TcrError(CLASSIFICATION)
    rows = [dict(zip(table.col_header, cells, strict=True)) for cells in table.cell_values]
    return {row["model_id"]: {name: number(row[column]) for name, column in COLUMNS.items()} for row in rows}


def _ranked(scores: dict[str, dict[str, float]], metric: str) -> list[str]:
    """One prediction below -1 makes a model's RMSLE NaN. Such models come last, in the order of their RMSE."""
    return sorted(scores, key=lambda key: [np.nan_to_num(scores[key][name], nan=math.inf) for name in (metric, "rmse")])


def _choose_source(candidates: Iterator[Any], leader: Any) -> Any:
    """The best that knows the leader's columns and was not cut short, or else the nearest to that."""
    columns, seen = set(translate.predictors(leader)), []
    for model in candidates:
        faults = (not columns <= set(translate.predictors(model)), earned_trees(model) > translate.tree_count(model))
        if not any(faults):
            return model
        seen.append((faults, model))
    return min(seen, key=lambda pair: pair[0])[1]


def _trained_for(distribution: str, ranked: list[str], fetch: Callable[[str], Any]) -> Iterator[Any]:
    """An ensemble does not count, since its metalearner turns its members back into a model of the mean."""
    able = (fetch(key) for key in ranked if key.startswith(("GBM_", "DeepLearning_")))
    return (model for model in able if model.actual_params["distribution"] == distribution)


def _frames(state: dict[str, Any], leader: Any) -> dict[str, str | None]:
    """The run reports the frames of its last train call, and the leader may come from an earlier one."""
    frames = {role: key_of(state[f"{role}_frame"]) for role in ("training", "validation", "blending", "leaderboard")}
    own = key_of(leader.actual_params["training_frame"])
    if not own or own == frames["training"] or not (call := AUTOML_PART.fullmatch(own)):
        return frames
    parts = {role: f"{call[1]}_{role}_{call[2]}" for role in ("training", "validation", "blending")}
    earlier: dict[str, str | None] = {role: key if describe_frame(key) else None for role, key in parts.items()}
    is_users = frames["leaderboard"] and not AUTOML_PART.fullmatch(frames["leaderboard"])
    return earlier | {"training": own, "leaderboard": frames["leaderboard"] if is_users else earlier["validation"]}


@quiet()
def read_board(automl: Any, metric: str | None = None) -> Board:
    """The leader and the source are the best under `metric`, by default what the run was trained or ranked for."""
    if isinstance(automl, ModelBase):
        return _alone(automl, metric)
    state, fetch = _state(automl), cache(fetch_model)
    scores = _scores(state)
    gbm = next((fetch(key) for key in scores if key.startswith(SOURCES["gbm"])), None)
    own_loss = gbm.actual_params["distribution"] if gbm and gbm.actual_params["distribution"] in NOT_MEANS else None
    sort_metric = state["leaderboard"]["sort_metric"].lower().replace("mean_residual_", "")
    ranked_by = metric or {None: sort_metric, "laplace": "mae"}.get(own_loss, "deviance")
    ranked = _ranked(scores, ranked_by)
    if not math.isfinite(scores[ranked[0]][ranked_by]):
        raise TcrError(f"No model on the leaderboard has a finite {ranked_by}. Choose another metric, or distribution.")
    # Each model's deviance is in its own distribution, so only those of one distribution can be ranked by it.
    leader = next(_trained_for(own_loss, ranked, fetch)) if own_loss and ranked_by == "deviance" else fetch(ranked[0])
    prefixes = [SOURCES["gbm"]] if own_loss else SOURCES.values()
    families = [[key for key in ranked if key.startswith(prefix)] for prefix in prefixes]
    if not any(families):
        found = ", ".join(sorted({key.split("_")[0] for key in scores}))
        raise TcrError(
            f"The leaderboard has no XGBoost and no GBM to retrofit, only {found}. Allow one of them in include_algos "
            "or exclude_algos, or raise max_runtime_secs. H2O has no XGBoost on Windows, Apple silicon or Linux Arm."
        )
    source = _choose_source(map(fetch, next(filter(None, families))), leader)
    _check_source(source)
    note = f"The leader is {leader.model_id}, the best by {ranked_by}, and not the first on AutoML's leaderboard."
    notes = () if leader.model_id == next(iter(scores)) else (note,)
    return Board(scores, ranked_by, leader, source, _frames(state, leader), notes)
