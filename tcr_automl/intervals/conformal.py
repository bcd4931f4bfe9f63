"""Intervals whose width follows the size of the errors, calibrated on rows that the model never saw.

A small booster learns the size of the errors from the features and the prediction. Each calibration row's error is
divided by the size that a fit without that row expected. A quantile of those ratios then sets the width.
"""

import base64
import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import xgboost as xgb

from tcr_automl.boosting.cross_fit import Helper
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import some
from tcr_automl.errors import TcrError
from tcr_automl.parallel import core_count

FILE = "intervals.json"
USUAL_COVERAGE = 0.9
MOST_ROWS = 20_000  # So many rows fix a coverage of 90% to within half a point.
LEAST_ROWS_FOR_SIZES = 200  # Fewer rows cannot tell where errors are larger, so all intervals get one width.
FOLDS = 5
TREES = {"eta": 0.1, "max_depth": 4, "min_child_weight": 15, "subsample": 0.7, "colsample_bylevel": 0.5, "max_bin": 64}
SIZE_MODEL = Recipe(TREES | {"objective": "reg:gamma"}, rounds=50)
LEAST_SIZE = 0.05  # No error counts as less than this share of the mean one, so that no interval shrinks to a point.
POWERS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2)  # The width grows with the expected size to one of these powers.
BANDS, LEAST_IN_A_BAND = 5, 0.85  # Narrow intervals must not be bought by failing low or high predictions.


def _ratios(errors: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """The middle of the errors in units of their size, which is off zero for a quantile model, and each distance."""
    centre = float(np.median(errors / sizes))
    return centre, np.abs(errors / sizes - centre)


def _best_power(errors: np.ndarray, sizes: np.ndarray, predictions: np.ndarray) -> float:
    """The power that gives the narrowest usual intervals, among those that cover each band of the predictions."""
    bands = np.array_split(np.argsort(predictions, kind="stable"), BANDS)

    def shortfall_and_width(power: float) -> tuple[float, float]:
        distances = _ratios(errors, sizes**power)[1]
        reach = np.quantile(distances, USUAL_COVERAGE)
        worst = min(np.mean(distances[band] <= reach) for band in bands)
        return max(LEAST_IN_A_BAND - worst, 0), reach * np.mean(sizes**power)

    return min(POWERS, key=shortfall_and_width)


def _helper(encoding: Encoding, features: pl.DataFrame, predictions: np.ndarray) -> Helper:
    return Helper(encoding.encode(features), encoding.feature_types).beside(predictions)


@dataclass(frozen=True, eq=False)
class Intervals:
    encoding: Encoding
    size_model: xgb.Booster | None  # There is none when all intervals have one width.
    power: float
    centre: float
    distances: np.ndarray  # They ascend, and there is one for each calibration row.
    never_negative: bool

    @classmethod
    def calibrate(
        cls, rows: Rows, predictions: np.ndarray, units: np.ndarray, encoding: Encoding, *, never_negative: bool
    ) -> Self:
        """`predictions` are of a model that saw none of these rows. Errors within one of the `units` may be alike."""
        used, encoding = some(np.arange(len(rows)), MOST_ROWS, 0), replace(encoding, layout="codes")
        rows, predictions, units = rows[used], predictions[used], units[used]
        errors, sizes, power, size_model = rows.y - predictions, np.ones(len(rows)), 0.0, None
        if len(rows) >= LEAST_ROWS_FOR_SIZES and np.ptp(units) and errors.any():
            helper = _helper(encoding, rows.features, predictions)
            seen = np.abs(errors) / np.abs(errors).mean() + LEAST_SIZE
            sizes = helper.out_of_fold(SIZE_MODEL, seen, units, FOLDS)
            if power := _best_power(errors, sizes, predictions):
                size_model = helper.fit(SIZE_MODEL, seen, np.arange(len(rows)), threads=core_count())
        centre, distances = _ratios(errors, sizes**power)
        return cls(encoding, size_model, power, centre, np.sort(distances), never_negative)

    @property
    def most_coverage(self) -> float:
        return len(self.distances) / (len(self.distances) + 1)

    def _reach(self, coverage: float) -> float:
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise TcrError(f"coverage must lie between 0 and 1, such as 0.9 for 90%; got {coverage!r}.")
        count = len(self.distances)
        # A new row's distance is as likely to take any place among these, which is what makes the coverage hold.
        place = math.ceil(round((count + 1) * coverage, 9))
        if place > count:
            most = math.floor(1e4 * self.most_coverage) / 1e4
            raise TcrError(f"The {count:,} rows that measured this model support a coverage of {most:g} at most.")
        return float(self.distances[place - 1])

    def _sizes(self, features: pl.DataFrame, predictions: np.ndarray) -> np.ndarray:
        if self.size_model is None or not features.height:
            return np.ones(features.height)
        sizes = _helper(self.encoding, features, predictions).predict(self.size_model, threads=core_count())
        return np.asarray(sizes**self.power)

    def around(self, predictions: np.ndarray, features: pl.DataFrame, coverage: float) -> pl.DataFrame:
        """Each row's `predict`, `lower` and `upper`. An interval always holds its prediction."""
        reach, sizes = self._reach(coverage), self._sizes(features, predictions)
        lower, upper = (predictions + (self.centre + side * reach) * sizes for side in (-1, 1))
        if self.never_negative:
            lower, upper = np.maximum(lower, 0), np.maximum(upper, 0)
        bounds = {"lower": np.minimum(lower, predictions), "upper": np.maximum(upper, predictions)}
        return pl.DataFrame({"predict": predictions, **bounds})

    def write(self, file: Path) -> None:
        booster = None if self.size_model is None else base64.b64encode(self.size_model.save_raw("ubj")).decode()
        saved = vars(self) | {"encoding": asdict(self.encoding), "size_model": booster}
        file.write_text(json.dumps(saved | {"distances": self.distances.tolist()}), encoding="utf-8")

    @classmethod
    def read(cls, file: Path) -> Self:
        saved = json.loads(file.read_text(encoding="utf-8"))
        booster = saved["size_model"] and xgb.Booster(model_file=bytearray(base64.b64decode(saved["size_model"])))
        parts = {"encoding": Encoding(**saved["encoding"]), "distances": np.array(saved["distances"])}
        return cls(**saved | parts | {"size_model": booster})


def predicted(
    predict: Callable[[pl.DataFrame], np.ndarray],
    features: pl.DataFrame,
    coverage: float | None,
    intervals: Callable[[], Intervals],
) -> pl.DataFrame:
    """What users get from `predict`. The intervals are asked for only if there is a coverage."""
    predictions = predict(features) if features.height else np.empty(0)
    if coverage is None:
        return pl.DataFrame({"predict": predictions})
    return intervals().around(predictions, features, coverage)
