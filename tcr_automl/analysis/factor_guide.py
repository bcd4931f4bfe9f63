"""Small regression trees from a dataset's shape to its best TCR factor."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from tcr_automl.boosting.rows import Rows
from tcr_automl.data.arrays import as_table, as_target
from tcr_automl.errors import TcrError, suggestion
from tcr_automl.weightings.tcr import FACTORS

TRAITS = ("unique_share", "features", "rows")
METRICS = ("mae", "rmse", "r2")
LIKE = {"mse": "rmse", "rmsle": "rmse", "deviance": "rmse"}
LEAST_DATASETS = 4
Tree = dict[str, Any]  # {"factor"}, or {"trait", "threshold", "low", "high"}


def traits(y: np.ndarray, features: int) -> dict[str, float]:
    return {"unique_share": len(np.unique(y)) / len(y), "features": features, "rows": len(y)}


def _grow(shapes: np.ndarray, factors: np.ndarray) -> Tree:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_depth=2, min_samples_leaf=2, random_state=0).fit(shapes, factors).tree_

    def node(at: int) -> Tree:
        if tree.children_left[at] < 0:
            return {"factor": round(float(tree.value[at, 0, 0]), 3)}
        low, high = node(tree.children_left[at]), node(tree.children_right[at])
        return {"trait": TRAITS[tree.feature[at]], "threshold": float(tree.threshold[at]), "low": low, "high": high}

    return node(0)


def _walk(tree: Tree, shape: dict[str, float]) -> float:
    while "trait" in tree:
        tree = tree["low" if shape[tree["trait"]] <= tree["threshold"] else "high"]
    return float(tree["factor"])


def _best_factor(runs: list[dict[str, Any]], metric: str) -> float | None:
    """Among the factors that every split tried at the paper's fraction."""
    tried = [
        {one["factor"]: one[metric] for one in run["trials"] if one["method"] == "tcr" and one["fraction"] == 0.1}
        for run in runs
    ]
    common = [factor for factor in FACTORS if all(scores.get(factor) is not None for scores in tried)]
    sign = -1 if metric == "r2" else 1
    return min(common, key=lambda factor: sign * sum(scores[factor] for scores in tried)) if len(common) > 1 else None


def fit_guide(datasets: list[list[dict[str, Any]]]) -> dict[str, Any]:
    """From each dataset's run summaries. Errors are mean misses of the best factor, each dataset left out in turn."""
    guide = {}
    for metric in METRICS:
        known = [(runs[0]["data"], best) for runs in datasets if (best := _best_factor(runs, metric)) is not None]
        if len(known) < LEAST_DATASETS:
            continue
        shapes = np.array([[shape[trait] for trait in TRAITS] for shape, _ in known])
        factors, misses = np.array([best for _, best in known]), []
        for out, (shape, best) in enumerate(known):
            rest = np.delete(shapes, out, axis=0), np.delete(factors, out)
            misses.append((abs(_walk(_grow(*rest), shape) - best), abs(np.median(rest[1]) - best)))
        tree_error, constant_error = np.mean(misses, axis=0).round(4).tolist()
        guide[metric] = {
            "tree": _grow(shapes, factors),
            "constant": float(np.median(factors)),
            "datasets": len(known),
            "tree_error": tree_error,
            "constant_error": constant_error,
            "useful": tree_error < constant_error,
        }
    return guide


@cache
def shipped() -> dict[str, Any]:
    guide: dict[str, Any] = json.loads(files(__package__).joinpath("factor_guide.json").read_text())
    return guide


def suggest_factor(X: Any, y: Any, metric: str = "rmse") -> float:
    """The TCR factor that did best on benchmark sets of this shape, at a fraction of 0.1.

    Where the tree did no better than a constant on sets left out of its fit, the constant is the answer.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.
        metric: The metric to do well in: mae, rmse or r2. Those like RMSE count as it.

    Returns:
        A `factor` for `tcr_weights`.

    Example:
        >>> X = np.random.default_rng(0).random((100, 3))
        >>> 0 < suggest_factor(X, X[:, 0]) < 1
        True
    """
    if (name := LIKE.get(str(metric).lower(), str(metric).lower())) not in METRICS:
        raise TcrError(f"There is no guide for the metric {metric!r}. {suggestion(metric, [*METRICS, *LIKE])}")
    table, guide = as_table(X), shipped()[name]
    shape = traits(as_target(y, table.height), table.width)
    return _walk(guide["tree"], shape) if guide["useful"] else float(guide["constant"])


def seeding_factor(rows: Rows, metric: str) -> float | None:
    """The grid's nearest factor to the guide's, if the guide beat a constant guess."""
    if not shipped().get(LIKE.get(metric, metric), {}).get("useful"):
        return None
    suggested = suggest_factor(rows.features, rows.y, metric)
    return min(FACTORS, key=lambda factor: abs(factor - suggested))
