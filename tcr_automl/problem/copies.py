"""Finds rows that are copies of one another, since a model that remembers a copy has learnt nothing."""

import numpy as np
import polars as pl

from tcr_automl.boosting.rows import Rows

# Rows with equal features are copies when their targets agree this much beyond chance, from 0 to 1 (Cohen's kappa).
LEAST_AGREEMENT = 0.3
# With fewer distinct rows, each stands for a population that new rows will also come from.
LEAST_DISTINCT = 50


def _repeated(cells: np.ndarray, y: np.ndarray) -> int:
    return int(pl.DataFrame({"cell": cells, "y": y}).is_duplicated().sum())


def copy_labels(rows: Rows) -> np.ndarray:
    """A label per row, which it shares with its copies.

    In a table of a few categories, rows are often equal by chance, and are then independent draws. The table as a whole
    decides whether equal features mean copies, so that no row is singled out by its target.
    """
    _, cells, sizes = np.unique(rows.features.hash_rows().to_numpy(), return_inverse=True, return_counts=True)
    possible = int(sizes[sizes > 1].sum())
    if not possible or len(sizes) < LEAST_DISTINCT:
        return np.arange(len(rows))
    by_chance = _repeated(cells, np.random.default_rng(0).permutation(rows.y))
    if _repeated(cells, rows.y) - by_chance < LEAST_AGREEMENT * max(possible - by_chance, 1):
        return np.arange(len(rows))
    # Numbering by first appearance keeps the labels, and so the folds, the same whatever the hash function.
    first_rows = np.unique(cells, return_index=True)[1]
    return np.asarray(first_rows[cells])
