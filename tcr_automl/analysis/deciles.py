"""Predicted against actual values, in groups of rows by their prediction."""

from typing import Any

import numpy as np

from tcr_automl.verdict.paired_test import Sample

GROUPS = 10
LEAST_GROUP_ROWS = 10  # The mean of fewer rows is mostly noise, and would come close to showing one row's target.


def _group(sample: Sample, predicted: np.ndarray, rows: np.ndarray) -> dict[str, float]:
    y, weights = sample.y[rows], sample.weights[rows]
    return {
        "rows": len(rows),
        "predicted": float(np.average(predicted[rows], weights=weights)),
        "actual": float(np.average(y, weights=weights)),
        "share_below": float(np.average(y <= predicted[rows], weights=weights)),
        "predicted_total": float(predicted[rows] @ weights),
        "actual_total": float(y @ weights),
    }


def by_decile(sample: Sample, predicted: np.ndarray) -> dict[str, Any]:
    """Weighted means and totals for `all` rows that have a weight, and for their `groups`, lowest predictions first.

    `share_below` is the share of actual values that are no higher than their prediction.
    """
    counted = np.flatnonzero(sample.weights)
    ordered = counted[np.argsort(predicted[counted], kind="stable")]
    groups = np.array_split(ordered, np.clip(len(ordered) // LEAST_GROUP_ROWS, 1, GROUPS))
    return {"all": _group(sample, predicted, counted), "groups": [_group(sample, predicted, rows) for rows in groups]}
