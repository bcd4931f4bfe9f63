"""H2O models as files, and what they cost."""

import tempfile
import time
from pathlib import Path
from typing import Any

import h2o
import polars as pl

from tcr_automl.clock import Deadline
from tcr_automl.cluster import frames, rest
from tcr_automl.cluster.translate import tree_count
from tcr_automl.errors import TcrError

FILE = "model.h2o"


def save(model: Any, folder: Path) -> dict[str, Any]:
    h2o.download_model(model, str(folder), filename=FILE)
    return {"file": FILE, "id": model.model_id, "algo": model.algo, "h2o_version": h2o.cluster().version}


def check_version(saved: dict[str, Any], running: str) -> None:
    if saved["h2o_version"] != running:
        raise TcrError(
            f"The model was saved by H2O {saved['h2o_version']}, and H2O {running} cannot load it. Install "
            f"h2o=={saved['h2o_version']}, or refit it from params.yaml and the weights in rows.parquet."
        )


def load(folder: Path, saved: dict[str, Any]) -> Any:
    check_version(saved, h2o.cluster().version)
    return h2o.upload_model(str(folder / FILE))


def _trees(model: Any) -> int:
    if model.algo == "stackedensemble":
        return sum(_trees(h2o.get_model(key)) for key in model.base_models)
    return tree_count(model) if model.algo in ("xgboost", "gbm", "drf") else 0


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
