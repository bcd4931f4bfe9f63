"""H2O models as files, and what they cost."""

import timeit
from pathlib import Path
from typing import Any

import h2o
import polars as pl

from tcr_automl import scratch
from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.ensembles import Composition
from tcr_automl.backends.h2o.translate import directions, predictors, tree_count
from tcr_automl.clock import Deadline

FILE = "model.h2o"
TREES = ("xgboost", "gbm", "drf")
NOT_SETTINGS = (
    *("model_id", "base_models", "max_runtime_secs", "nthread", "stopping_", "ignored_columns", "keep_"),
    *("nfolds", "fold_assignment", "lambda", "nlambdas", "initial_weights", "initial_biases"),
)


def training_began(model: Any) -> int:
    """The millisecond, which tells two models of one name apart."""
    return int(model._model_json["output"]["start_time"])


@rest.quiet()
def save(model: Any, folder: Path) -> dict[str, Any]:
    h2o.download_model(model, str(folder), filename=FILE)
    identity = {"id": model.model_id, "algo": model.algo, "training_began": training_began(model)}
    return {"file": FILE, **identity, "h2o_version": h2o.cluster().version}


@rest.quiet()
def load(folder: Path) -> Any:
    return h2o.upload_model(str(folder / FILE))


def _trees(model: Any) -> int:
    if model.algo == "stackedensemble":
        return sum(map(_trees, Composition(model).parts.values()))
    return tree_count(model) if model.algo in TREES else 0


def training_seconds(model: Any) -> float:
    return float(model._model_json["output"]["run_time"]) / 1000


def settings(model: Any) -> dict[str, Any]:
    """What was set for a model, with the size that it reached in place of any stopping rule, and without folds."""
    given = {name: values["input"] for name, values in model.params.items() if values["input"] != values["default"]}
    params = {
        name: value
        for name, value in given.items()
        if not name.startswith(NOT_SETTINGS) and not name.endswith(("_frame", "_column")) and value is not None
    }
    output = model._model_json["output"]
    if model.algo in TREES:
        params |= dict.fromkeys(("ntrees", "score_tree_interval"), tree_count(model))
    elif model.algo == "deeplearning":
        params["epochs"] = output["scoring_history"]["epochs"][-1]
    elif model.algo == "glm":
        params |= {"lambda_": [output["lambda_best"]], "alpha": [output["alpha_best"]]}
    if params.get("monotone_constraints"):
        params["monotone_constraints"] = directions(model)
    return params


@rest.quiet()
def blueprint(model: Any) -> dict[str, Any]:
    described = {"algo": model.algo, "params": settings(model), "columns": predictors(model)}
    if model.algo == "stackedensemble":
        top = model.metalearner()
        described["base_models"] = [{"id": key} | blueprint(h2o.get_model(key)) for key in model.base_models]
        described["coefficients"] = top.coef() if top.algo == "glm" else None
    return described


@rest.quiet()
def costs(model: Any, features: pl.DataFrame) -> dict[str, float]:
    with scratch.folder() as folder:
        save(model, folder)
        size = (folder / FILE).stat().st_size
    with rest.temporary("timing") as key:
        frames.upload(features, key)
        seconds = min(timeit.repeat(lambda: frames.predict(model, key, Deadline()), number=1, repeat=2))
    return {"trees": _trees(model), "megabytes": size / 1e6, "predict_ms": seconds * 1e6 / features.height}
