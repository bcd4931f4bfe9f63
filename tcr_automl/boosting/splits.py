"""Ways to divide rows, with groups kept whole and time kept in order."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray


def random_folds(units: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold number per row, of about equal size. Rows of one unit share a fold."""
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    fold = np.empty(len(sizes), dtype=np.int64)
    fold[order] = np.arange(len(sizes)) % count
    return fold[unit]


def by_fold(rows: np.ndarray, folds: np.ndarray) -> list[Split]:
    return [Split(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]


def latest(rows: np.ndarray, times: np.ndarray, groups: np.ndarray | None, share: float) -> Split:
    """Tests on the latest rows. Equal times stay together, and a group goes with its last row."""
    if groups is not None:
        last = np.full(groups.max() + 1, -np.inf)
        np.maximum.at(last, groups, times)
        times = last[groups]
    start = np.quantile(times, 1 - share, method="higher")
    late = times >= start if start > times.min() else times > start
    return Split(rows[~late], rows[late])


def stratified_folds(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Folds with like targets: each run of `count` rows in target order is dealt out at random."""
    generator = np.random.default_rng(seed)
    order = np.lexsort((generator.random(len(y)), y))
    dealt = generator.permuted(np.tile(np.arange(count), (len(y) // count + 1, 1)), axis=1)
    folds = np.empty(len(y), dtype=np.int64)
    folds[order] = dealt.ravel()[: len(y)]
    return folds
