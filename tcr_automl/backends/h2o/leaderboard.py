"""AutoML's models and ours on one board. No score on it is weighted by us, or comes from training rows."""

from typing import Any

import h2o
import polars as pl

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.board import COLUMNS
from tcr_automl.boosting.losses import NAMES, Metric
from tcr_automl.boosting.rows import Rows


def rescored(keys: list[str], rows: Rows, power: float) -> dict[str, dict[str, float]]:
    names = [name for name in NAMES if name != "rmsle" or rows.y.min() > -1]
    predictions = frames.predict_table({key: h2o.get_model(key) for key in keys}, rows.features)
    return {
        key: {name: Metric(name, power).score(rows.y, predicted, rows.weights) for name in names}
        for key, predicted in predictions.items()
    }


def as_frame(scores: dict[str, dict[str, float]], basis: dict[str, str], metric: str) -> Any:
    rows = [
        {"model_id": key, **{column: own.get(name) for name, column in COLUMNS.items()}, "basis": basis[key]}
        for key, own in scores.items()
    ]
    schema = {"model_id": pl.String, **dict.fromkeys(COLUMNS.values(), pl.Float64), "basis": pl.String}
    table = pl.DataFrame(rows, schema=schema).fill_nan(None).sort(COLUMNS[metric], nulls_last=True, maintain_order=True)
    return frames.upload(table, rest.new_key("leaderboard"))
