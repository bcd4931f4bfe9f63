"""Hyperparameters between H2O's XGBoost or GBM and native XGBoost."""

from typing import Any

import numpy as np

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.data.settings import Kind
from tcr_automl.errors import TcrError

# Native name: H2O's. Of two aliases H2O lets one win silently, so only one is ever sent.
TO_GBM = {
    "eta": "learn_rate",
    "max_depth": "max_depth",
    "min_child_weight": "min_rows",
    "subsample": "sample_rate",
    "colsample_bytree": "col_sample_rate_per_tree",
    "colsample_bylevel": "col_sample_rate",
}
SAME = ("booster", "tree_method", "grow_policy", "max_leaves", "colsample_bynode", "gamma", "max_delta_step")
DART = ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type")
TO_XGBOOST = (
    TO_GBM
    | {"lambda": "reg_lambda", "alpha": "reg_alpha", "max_bin": "max_bins"}
    | {name: name for name in (*SAME, *DART)}
)
KINDS: dict[str, Kind] = {"Enum": "category", "Time": "date"}
KEPT = {  # passed on from the source as they are
    "xgboost": ("distribution", "tweedie_power", "build_tree_one_node", "gpu_id", "feature_selector", "top_k"),
    "gbm": (
        *("distribution", "tweedie_power", "quantile_alpha", "huber_alpha", "nbins", "nbins_top_level", "nbins_cats"),
        *("histogram_type", "min_split_improvement"),
    ),
}
OBJECTIVES = {
    "gaussian": "reg:squarederror",
    "huber": "reg:pseudohubererror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
    "laplace": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
}
H2O_BASE_SCORE = 0.5
HUBER_DELTA_IN_MAE = 2  # H2O's delta, by default the 0.9 quantile of the residuals, is about this many mean residuals.
DEEPEST = 64  # H2O reads max_depth=0 back as 2**31 - 1. No table that fits in memory needs a deeper tree than this.


def column_of(model: Any, role: str) -> str | None:
    column = model.actual_params.get(f"{role}_column")
    return column["column_name"] if isinstance(column, dict) else column


def tree_count(model: Any) -> int:
    """The trees that were built. `ntrees` can be the 10,000 that were asked for."""
    return int(model.summary()["number_of_trees"][0])


def predictors(model: Any) -> list[str]:
    special = {column_of(model, role) for role in ("response", "weights", "fold", "offset")}
    return [name for name in model._model_json["output"]["names"] if name not in special]


def objective_of(model: Any) -> str | None:
    """XGBoost's name for the loss that a model was trained for. H2O's XGBoost takes Huber's as squared error."""
    own = model.actual_params
    distribution = own["family"] if model.algo == "glm" else own.get("distribution", "AUTO")
    is_gaussian = distribution == "AUTO" or (distribution == "huber" and model.algo == "xgboost")
    return OBJECTIVES.get("gaussian" if is_gaussian else distribution)


def encoding_of(model: Any) -> Encoding:
    output = model._model_json["output"]
    every = dict(zip(output["names"], output["domains"], strict=True))
    domains = {name: every[name] for name in predictors(model)}
    levels = {name: domain for name, domain in domains.items() if domain is not None}
    return Encoding(
        list(domains), levels, "codes" if model.algo == "gbm" else "sparse" if output["sparse"] else "dense"
    )


def kinds_of(model: Any) -> dict[str, Kind]:
    output = model._model_json["output"]
    types = dict(zip(output["names"], output["column_types"], strict=True))
    return {name: KINDS.get(types[name], "number") for name in predictors(model)}


def directions(model: Any) -> dict[str, int]:
    """H2O reads only the sign of a monotone constraint."""
    constraints = model.actual_params.get("monotone_constraints") or []
    return {pair["key"]: int(np.sign(pair["value"])) for pair in constraints}


def _constraints(model: Any, encoding: Encoding) -> dict[str, str]:
    spans, constraints = encoding.spans, {}
    if slopes := directions(model):
        signs = [slopes.get(name, 0) for name, span in spans.items() for _ in span]
        constraints["monotone_constraints"] = f"({','.join(map(str, signs))})"
    if groups := model.actual_params.get("interaction_constraints"):
        constraints["interaction_constraints"] = str([[at for name in group for at in spans[name]] for group in groups])
    return constraints


def _huber_stand_in(model: Any) -> dict[str, float]:
    """XGBoost's Huber objective diverges unless it starts near the target and its steps are bounded."""
    output = model._model_json["output"]
    delta = HUBER_DELTA_IN_MAE * output["training_metrics"]["mae"] or 1.0
    return {"huber_slope": delta, "max_delta_step": delta, "base_score": output["init_f"]}


def recipe_of(model: Any, encoding: Encoding) -> Recipe:
    own = model.actual_params
    distribution = own["distribution"]
    if (objective := objective_of(model)) is None:
        raise TcrError(f"The distribution {distribution!r} is not supported. Use one of {', '.join(OBJECTIVES)}.")
    params: dict[str, Any]
    if model.algo == "gbm":
        params = {native: own[name] for native, name in TO_GBM.items()} | {"lambda": 0.0, "tree_method": "hist"}
        params |= {"objective": objective}
        params |= _huber_stand_in(model) if distribution == "huber" else {}
        params |= {"quantile_alpha": own["quantile_alpha"]} if distribution == "quantile" else {}
    else:
        native, _ = model.convert_H2OXGBoostParams_2_XGBoostParams()
        params = {name: native[name] for name in (*TO_XGBOOST, "objective", "seed") if name in native}
        params |= {"base_score": H2O_BASE_SCORE, "eta": native.get("eta", 0.5)}
        params |= {"one_drop": int(own["one_drop"])} if "one_drop" in params else {}
        params |= {"tree_method": "hist"} if params.get("tree_method") == "gpu_hist" else {}
    params |= {"tweedie_variance_power": own["tweedie_power"]} if distribution == "tweedie" else {}
    params |= {"max_depth": min(params["max_depth"] or DEEPEST, DEEPEST)} if "max_depth" in params else {}
    annealing = own.get("learn_rate_annealing", 1.0)
    return Recipe(params | _constraints(model, encoding), tree_count(model), annealing=annealing)


def _hardware(source: Any, recipe: Recipe) -> dict[str, str]:
    """`actual_params` holds what `auto` came to for the source, and H2O may refuse that for another recipe.

    A GPU, when named, refuses leaf-wise and deep trees; `auto` takes it wherever it can. `approx`, when named, refuses
    column sampling, and `exact` refuses several nodes. `hist` works everywhere.
    """
    given = {name: source.params[name]["input"] for name in ("backend", "tree_method")}
    return {
        "backend": "cpu" if given["backend"] == "cpu" else "auto",
        "tree_method": "hist" if recipe.params.get("tree_method") == "hist" else given["tree_method"] or "auto",
    }


def h2o_params(source: Any, recipe: Recipe) -> dict[str, Any]:
    """What H2O needs to train this recipe with the source's constraints, for exactly its rounds."""
    own, is_gbm = source.actual_params, source.algo == "gbm"
    native, names = (recipe.params, TO_GBM) if is_gbm else (recipe.scaled_params, TO_XGBOOST)
    params = {name: own[name] for name in KEPT[source.algo] if own.get(name) is not None}
    params |= {name: native[key] for key, name in names.items() if key in native}
    params |= {"one_drop": bool(params["one_drop"])} if "one_drop" in params else {}
    if recipe.params["objective"] == "reg:tweedie":
        params |= {"distribution": "tweedie", "tweedie_power": recipe.params["tweedie_variance_power"]}
    if is_gbm:
        params["learn_rate_annealing"] = recipe.annealing
    else:
        params["dmatrix_type"] = "sparse" if source._model_json["output"]["sparse"] else "dense"
        params |= _hardware(source, recipe) | {"booster": recipe.params["booster"]}
    constraints = {
        "monotone_constraints": directions(source),
        "interaction_constraints": own.get("interaction_constraints"),
    }
    params |= {name: value for name, value in constraints.items() if value}
    return params | {"ntrees": recipe.rounds, "score_tree_interval": recipe.rounds}
