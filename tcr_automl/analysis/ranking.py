"""The TCR paper's points ranking of methods across datasets (its Figure 10), with a placebo among them."""

from collections import defaultdict
from typing import Any

import numpy as np

from tcr_automl.weightings.registry import METHODS
from tcr_automl.weightings.tcr import PLACEBO

METRICS = ("mae", "rmse", "r2")
Gains = dict[str, np.ndarray]  # by method, one per metric


def _gains(row: dict[str, Any], control: dict[str, Any]) -> np.ndarray | None:
    if any(one[metric] is None for one in (row, control) for metric in METRICS) or not control["mae"]:
        return None
    return np.array([1 - row["mae"] / control["mae"], 1 - row["rmse"] / control["rmse"], row["r2"] - control["r2"]])


def run_gains(run: dict[str, Any]) -> Gains:
    """The gains of each weighting and of the placebo over the control, all on the run's confirmation rows."""
    rows = {row["method"]: row for row in run["comparison"]}
    gains = {name: _gains(rows[name], rows["control"]) for name in (*METHODS, PLACEBO.name) if name in rows}
    return {name: np.zeros(len(METRICS)) if gain is None else gain for name, gain in gains.items()}


def points(datasets: list[list[Gains]]) -> list[dict[str, Any]]:
    """On each dataset and metric a method scores a point for each that it beats, or none if it gained nothing.

    Gains are averaged over a dataset's splits, and points over the three metrics.
    """
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(METRICS)))
    improved: dict[str, int] = defaultdict(int)
    for splits in datasets:
        names = {name for gains in splits for name in gains}
        mean = {name: sum(gains.get(name, np.zeros(len(METRICS))) for gains in splits) / len(splits) for name in names}
        for name, gain in mean.items():
            totals[name] += (gain > 0) * sum(gain > other for other in mean.values())
            improved[name] += bool(np.all(gain > 0))
    rows = [
        {
            "method": name,
            "points": float(own.mean()),
            **dict(zip(METRICS, own.tolist(), strict=True)),
            "improved": improved[name],
        }
        for name, own in totals.items()
    ]
    return sorted(rows, key=lambda row: (-row["points"], row["method"]))
