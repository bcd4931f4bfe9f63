"""Predicts with the model in a run folder, whichever backend wrote it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.errors import TcrError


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


def saved_predictions(
    folder: Path, saved: dict[str, Any], layout: dict[str, Any], features: pl.DataFrame
) -> np.ndarray:
    """`saved` is the `model` entry of result.json, and `layout` the `encoding` entry of params.yaml."""
    if "h2o_version" in saved:
        return _in_h2o(folder, saved, features)
    from tcr_automl.backends.sklearn.models import predict_saved
    from tcr_automl.boosting.encoding import Encoding

    return predict_saved(folder, saved, Encoding(**layout), features)
