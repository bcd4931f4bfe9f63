"""Scores a file with a saved run."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml

from tcr_automl.data.dataset import conform, with_known_levels
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import read_files
from tcr_automl.data.writing import beside
from tcr_automl.errors import TcrError
from tcr_automl.result.folder import read_summary

INHERITED = ("missing", "decimal", "date_order", "encoding")  # new rows are likely to be written like the old


def _in_h2o(folder: Path, saved: dict[str, Any], features: pl.DataFrame) -> np.ndarray:
    if saved["h2o_version"] != (installed := version("h2o")):
        raise TcrError(
            f"The model was saved by H2O {saved['h2o_version']}, and H2O {installed} cannot load it. Install "
            f"h2o=={saved['h2o_version']}, or refit it from params.yaml and the weights in rows.parquet."
        )
    from tcr_automl.backends.h2o import session

    session.start(None, None)
    from tcr_automl.backends.h2o import frames, models

    with session.cluster():
        return frames.predict_table({"saved": models.load(folder)}, features)["saved"]


def _in_xgboost(folder: Path, layout: dict[str, Any], features: pl.DataFrame) -> np.ndarray:
    import xgboost as xgb

    from tcr_automl.boosting.encoding import Encoding

    booster = xgb.Booster(model_file=folder / "model.ubj")
    return np.asarray(
        booster.inplace_predict(Encoding(**layout).encode(features), validate_features=False), dtype=float
    )


def predict(folder: Path, data: Path, given: dict[str, Any]) -> tuple[pl.DataFrame, list[str]]:
    """The file's rows with a `predict` column, and notes on them. `given` are reading options."""
    summary = read_summary(folder)
    if (saved := summary.get("model")) is None:
        raise TcrError(f"{folder} holds baseline scores, and no model.")
    config, kinds = summary.get("config", {}), summary["data"]["columns"]
    reading = Reading(**{key: config[key] for key in INHERITED if key in config} | given)
    table, features = conform(read_files(data, reading, list(kinds)), reading, kinds)
    if not table.height:
        raise TcrError(f"{data} has no rows to score.")
    layout = yaml.safe_load((folder / "params.yaml").read_text(encoding="utf-8"))["encoding"]
    features, notes = with_known_levels(features, layout["levels"])
    predictions = _in_h2o(folder, saved, features) if "h2o_version" in saved else _in_xgboost(folder, layout, features)
    return beside(table, pl.DataFrame({"predict": predictions})), notes
