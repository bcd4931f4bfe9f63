"""Predicts with a saved H2O model: in the user's cluster if they are connected to one, and else in one of ours."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import h2o
import numpy as np
import polars as pl
from h2o.exceptions import H2OResponseError

from tcr_automl.backends.h2o import frames, models, rest, session
from tcr_automl.data.arrays import as_table
from tcr_automl.errors import TcrError


def table_of(rows: Any, names: list[str]) -> pl.DataFrame:
    if not isinstance(rows, h2o.H2OFrame):
        return as_table(rows)
    with rest.quiet():
        return frames.download(rows.frame_id, names)


class SavedModel:
    def __init__(self, folder: Path, saved: dict[str, Any]) -> None:
        """`saved` is the `model` entry of result.json."""
        self.folder, self.name, self.training_began = folder, saved["id"], saved.get("training_began")

    def _in_cluster(self) -> Any:
        """H2O loads a model under the name that it had, and would silently replace another of that name."""
        try:
            model = h2o.get_model(self.name)
        except H2OResponseError:
            model = models.load(self.folder)
            self.training_began = models.training_began(model)
        if models.training_began(model) != self.training_began:
            raise TcrError(
                f"The H2O cluster has a model named {self.name}, which loading {self.folder} would replace. Remove "
                "it with h2o.remove, or use another cluster."
            )
        return model

    def predict(self, features: pl.DataFrame) -> np.ndarray:
        is_connected = h2o.connection() and h2o.connection().connected
        with nullcontext() if is_connected else session.cluster(), rest.quiet():
            return frames.predict_table({"saved": self._in_cluster()}, features)["saved"]
