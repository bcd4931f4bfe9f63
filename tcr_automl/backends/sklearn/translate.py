"""Hyperparameters between an XGBRegressor and native XGBoost."""

import re
from typing import Any

import numpy as np
import xgboost as xgb
from sklearn.base import clone

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.errors import TcrError

NATIVE = {"learning_rate": "eta", "reg_lambda": "lambda", "reg_alpha": "alpha"}
DEFAULTS = {"eta": 0.3, "max_depth": 6, "min_child_weight": 1, "lambda": 1}
NOT_TUNED = ("n_jobs", "random_state", "verbosity", "eval_metric", "validate_parameters", "device")
CONSTRAINTS = ("monotone_constraints", "interaction_constraints")


def check_estimator(estimator: Any) -> None:
    if not isinstance(estimator, xgb.XGBRegressor):
        raise TcrError(f"estimator must be an xgboost.XGBRegressor, but is a {type(estimator).__name__}.")
    if isinstance(estimator, xgb.XGBRFRegressor):
        raise TcrError("An XGBRFRegressor is a forest, with no boosting rounds to refine. Pass an XGBRegressor.")
    if callable(estimator.objective) or estimator.early_stopping_rounds:
        raise TcrError(
            "A custom objective or early_stopping_rounds cannot be refitted on other rows. Use a built-in objective "
            "and set n_estimators."
        )
    if np.size(estimator.get_params().get("quantile_alpha", 0)) > 1:
        raise TcrError("Several quantiles cannot be judged by one loss. Fit a RetrofitRegressor for each.")


def cause(error: xgb.core.XGBoostError) -> str:
    """XGBoost's message without its time, its place in the source and its stack trace."""
    return re.sub(r"^\[[\d:]+\] \S+ ", "", str(error).splitlines()[0])


def _by_position(params: dict[str, Any], encoding: Encoding) -> dict[str, str]:
    """Constraints as the text that XGBoost takes when columns have no names."""
    signs, groups, found = params.get(CONSTRAINTS[0]), params.get(CONSTRAINTS[1]), {}
    if signs is not None and not isinstance(signs, str):
        signs = [signs.get(name, 0) for name in encoding.columns] if isinstance(signs, dict) else signs
        found[CONSTRAINTS[0]] = f"({','.join(map(str, signs))})"
    if groups is not None and not isinstance(groups, str):
        found[CONSTRAINTS[1]] = str(
            [[encoding.columns.index(at) if isinstance(at, str) else at for at in group] for group in groups]
        )
    return found


def recipe_of(estimator: xgb.XGBRegressor, encoding: Encoding) -> Recipe:
    given = {NATIVE.get(name, name): value for name, value in estimator.get_xgb_params().items() if value is not None}
    params = DEFAULTS | {name: value for name, value in given.items() if name not in NOT_TUNED}
    if "quantile_alpha" in params:
        params["quantile_alpha"] = float(np.ravel(params["quantile_alpha"])[0])
    has_dropout = params.get("rate_drop") or params.get("one_drop")
    if has_dropout and params.get("booster", "gbtree") == "gbtree":
        params["booster"] = "dart"  # The budget knows by this name that each round costs more than the last.
    return Recipe(params | _by_position(params, encoding), estimator.get_num_boosting_rounds())


def estimator_for(recipe: Recipe, template: xgb.XGBRegressor, source: Recipe) -> xgb.XGBRegressor:
    """The user's estimator with this recipe's settings in place of the source's."""
    names = {native: name for name, native in NATIVE.items()}
    unset = {names.get(name, name): None for name in source.params if name not in recipe.params}
    params = {names.get(name, name): value for name, value in recipe.scaled_params.items() if name not in CONSTRAINTS}
    return clone(template).set_params(**unset | params, n_estimators=recipe.rounds)
