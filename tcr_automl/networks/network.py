"""A trained network, and a ridge regression as the network that has no hidden layer."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.linear_model import RidgeCV

from tcr_automl.boosting.rows import Rows
from tcr_automl.networks.ramps import ColumnRamps, Ramps

Layer = tuple[np.ndarray, np.ndarray]  # The weights are inputs x units, and there is a bias for each unit.
PREDICTED_ROWS = 20_000  # Rows are predicted in parts, which bounds the memory.
RIDGE_PENALTIES = np.logspace(-2, 3, 6)


def forward(layers: list[Layer], inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs, then the output of each layer. All layers but the last are rectified."""
    outputs = [inputs]
    for number, (weights, biases) in enumerate(layers, start=1):
        summed = outputs[-1] @ weights
        summed += biases
        outputs.append(np.maximum(summed, 0, out=summed) if number < len(layers) else summed)
    return outputs


@dataclass(frozen=True, eq=False)
class Network:
    """The first layer takes the ramps as they are, and the last gives the target in its own units."""

    ramps: Ramps
    layers: list[Layer]

    def predict(self, table: pl.DataFrame) -> np.ndarray:
        parts = [forward(self.layers, self.ramps.apply(part))[-1][:, 0] for part in table.iter_slices(PREDICTED_ROWS)]
        return np.concatenate([np.empty(0), *parts])

    def as_dict(self) -> dict[str, Any]:
        layers = [{"weights": weights.tolist(), "biases": biases.tolist()} for weights, biases in self.layers]
        return {"ramps": [asdict(column) for column in self.ramps.columns], "layers": layers}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        ramps = Ramps(tuple(ColumnRamps(**column) for column in saved["ramps"]))
        return cls(ramps, [(np.array(layer["weights"]), np.array(layer["biases"])) for layer in saved["layers"]])


def ridge(ramps: Ramps, rows: Rows) -> Network:
    inputs = ramps.apply(rows.features).astype(float)
    spread = np.where(inputs.std(axis=0) > 0, inputs.std(axis=0), 1)
    fitted = RidgeCV(RIDGE_PENALTIES).fit(inputs / spread, rows.y, sample_weight=rows.weights / rows.weights.mean())
    return Network(ramps, [((fitted.coef_ / spread)[:, None], np.array([fitted.intercept_]))])
