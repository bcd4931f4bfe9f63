"""The stack of a scikit-learn retrofit, and its files."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xgboost as xgb

from tcr_automl.backends.sklearn.inputs import Inputs
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.networks.network import Network
from tcr_automl.portable.model import NativeMember, NativeModel

MODEL_FILE, STACK_FILE = "model.ubj", "stack.json"


def predict_table(
    model: xgb.XGBRegressor | Network | StackedRegressor, inputs: Inputs, table: pl.DataFrame
) -> np.ndarray:
    if isinstance(model, StackedRegressor):
        return np.asarray(sum(share * predict_table(one, inputs, table) for share, one in model.members))
    return np.asarray(model.predict(table if isinstance(model, Network) else inputs.for_xgboost(table)))


@dataclass(frozen=True, eq=False)
class StackedRegressor:
    """A weighted sum of fitted XGBRegressors and networks."""

    inputs: Inputs
    members: list[tuple[float, xgb.XGBRegressor | Network]]

    def predict(self, X: Any) -> np.ndarray:
        return predict_table(self, self.inputs, self.inputs.table(X))


def _as_dict(model: xgb.XGBRegressor | Network) -> dict[str, Any]:
    if isinstance(model, Network):
        return {"network": model.as_dict()}
    return {"booster": base64.b64encode(model.get_booster().save_raw()).decode()}


def save(model: xgb.XGBRegressor | StackedRegressor, folder: Path) -> dict[str, Any]:
    if isinstance(model, StackedRegressor):
        members = [{"coefficient": share} | _as_dict(one) for share, one in model.members]
        (folder / STACK_FILE).write_text(json.dumps(members), encoding="utf-8")
        return {"file": STACK_FILE, "algo": "stack", "missing": model.inputs.missing}
    model.save_model(folder / MODEL_FILE)
    return {"file": MODEL_FILE, "algo": "XGBRegressor", "missing": model.missing}


def _from_dict(member: dict[str, Any]) -> xgb.Booster | Network:
    if "network" in member:
        return Network.from_dict(member["network"])
    return xgb.Booster(model_file=bytearray(base64.b64decode(member["booster"])))


def read_saved(folder: Path, saved: dict[str, Any], encoding: Encoding) -> NativeModel:
    """`saved` is what `save` returned."""
    if saved["file"] == MODEL_FILE:
        return NativeModel(encoding, (NativeMember(saved["algo"], xgb.Booster(model_file=folder / MODEL_FILE)),))
    members = json.loads((folder / STACK_FILE).read_text(encoding="utf-8"))
    return NativeModel(encoding, tuple(NativeMember("member", _from_dict(one), one["coefficient"]) for one in members))
