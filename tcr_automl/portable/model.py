"""A weighted sum of native XGBoost boosters and small networks."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import xgboost as xgb

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.fit import to_dmatrix
from tcr_automl.networks.network import Network
from tcr_automl.parallel import core_count

CELLS_AT_ONCE = 20_000_000  # Rows are encoded in parts, which bounds the memory that one-hot columns take.


@dataclass(frozen=True, eq=False)
class NativeMember:
    kind: str
    model: xgb.Booster | Network
    coefficient: float = 1.0

    def times(self, factor: float) -> NativeMember:
        return replace(self, coefficient=self.coefficient * factor)


@dataclass(frozen=True, eq=False)
class NativeModel:
    encoding: Encoding
    members: tuple[NativeMember, ...]

    def _predict_part(self, features: pl.DataFrame) -> np.ndarray:
        # The quantile objective refuses any matrix without labels, even one that it only predicts.
        labels, total = np.zeros(features.height), np.zeros(features.height)
        matrix = to_dmatrix(self.encoding.encode(features), labels, self.encoding.feature_types, core_count())
        for member in self.members:
            if isinstance(member.model, Network):
                predictions = member.model.predict(features)
            else:
                member.model.set_param({"nthread": core_count()})
                predictions = member.model.predict(matrix, validate_features=False)
            total += member.coefficient * predictions.astype(float)
        return total

    def predict(self, features: pl.DataFrame) -> np.ndarray:
        is_one_hot = self.encoding.layout == "dense"
        width = sum(map(len, self.encoding.spans.values())) if is_one_hot else features.width
        parts = features.iter_slices(CELLS_AT_ONCE // width + 1)
        return np.concatenate([np.empty(0), *map(self._predict_part, parts)])
