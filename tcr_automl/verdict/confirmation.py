"""Sets the confirmation rows aside. The choice depends on how rows belong together, and on no single row's target."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from tcr_automl.boosting.splits import Split, by_fold, latest, random_folds, some
from tcr_automl.errors import TcrError
from tcr_automl.problem.problem import Problem
from tcr_automl.verdict.paired_test import Sample

FOLDS = 5  # AutoML uses as many, so our fits and its fold models have equal rows.
SMALL_ROWS = 2000  # Below this, one fold is too few rows to judge on.
FEW_UNITS = 10  # A fold of fewer groups says little about other groups, however many rows it has.
MOST_TEST_ROWS = 50_000  # More rows would narrow the interval less than the luck of the final fits widens it.
LEAST_TRAIN_ROWS, LEAST_TEST_ROWS = 5, 2  # Fewer give no model, or no standard error.
STRETCHES, STRETCH_SHARE = 3, 0.12  # Three stretches of time leave nearly two thirds of the rows to the search.
LEAST_WITHOUT_COPIES = 0.5  # The leader's own split is given up if a smaller share of its test rows has no copy.

Basis = Literal["holdout", "unseen", "folds", "groups", "time"]
LeaderEvidence = Literal["itself", "out of fold", "refit"]


@dataclass(frozen=True)
class Confirmation:
    basis: Basis
    splits: tuple[Split, ...]
    leader_evidence: LeaderEvidence
    nested: bool = False  # Every fold confirms a search of its own, which ran without it.

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([split.test for split in self.splits])


def _has_copy(problem: Problem, split: Split) -> np.ndarray:
    return np.isin(problem.copies[split.test], problem.copies[split.train])


def without_copies(problem: Problem, split: Split) -> Split:
    has_copy = _has_copy(problem, split)
    return Split(split.train, split.test[~has_copy]) if has_copy.any() else split


def _is_usable(split: Split) -> bool:
    return len(split.train) >= LEAST_TRAIN_ROWS and len(split.test) >= LEAST_TEST_ROWS


def _latest(problem: Problem, rows: np.ndarray, share: float) -> Split:
    assert problem.times is not None
    return latest(rows, problem.times[rows], None if problem.groups is None else problem.groups[rows], share)


def divide(problem: Problem, rows: np.ndarray, seed: int) -> list[Split]:
    """Splits of these rows that keep to the rules: times come last, and units stay whole."""
    if problem.times is not None:
        splits = [_latest(problem, rows, 1 / FOLDS)]
    else:
        units = problem.units if np.ptp(problem.units[rows]) else problem.copies
        splits = by_fold(rows, random_folds(units[rows], FOLDS, seed))
    clean = [without_copies(problem, split) for split in splits]
    if not (usable := [split for split in clean if _is_usable(split)]):
        raise TcrError(
            "The rows cannot be divided for searching and confirming: time_column or group_column has too few "
            "distinct values, or the later rows only repeat earlier ones. Use a finer column."
        )
    return usable


def _stretches(problem: Problem, count: int, seed: int) -> list[Split]:
    """Successive stretches of the latest rows, each with all that came before it to train on."""
    rows = np.arange(problem.n)
    earlier = [_latest(problem, rows, STRETCH_SHARE * number).train for number in range(count, 0, -1)]
    splits = [without_copies(problem, Split(one, np.setdiff1d(then, one))) for one, then in pairwise([*earlier, rows])]
    usable = [split for split in splits if _is_usable(split)]
    return usable if len(usable) > 1 else divide(problem, rows, seed)


def _kept_to_the_rules(problem: Problem, splits: list[Split]) -> list[Split] | None:
    """AutoML's splits, or None if they divide groups or too many copies."""
    groups = problem.groups
    if groups is not None and any(np.isin(groups[split.test], groups[split.train]).any() for split in splits):
        return None
    clean = [without_copies(problem, split) for split in splits]
    kept = sum(len(split.test) for split in clean) / sum(len(split.test) for split in splits)
    return splits if kept >= LEAST_WITHOUT_COPIES and all(map(_is_usable, clean)) else None


def _leaders_folds(problem: Problem, seed: int) -> list[Split] | None:
    """Many small folds are merged into five, for which the leader's out-of-fold predictions hold as well."""
    assert problem.folds is not None
    many = len(np.unique(problem.folds)) > FOLDS
    folds = random_folds(problem.folds, FOLDS, seed) if many else problem.folds
    splits = _kept_to_the_rules(problem, by_fold(np.arange(problem.n), folds))
    return splits if splits and len(splits) > 1 else None


def _of_folds(problem: Problem, splits: list[Split], evidence: LeaderEvidence, seed: int, fits: float) -> Confirmation:
    basis: Basis = "folds" if problem.groups is None else "groups"
    typical = np.median([len(split.test) for split in splits])
    sizeable = [split for split in splits if len(split.test) >= 0.9 * typical]
    chosen = sizeable[seed % len(sizeable)]
    few_units = len(np.unique(problem.units[chosen.test])) < FEW_UNITS
    if len(splits) > 1 and (few_units or (problem.n < SMALL_ROWS and fits >= len(splits))):
        return Confirmation(basis, _limited(splits, seed), evidence, nested=True)
    return Confirmation(basis, _limited([chosen], seed), evidence)


def _limited(splits: list[Split], seed: int) -> tuple[Split, ...]:
    return tuple(Split(split.train, some(split.test, MOST_TEST_ROWS // len(splits), seed)) for split in splits)


def set_aside(problem: Problem, seed: int, *, has_out_of_fold: bool, fits: float, leader_refits: float) -> Confirmation:
    """The budget can confirm on `fits` splits, or on `leader_refits` where the leader must be trained for each."""
    rows = np.arange(problem.n)
    if problem.holdout:
        split = Split(rows, np.arange(problem.n, len(problem.rows)))
        if not _is_usable(without_copies(problem, split)):
            raise TcrError(f"The rows of {problem.holdout.name} only repeat training rows. Pass other rows.")
        return Confirmation("holdout", (split,), "itself")
    if problem.times is not None:
        count = int(np.clip(min(fits, leader_refits), 1, STRETCHES))
        return Confirmation("time", _limited(_stretches(problem, count, seed), seed), "refit")
    if problem.unseen is not None:
        if splits := _kept_to_the_rules(problem, [Split(np.setdiff1d(rows, problem.unseen), problem.unseen)]):
            return Confirmation("unseen", _limited(splits, seed), "itself")
    elif has_out_of_fold and problem.folds is not None and (splits := _leaders_folds(problem, seed)):
        return _of_folds(problem, splits, "out of fold", seed, fits)
    return _of_folds(problem, divide(problem, rows, seed), "refit", seed, min(fits, leader_refits))


def sample_of(problem: Problem, rows: np.ndarray) -> Sample:
    """These rows, with the clusters within which errors may be alike."""
    times = None if problem.times is None else problem.times[rows]
    y, weights = problem.rows.y[rows], problem.rows.weights[rows]
    return Sample.clustered(problem.loss, y, weights, problem.units[rows], times)


def judging_samples(problem: Problem, confirmation: Confirmation) -> tuple[Sample, Sample | None]:
    """The confirmation rows with no weight on those whose copy was trained on and, if any was, with all weights."""
    whole = sample_of(problem, confirmation.rows)
    has_copy = np.concatenate([_has_copy(problem, split) for split in confirmation.splits])
    return (replace(whole, weights=whole.weights * ~has_copy), whole) if has_copy.any() else (whole, None)
