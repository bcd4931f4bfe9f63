"""Scores a file with a saved run."""

from pathlib import Path
from typing import Any

import polars as pl

from tcr_automl.data.closing_rows import rows_to_score
from tcr_automl.data.dataset import conform, levels_of, spellings_in
from tcr_automl.data.decoding import WESTERN
from tcr_automl.data.sources import read_files
from tcr_automl.data.writing import beside, with_number_types
from tcr_automl.errors import TcrError
from tcr_automl.loading import load


def predict(
    folder: Path,
    data: Path,
    given: dict[str, Any],
    *,
    typed: bool = False,
    coverage: float | None = None,
    portable: bool = False,
) -> tuple[pl.DataFrame, list[str]]:
    """The file's rows with a `predict` column, and notes on them.

    Args:
        folder: A saved run.
        data: The file or glob to score.
        given: Reading options, which override the run's.
        typed: Whether numbers from a text file get a number type. Otherwise each cell stays as it was written.
        coverage: With this, the rows also get `lower` and `upper`.
        portable: Whether to use the portable model.
    """
    run = load(folder, portable)
    formats, reading = run.formats, run.reading(**given)
    encoding = run.summary.get("config", {}).get("encoding") or WESTERN
    raw = read_files(data, reading, list(formats), assumed_encoding=encoding)
    raw = rows_to_score(raw, levels_of(formats))
    features, notes = conform(raw, reading, formats)
    if not features.height:
        raise TcrError(f"{data} has no rows to score.")
    table = raw.table
    if typed and raw.is_text:
        read = {spelt: features[name] for name, spelt in spellings_in(raw, formats).items()}
        table = with_number_types(table, read, raw.separator)
    return beside(table, run.predict_features(features, coverage)), notes
