"""Predicts with a saved H2O model: in the user's cluster if they are connected to one, and else in one of ours."""

from pathlib import Path
from typing import Any

import h2o
import numpy as np
import polars as pl
from h2o.exceptions import H2OResponseError

from tcr_automl.backends.h2o import frames, models, rest, session
from tcr_automl.errors import TcrError


class SavedModel:
    def __init__(self, folder: Path, saved: dict[str, Any]) -> None:
        """`saved` is the `model` entry of result.json."""
        self.folder, self.name, self.training_began = folder, saved["id"], saved.get("training_began")

    @rest.quiet()
    def _in_cluster(self, *, may_replace: bool) -> Any:
        """H2O loads a model under the name that it had, and would silently replace another of that name."""
        try:
            namesake = h2o.get_model(self.name)
        except H2OResponseError:
            namesake = None
        if namesake and models.training_began(namesake) == self.training_began:
            return namesake
        if namesake and not may_replace:
            raise TcrError(
                f"The H2O cluster has a model named {self.name}, which loading {self.folder} would replace. Remove "
                "it with h2o.remove, or use another cluster."
            )
        model = models.load(self.folder)
        self.training_began = models.training_began(model)
        return model

    def _predict(self, features: pl.DataFrame, *, may_replace: bool) -> np.ndarray:
        return frames.predict_table({"saved": self._in_cluster(may_replace=may_replace)}, features)["saved"]

    def predict(self, features: pl.DataFrame) -> np.ndarray:
        if h2o.connection() and h2o.connection().connected:
            return self._predict(features, may_replace=False)
        with session.cluster():
            return self._predict(features, may_replace=True)
