"""Scores a file with a saved run."""

from pathlib import Path
from typing import Any

import polars as pl
import yaml

from tcr_automl.backends.saved import saved_predictions
from tcr_automl.data.closing_rows import rows_to_score
from tcr_automl.data.dataset import conform, levels_of, spellings_in
from tcr_automl.data.decoding import WESTERN
from tcr_automl.data.formats import Format
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import read_files
from tcr_automl.data.writing import beside, with_number_types
from tcr_automl.errors import TcrError
from tcr_automl.result.folder import read_summary

INHERITED = ("missing", "decimal", "date_order")  # New rows are likely to be written like the old.


def _formats(summary: dict[str, Any], model_levels: dict[str, list[str]]) -> dict[str, Format]:
    """The format of each of the model's columns. A run that stored none still knows their kinds and levels."""
    stored = summary.get("formats", {})
    formats = {}
    for name, kind in summary["data"]["columns"].items():
        format = Format.validated(**stored.get(name, {"kind": kind}))
        # A level that only the test rows had is as new to the model as any other.
        formats[name] = format.updated(levels=model_levels.get(name, format.levels))
    return formats


def _reading(config: dict[str, Any], given: dict[str, Any]) -> Reading:
    inherited = {key: config[key] for key in INHERITED if key in config}
    if given.get("header") is False:
        inherited["column_names"] = config.get("column_names")
    return Reading(**inherited | given)


def predict(folder: Path, data: Path, given: dict[str, Any], *, typed: bool = False) -> tuple[pl.DataFrame, list[str]]:
    """The file's rows with a `predict` column, and notes on them.

    Args:
        folder: A saved run.
        data: The file or glob to score.
        given: Reading options, which override the run's.
        typed: Whether numbers from a text file get a number type. Otherwise each cell stays as it was written.
    """
    summary = read_summary(folder)
    if (saved := summary.get("model")) is None:
        raise TcrError(f"{folder} holds baseline scores, and no model.")
    layout = yaml.safe_load((folder / "params.yaml").read_text(encoding="utf-8"))["encoding"]
    config, formats = summary.get("config", {}), _formats(summary, layout["levels"])
    reading = _reading(config, given)
    raw = read_files(data, reading, list(formats), assumed_encoding=config.get("encoding") or WESTERN)
    raw = rows_to_score(raw, levels_of(formats))
    features, notes = conform(raw, reading, formats)
    if not features.height:
        raise TcrError(f"{data} has no rows to score.")
    table = raw.table
    if typed and raw.is_text:
        read = {spelt: features[name] for name, spelt in spellings_in(raw, formats).items()}
        table = with_number_types(table, read, raw.separator)
    predictions = saved_predictions(folder, saved, layout, features)
    return beside(table, pl.DataFrame({"predict": predictions})), notes
