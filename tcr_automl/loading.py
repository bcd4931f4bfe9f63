"""Run folders as models that predict."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from tcr_automl.backends.saved import local_table, portable_predictor, saved_predictor
from tcr_automl.data.new_rows import features_of, formats_of, without_marker
from tcr_automl.data.settings import Reading
from tcr_automl.errors import TcrError
from tcr_automl.intervals import conformal
from tcr_automl.portable import files
from tcr_automl.result.folder import read_summary

INHERITED = ("missing", "decimal", "date_order")  # New rows are likely to be written like the old.


class SavedRun:
    """The model of a run folder. `load` returns one.

    Attributes:
        summary: The content of result.json.
        formats: How each of the model's columns was written in training.
    """

    def __init__(self, folder: Path, *, portable: bool) -> None:
        self.summary = summary = read_summary(folder, with_model=not portable)
        if (saved := summary.get("model")) is None:
            raise TcrError(f"{folder} holds baseline scores, and no model.")
        encoding = yaml.safe_load((folder / "params.yaml").read_text(encoding="utf-8"))["encoding"]
        self.formats = formats_of(summary["data"]["columns"], encoding["levels"], summary.get("formats", {}))
        self._folder = folder / files.FOLDER if portable else folder
        self._predict = portable_predictor(self._folder) if portable else saved_predictor(folder, saved, encoding)

    def reading(self, **given: Any) -> Reading:
        """How new rows are read: by these options, and else by the run's."""
        config = self.summary.get("config", {})
        inherited = {key: config[key] for key in INHERITED if key in config}
        if given.get("header") is False:
            inherited["column_names"] = config.get("column_names")
        return Reading(**inherited | given)

    @cached_property
    def _intervals(self) -> conformal.Intervals:
        if not (file := self._folder / conformal.FILE).exists():
            raise TcrError(
                f"{self._folder} has no prediction intervals: its model's errors were not measured, or release 0.1.0 "
                "saved it. Run it again."
            )
        return conformal.Intervals.read(file)

    def predict_features(self, features: pl.DataFrame, coverage: float | None = None) -> pl.DataFrame:
        """As `predict`, for the model's own columns in the types that they had in training."""
        features = without_marker(features, self.summary["model"].get("missing"))
        return conformal.predicted(self._predict, features, coverage, lambda: self._intervals)

    def predict(self, rows: Any, coverage: float | None = None) -> pl.DataFrame:
        """Predicts these rows, as `Result.predict` does.

        Args:
            rows: A pandas, Polars or H2O frame with the model's columns, in any order.
            coverage: The share of actual values that the intervals are to hold, such as 0.9.

        Returns:
            A Polars frame with `predict`, and with a coverage also `lower` and `upper`.
        """
        table = local_table(rows, list(self.formats))
        return self.predict_features(features_of(table, self.formats, self.reading()), coverage)


def load(folder: str | PathLike[str], portable: bool = False) -> SavedRun:
    """Opens a run folder, to predict with its model.

    An H2O model is loaded into the cluster that you are connected to. Without one, a private H2O is started, which
    ends with your program. H2O deserialises the model, so load only folders that you trust.

    Args:
        folder: What `Result.save` or `tcr-automl run` wrote.
        portable: Use the natively trained model, which needs no Java and works under any version of H2O.

    Returns:
        An object whose `predict(rows, coverage=None)` is that of `Result`.

    Raises:
        TcrError: The folder is no whole run, or lacks the model that was asked for.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from sklearn.datasets import make_friedman1
        >>> from tcr_automl import RetrofitRegressor
        >>> X, y = make_friedman1(2000, noise=1, random_state=0)
        >>> result = RetrofitRegressor(n_trials=3, methods=[], max_trees=50, stack=False).fit(X, y).result_
        >>> with TemporaryDirectory() as folder:
        ...     load(result.save(folder), portable=True).predict(X[:3], coverage=0.9).columns
        ['predict', 'lower', 'upper']
    """
    return SavedRun(Path(folder).expanduser().absolute(), portable=portable)
