"""Predicts with the model in a run folder, whichever backend wrote it. Each is imported only when it is needed."""

import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.data.arrays import as_table
from tcr_automl.errors import TcrError

Predict = Callable[[pl.DataFrame], np.ndarray]


def _in_h2o(folder: Path, saved: dict[str, Any]) -> Predict:
    if saved["h2o_version"] != (installed := version("h2o")):
        raise TcrError(
            f"The model was saved by H2O {saved['h2o_version']}, and H2O {installed} cannot load it. Use the folder's "
            f"portable model, install h2o=={saved['h2o_version']}, or refit it from params.yaml and rows.parquet."
        )

    if "h2o" not in sys.modules:
        from tcr_automl.backends.h2o import session

        session.start(None, None)  # There is no cluster to use, so Java starts while Python imports.
    from tcr_automl.backends.h2o.saved_model import SavedModel

    return SavedModel(folder, saved).predict


def saved_predictor(folder: Path, saved: dict[str, Any], encoding: dict[str, Any]) -> Predict:
    """`saved` is the `model` entry of result.json, and `encoding` that of params.yaml."""
    if "h2o_version" in saved:
        return _in_h2o(folder, saved)
    from tcr_automl.backends.sklearn.models import read_saved
    from tcr_automl.boosting.encoding import Encoding

    return read_saved(folder, saved, Encoding(**encoding)).predict


def portable_predictor(folder: Path) -> Predict:
    from tcr_automl.portable.files import read_portable

    if not folder.is_dir():
        raise TcrError(
            f"{folder.parent} has no portable model: its search trained none, or release 0.1.0 saved it. Run it again."
        )
    return read_portable(folder).predict


def local_table(rows: Any, names: list[str]) -> pl.DataFrame:
    """At least these columns of a frame, which may lie in an H2O cluster."""
    if "h2o" not in sys.modules:
        return as_table(rows)
    from tcr_automl.backends.h2o.frames import table_of

    return table_of(rows, names)
