"""Robustness of labelled rows (exact or by proxy) and of unlabelled ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from tcr_automl import parallel
from tcr_automl.data.arrays import as_table, as_target, is_category
from tcr_automl.errors import TcrError
from tcr_automl.robustness.exact import Check, Watcher, carry_on, steepest
from tcr_automl.robustness.sketch import Sketch
from tcr_automl.robustness.space import Points, to_points, unit_range


def _sketch(points: Points, y: np.ndarray) -> Sketch:
    with parallel.serial_blas():
        return Sketch.of(points, y)


def _nearest(
    points: Points, queries: np.ndarray, references: np.ndarray, executor: parallel.Executor, **callbacks: Any
) -> np.ndarray:
    """With target 1 for queries and 0 for references, the steepest pair is the closest."""
    marks = np.ones(len(points))
    marks[references] = 0
    return steepest(_sketch(points, marks), queries, references, executor, **callbacks)[1]


def _table(sensitivity: np.ndarray, partner: np.ndarray, y: np.ndarray) -> pl.DataFrame:
    top = np.abs(y).max() or 1.0
    return pl.DataFrame({"sensitivity": sensitivity, "robustness": top / (top + sensitivity), "partner": partner})


@dataclass(frozen=True)
class Sensitivities:
    """Values of all rows, from which those within any subset follow cheaply."""

    sketch: Sketch
    value: np.ndarray
    partner: np.ndarray
    sample: np.ndarray | None = None  # for proxy values, the rows among which they were computed

    @classmethod
    def exact(
        cls,
        points: Points,
        y: np.ndarray,
        executor: parallel.Executor,
        watch: Watcher = carry_on,
        check: Check = carry_on,
    ) -> Sensitivities:
        sketch, rows = _sketch(points, y), np.arange(len(y))
        value, partner = steepest(sketch, rows, rows, executor, watch, check)
        return cls(sketch, value, np.where(partner == rows, (rows + 1) % len(y), partner))

    @classmethod
    def proxy(
        cls, points: Points, y: np.ndarray, size: int, seed: int, executor: parallel.Executor, **callbacks: Any
    ) -> Sensitivities:
        """Algorithm 2: exact within a sample, and copied to other rows from the nearest sampled one."""
        if size >= len(y):
            return cls.exact(points, y, executor, **callbacks)
        shuffled = np.random.default_rng(seed).permutation(len(y))
        sample, others = np.sort(shuffled[:size]), np.sort(shuffled[size:])
        inner = cls.exact(points[sample], y[sample], executor)
        donor = np.arange(len(y))
        donor[others] = _nearest(points, others, sample, executor, **callbacks)
        donor = np.searchsorted(sample, donor)
        return cls(inner.sketch, inner.value[donor], sample[inner.partner[donor]], sample)

    def within(self, rows: np.ndarray, executor: parallel.Executor, check: Check = carry_on) -> np.ndarray:
        """Exact sensitivities as if only these rows existed. A row whose partner is among them keeps its value."""
        inside = np.zeros(len(self.value), dtype=bool)
        inside[rows] = True
        value = self.value[rows]
        if len(orphans := np.flatnonzero(~inside[self.partner[rows]])):
            value[orphans] = steepest(self.sketch, rows[orphans], rows, executor, check=check)[0]
        return value

    def table(self, y: np.ndarray) -> pl.DataFrame:
        return _table(self.value, self.partner, y)


def stacked(labelled: pl.DataFrame, unlabelled: pl.DataFrame) -> pl.DataFrame:
    if absent := [name for name in labelled.columns if name not in unlabelled.columns]:
        raise TcrError(f"The unlabelled rows lack the columns {absent}.")
    for column in labelled:
        other = unlabelled[column.name]
        if is_category(column.dtype) != is_category(other.dtype) and other.null_count() < len(other):
            raise TcrError(f"Column {column.name!r} is {column.dtype} in X but {other.dtype} in the unlabelled rows.")
    as_text = [pl.col(column.name).cast(pl.String) for column in labelled if is_category(column.dtype)]
    parts = [part.select(labelled.columns).with_columns(as_text) for part in (labelled, unlabelled)]
    return pl.concat(parts, how="vertical_relaxed")


def robustness_scores(
    X: Any,
    y: Any,
    *,
    scale: bool = True,
    unlabelled: Any = None,
    sample_size: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Watcher | None = None,
) -> pl.DataFrame:
    """How steeply the target changes around each row.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.
        scale: Min-max scale features and target first.
        unlabelled: Score these rows instead, each with the target of its nearest row of `X`. Partners are rows of `X`.
        sample_size: Give proxy values from a sample of this many rows, in place of exact ones.
        seed: Draws that sample.
        n_jobs: Threads; all cores by default.
        scheduler: Address of a Dask scheduler whose workers do the work.
        progress: Called with the share that is done.

    Returns:
        Each row's `sensitivity`, `robustness` and `partner` (position of the row that sets the value), in input order.

    Example:
        >>> robustness_scores([[0.0], [0.1], [1.0]], [0.0, 1.0, 1.0])["partner"].to_list()
        [1, 0, 0]
    """
    table = as_table(X)
    y = as_target(y, table.height if table.width else None)
    y = unit_range(y) if scale else y
    if sample_size is not None and (sample_size < 2 or unlabelled is not None):
        raise TcrError(f"sample_size must be at least 2, and cannot go with unlabelled rows; got {sample_size}.")
    if unlabelled is not None:
        table = stacked(table, as_table(unlabelled))
    points, watch = to_points(table, scale=scale, fitted=len(y)), progress or carry_on
    with parallel.executor(scheduler, n_jobs) as executor:
        if unlabelled is None:
            return Sensitivities.proxy(points, y, sample_size or len(y), seed, executor, watch=watch).table(y)
        known, new = np.arange(len(y)), np.arange(len(y), table.height)
        if not len(new):
            return _table(np.empty(0), new, y)
        borrowed = np.concatenate([y, y[_nearest(points, new, known, executor)]])
        return _table(*steepest(_sketch(points, borrowed), new, known, executor, watch), y)
