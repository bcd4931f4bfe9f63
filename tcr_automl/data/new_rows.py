"""Frames of new rows as a model's own columns."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.data.dataset import conform
from tcr_automl.data.formats import Format
from tcr_automl.data.raw import Raw
from tcr_automl.data.settings import Kind, Reading


def formats_of(
    kinds: Mapping[str, Kind], levels: Mapping[str, list[str]], stored: Mapping[str, dict[str, Any]]
) -> dict[str, Format]:
    """The format of each of a model's columns. A run that read no file still knows their kinds and levels."""
    formats = {name: Format.validated(**stored.get(name, {"kind": kind})) for name, kind in kinds.items()}
    # A level that only the test rows had is as new to the model as any other.
    return {name: format.updated(levels=levels.get(name, format.levels)) for name, format in formats.items()}


def features_of(table: pl.DataFrame, formats: Mapping[str, Format], reading: Reading) -> pl.DataFrame:
    """Columns are found by name, and others are passed over. What a command would note is a warning here."""
    features, notes = conform(Raw.of(table), reading, formats)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return features


def without_marker(table: pl.DataFrame, missing: float | None) -> pl.DataFrame:
    """The table with gaps where it holds the number that stands for one."""
    if missing is None or np.isnan(missing):
        return table
    return table.with_columns(pl.selectors.numeric().cast(pl.Float64).replace(missing, None))
