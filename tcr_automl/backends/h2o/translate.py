"""Hyperparameters between H2O's XGBoost or GBM and native XGBoost."""

from typing import Any

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.recipe import Recipe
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
KEPT = {  # passed on from the source as they are
    "xgboost": ("distribution", "tweedie_power", "dmatrix_type", "backend"),
    "gbm": (
        *("distribution", "tweedie_power", "quantile_alpha", "huber_alpha", "nbins", "nbins_top_level", "nbins_cats"),
        *("histogram_type", "min_split_improvement"),
    ),
}
OBJECTIVES = {
    "gaussian": "reg:squarederror",
    "huber": "reg:squarederror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
    "laplace": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
}
H2O_BASE_SCORE = 0.5


def column_of(model: Any, role: str) -> str | None:
    column = model.actual_params.get(f"{role}_column")
    return column["column_name"] if isinstance(column, dict) else column


def tree_count(model: Any) -> int:
    """The trees that were built. `ntrees` can be the 10,000 that were asked for."""
    return int(model.summary()["number_of_trees"][0])


def encoding_of(model: Any) -> Encoding:
    output = model._model_json["output"]
    special = {column_of(model, role) for role in ("response", "weights", "fold", "offset")}
    domains = {
        name: domain for name, domain in zip(output["names"], output["domains"], strict=True) if name not in special
    }
    levels = {name: domain for name, domain in domains.items() if domain is not None}
    return Encoding(
        list(domains), levels, "codes" if model.algo == "gbm" else "sparse" if output["sparse"] else "dense"
    )


def directions(model: Any) -> dict[str, int]:
    return {pair["key"]: int(pair["value"]) for pair in model.actual_params["monotone_constraints"] or []}


def _constraints(model: Any, encoding: Encoding) -> dict[str, str]:
    spans, constraints = encoding.spans, {}
    if slopes := directions(model):
        signs = [slopes.get(name, 0) for name, span in spans.items() for _ in span]
        constraints["monotone_constraints"] = f"({','.join(map(str, signs))})"
    if groups := model.actual_params.get("interaction_constraints"):
        constraints["interaction_constraints"] = str([[at for name in group for at in spans[name]] for group in groups])
    return constraints


def recipe_of(model: Any, encoding: Encoding) -> Recipe:
    own = model.actual_params
    distribution = "gaussian" if own["distribution"] == "AUTO" else own["distribution"]
    if distribution not in OBJECTIVES:
        raise TcrError(f"The distribution {distribution!r} is not supported. Use one of {', '.join(OBJECTIVES)}.")
    params: dict[str, Any]
    if model.algo == "gbm":
        params = {native: own[name] for native, name in TO_GBM.items()} | {"lambda": 0.0, "tree_method": "hist"}
        params |= {"objective": OBJECTIVES[distribution]}
        params |= {"quantile_alpha": own["quantile_alpha"]} if distribution == "quantile" else {}
    else:
        native, _ = model.convert_H2OXGBoostParams_2_XGBoostParams()
        params = {name: native[name] for name in (*TO_XGBOOST, "objective", "seed") if name in native}
        params |= {"base_score": H2O_BASE_SCORE, "eta": native.get("eta", 0.5)}
        params |= {"one_drop": int(own["one_drop"])} if "one_drop" in params else {}
        params |= {"tree_method": "hist"} if params.get("tree_method") == "gpu_hist" else {}
    params |= {"tweedie_variance_power": own["tweedie_power"]} if distribution == "tweedie" else {}
    return Recipe(params | _constraints(model, encoding), tree_count(model))


def h2o_params(source: Any, recipe: Recipe) -> dict[str, Any]:
    """What H2O needs to train this recipe with the source's objective and constraints, for exactly its rounds."""
    own, is_gbm = source.actual_params, source.algo == "gbm"
    native, names = (recipe.params, TO_GBM) if is_gbm else (recipe.scaled_params, TO_XGBOOST)
    params = {name: own[name] for name in KEPT[source.algo] if own.get(name) is not None}
    params |= {name: native[key] for key, name in names.items() if key in native}
    params |= {"one_drop": bool(params["one_drop"])} if "one_drop" in params else {}
    if not is_gbm:
        params["dmatrix_type"] = "sparse" if source._model_json["output"]["sparse"] else "dense"
    constraints = {
        "monotone_constraints": directions(source),
        "interaction_constraints": own.get("interaction_constraints"),
    }
    params |= {name: value for name, value in constraints.items() if value}
    return params | {"ntrees": recipe.rounds, "score_tree_interval": recipe.rounds}
