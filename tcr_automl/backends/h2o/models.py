"""H2O models as files, and what they cost."""

import tempfile
import time
from pathlib import Path
from typing import Any

import h2o
import polars as pl

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.translate import directions, tree_count
from tcr_automl.clock import Deadline

FILE = "model.h2o"
TREES = ("xgboost", "gbm", "drf")
NOT_SETTINGS = ("model_id", "base_models", "max_runtime_secs", "nthread", "stopping_", "ignored_columns", "keep_")


def save(model: Any, folder: Path) -> dict[str, Any]:
    h2o.download_model(model, str(folder), filename=FILE)
    return {"file": FILE, "id": model.model_id, "algo": model.algo, "h2o_version": h2o.cluster().version}


def load(folder: Path) -> Any:
    return h2o.upload_model(str(folder / FILE))


def _trees(model: Any) -> int:
    if model.algo == "stackedensemble":
        return sum(_trees(h2o.get_model(key)) for key in model.base_models)
    return tree_count(model) if model.algo in TREES else 0


def blueprint(model: Any) -> dict[str, Any]:
    """The algorithm and what was set for it, with the trees that were built in place of any stopping rule."""
    given = {name: values["input"] for name, values in model.params.items() if values["input"] != values["default"]}
    params = {
        name: value for name, value in given.items() if not name.startswith(NOT_SETTINGS) and "_frame" not in name
    }
    if model.algo in TREES:
        params["ntrees"] = tree_count(model)
    if params.get("monotone_constraints"):
        params["monotone_constraints"] = directions(model)
    described = {
        "algo": model.algo,
        "params": {name: value for name, value in params.items() if not name.endswith("_column")},
    }
    if model.algo == "stackedensemble":
        described["base_models"] = [blueprint(h2o.get_model(key)) for key in model.base_models]
    return described


def costs(model: Any, features: pl.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder))
        size = Path(folder, FILE).stat().st_size
    with rest.temporary("timing") as key:
        frames.upload(features, key)
        start = time.perf_counter()
        frames.predict(model, key, Deadline())
        seconds = time.perf_counter() - start
    return {"trees": _trees(model), "megabytes": size / 1e6, "predict_ms": seconds * 1e6 / features.height}
