"""Which rows confirm, and which serve the search."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tcr_automl.boosting.splits import Split, by_fold, latest, random_folds
from tcr_automl.errors import TcrError
from tcr_automl.problem.problem import Problem

FOLDS = 5
SMALL_ROWS = 2000  # below this, one fold is too few rows to judge on
ENOUGH_VALIDATION = 4000
MOST_TEST_ROWS = 50_000
LEAST_ROWS = 5

Basis = Literal["holdout", "unseen", "folds", "groups", "time"]


@dataclass(frozen=True)
class Arena:
    """One search: its validation splits, and the rows on which its choices are measured afterwards."""

    splits: list[Split]
    confirm: Split | None
    compare: Split | None  # `confirm`, with fewer training rows when the search has fewer


@dataclass(frozen=True)
class Plan:
    basis: Basis
    arenas: list[Arena]  # the first one's finalist is the challenger

    @property
    def judged(self) -> list[Arena]:
        return [arena for arena in self.arenas if arena.confirm]

    @property
    def rows(self) -> np.ndarray:
        """The confirmation rows."""
        return np.concatenate([arena.confirm.test for arena in self.arenas if arena.confirm])

    @property
    def reduced(self) -> bool:
        return self.arenas[-1].compare is not self.arenas[-1].confirm


def units(problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Labels of the sets of rows that must stay on one side of a split."""
    if problem.groups is not None:
        return problem.groups[rows]
    if problem.folds_are_given and problem.folds is not None and len(np.unique(problem.folds[rows])) > 1:
        return problem.folds[rows]
    return rows


def _some(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    return rows if len(rows) <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _divide(problem: Problem, rows: np.ndarray, seed: int) -> list[Split]:
    if problem.times is not None:
        groups = None if problem.groups is None else problem.groups[rows]
        splits = [latest(rows, problem.times[rows], groups, 1 / FOLDS)]
    else:
        splits = by_fold(rows, random_folds(units(problem, rows), FOLDS, seed))
    if not (usable := [split for split in splits if len(split.train) >= LEAST_ROWS and len(split.test) >= 2]):
        raise TcrError(
            "The rows cannot be divided for searching and confirming: time_column or group_column has too few "
            "distinct values, or every group ends at the same time. Use a finer column, or only one of the two."
        )
    return usable


def _keeps_groups_whole(problem: Problem, labels: np.ndarray) -> bool:
    if problem.groups is None:
        return True
    groups = problem.groups[: problem.n]
    return len(np.unique(groups * (labels.max() + 1) + labels)) == len(np.unique(groups))


def confirmation(problem: Problem, seed: int) -> tuple[Basis, list[Split]]:
    """The splits whose test rows may confirm. The choice looks at no target."""
    rows = np.arange(problem.n)
    if problem.holdout_name:
        return "holdout", [Split(rows, np.arange(problem.n, len(problem.rows)))]
    if problem.times is not None:
        return "time", _divide(problem, rows, seed)
    if problem.unseen is not None and _keeps_groups_whole(problem, unseen := np.isin(rows, problem.unseen)):
        return "unseen", [Split(rows[~unseen], rows[unseen])]
    if problem.folds is not None and _keeps_groups_whole(problem, problem.folds):
        return "folds", by_fold(rows, problem.folds)
    return "folds" if problem.groups is None else "groups", _divide(problem, rows, seed)


def make_plan(problem: Problem, seed: int, *, may_nest: bool, affordable_rows: float, affordable_fits: float) -> Plan:
    """A trial can afford one fit on `affordable_rows`, or `affordable_fits` on all rows."""
    basis, outer = confirmation(problem, seed)
    most = int(min(affordable_rows, problem.n))
    nested = may_nest and problem.n < SMALL_ROWS and 1 < len(outer) <= 2 * FOLDS and affordable_fits >= len(outer) + 1
    fits = affordable_fits / (len(outer) + 1) if nested else affordable_fits

    def arena(rows: np.ndarray, test: np.ndarray | None) -> Arena:
        splits = _divide(problem, rows, seed + 1)
        count = int(np.clip(min(np.ceil(ENOUGH_VALIDATION / len(splits[0].test)), fits), 1, FOLDS))
        most_test = min(MOST_TEST_ROWS, max(most, ENOUGH_VALIDATION))
        splits = [Split(_some(one.train, most, seed), _some(one.test, most_test, seed)) for one in splits[:count]]
        if test is None:
            return Arena(splits, None, None)
        confirm = Split(rows, test if basis == "holdout" else _some(test, MOST_TEST_ROWS, seed))
        reduced = len(rows) > 1.3 * most
        return Arena(splits, confirm, Split(_some(rows, most, seed), confirm.test) if reduced else confirm)

    if nested:
        return Plan(basis, [arena(np.arange(problem.n), None), *(arena(split.train, split.test) for split in outer)])
    typical = np.median([len(split.test) for split in outer])
    sizeable = [split for split in outer if len(split.test) >= 0.9 * typical]
    chosen = sizeable[seed % len(sizeable)]
    if len(chosen.test) < LEAST_ROWS:
        raise TcrError(
            f"Too few rows to confirm on: a fold has {len(chosen.test)}. Pass a holdout, or use fewer folds."
        )
    return Plan(basis, [arena(chosen.train, chosen.test)])
