"""Ways to divide rows, with groups kept whole and time kept in order."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

MOST_STRATA = 100  # Finer ranges than percentiles would only slow the splitter.
MOST_OVERSHOOT = 2  # Whole groups may make the latest rows this many times the share that was asked for.


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray


def some(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most this many of the rows, in their order."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _numbered(splitter: KFold | GroupKFold | StratifiedKFold, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    folds = np.empty(len(y), dtype=np.int64)
    for number, (_, test) in enumerate(splitter.split(y, y, groups)):
        folds[test] = number
    return folds


def random_folds(units: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold number per row. Rows of one unit share a fold, so few units give fewer folds than `count`."""
    distinct = len(np.unique(units))
    if distinct == 1:
        return np.zeros(len(units), dtype=np.int64)
    if distinct == len(units):
        return _numbered(KFold(min(count, distinct), shuffle=True, random_state=seed), units, None)
    return _numbered(GroupKFold(min(count, distinct), shuffle=True, random_state=seed), units, units)


def stratified_folds(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Folds with like targets: each holds its share of every range of the target."""
    size = count * math.ceil(len(y) / count / MOST_STRATA)
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    strata = np.minimum(np.argsort(order) // size, max(len(y) // size - 1, 0))
    return _numbered(StratifiedKFold(min(count, len(y)), shuffle=True, random_state=seed), strata, None)


def by_fold(rows: np.ndarray, folds: np.ndarray) -> list[Split]:
    return [Split(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]


def _is_late(times: np.ndarray, share: float) -> np.ndarray:
    start = np.quantile(times, 1 - share, method="higher")
    return np.asarray(times >= start if start > times.min() else times > start)


def latest(rows: np.ndarray, times: np.ndarray, groups: np.ndarray | None, share: float) -> Split:
    """Tests on the latest rows. Equal times stay together.

    Groups that come and go, such as a patient's visits, stay whole and go with their last row. Groups that run side by
    side to the end, such as stores, are what a forecast is made for, so time alone divides them.
    """
    late = _is_late(times, share)
    if groups is not None:
        last = np.full(groups.max() + 1, -np.inf)
        np.maximum.at(last, groups, times)
        running_on = np.isin(groups, groups[late])
        if running_on.mean() <= MOST_OVERSHOOT * late.mean() and not running_on.all():
            late = _is_late(last[groups], share)
    return Split(rows[~late], rows[late])
