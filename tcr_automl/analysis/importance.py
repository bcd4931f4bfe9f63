"""Permutation importance: how far a model's error rises when one column is shuffled."""

from collections.abc import Callable

import numpy as np
import polars as pl

from tcr_automl.boosting.losses import Loss
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline, now
from tcr_automl.data.arrays import as_numbers, is_category, level_codes

Predict = Callable[[pl.DataFrame], np.ndarray]
BINS = 8  # So many show a bend as well as a slope.
BATCH_CELLS = 300_000  # Several shuffled tables go into one call, as each call has a fixed cost, but no more than this.
FIRST_BATCH = 3  # So many columns are measured however slow the model is.


def _association(column: pl.Series, predicted: np.ndarray) -> float:
    """The variance of the predictions between the column's levels, or between ranges of its values."""
    if is_category(column.dtype):
        values = level_codes(column)
    else:
        ordered = np.sort(numbers := as_numbers(column))
        edges = ordered[np.arange(1, BINS) * len(ordered) // BINS]
        values = np.searchsorted(edges, numbers) + np.searchsorted(edges, numbers, side="right")
    _, bins, counts = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(bins, predicted - predicted.mean()) / counts
    return float(counts @ means**2 / max(len(counts) - 1, 1))


def permutation_importance(predict: Predict, rows: Rows, loss: Loss, deadline: Deadline) -> dict[str, float]:
    """By column, the share by which shuffling it raises the error, largest first.

    Columns are measured until the deadline, starting with those that go most closely with the predictions.
    """
    table = rows.features
    predicted = np.asarray(predict(table), dtype=float)
    error = loss.score(rows.y, predicted, rows.weights)
    if not error:
        return {}
    order = np.random.default_rng(0).permutation(table.height)
    waiting = sorted(table.columns, key=lambda name: -_association(table.get_column(name), predicted))
    rises: dict[str, float] = {}
    count = FIRST_BATCH
    while waiting and count:
        batch, waiting, start = waiting[:count], waiting[count:], now()
        shuffled = pl.concat([table.with_columns(table.get_column(name).gather(order)) for name in batch])
        for name, part in zip(batch, np.split(predict(shuffled), len(batch)), strict=True):
            rises[name] = loss.score(rows.y, part, rows.weights) / error - 1
        seconds_per_column = (now() - start) / len(batch)
        fitting = max(BATCH_CELLS // (table.height * table.width), 1)
        count = fitting if deadline.left >= fitting * seconds_per_column else int(deadline.left / seconds_per_column)
    return dict(sorted(rises.items(), key=lambda item: -item[1]))
