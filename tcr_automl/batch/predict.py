"""Scores a file with a saved run."""

from pathlib import Path
from typing import Any

import polars as pl
import yaml

from tcr_automl.backends.saved import saved_predictions
from tcr_automl.data.dataset import conform, with_known_levels
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import read_files
from tcr_automl.data.writing import beside
from tcr_automl.errors import TcrError
from tcr_automl.result.folder import read_summary

INHERITED = ("missing", "decimal", "date_order", "encoding")  # new rows are likely to be written like the old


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
    predictions = saved_predictions(folder, saved, layout, features)
    return beside(table, pl.DataFrame({"predict": predictions})), notes
