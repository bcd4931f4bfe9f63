"""Searches the tree shape, sampling, penalties and bins, together with the weighting.

Trials run at a quick learning rate and stop early. The finalist then spends what time is left on a slower rate and
more rounds, which is where most of the gain lies.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna

from tcr_automl.boosting.folds import Split
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.clock import Deadline
from tcr_automl.search.study import Trial, best_of, evaluate, new_study, run_study
from tcr_automl.search.workbench import CONTROL, Candidate, Workbench

SEARCH_RATE = 0.1
SLOWEST_RATE, FASTEST_RATE = 0.012, 0.3
PATIENCE, WORTHWHILE = 30, 0.002  # the search ends after this many trials without this much gain
TINY_VARIANCE = 0.01
BINS = (64, 256, 1024)
RANGES = {
    "max_depth": (2, 16),
    "min_child_weight": (0.5, 64),
    "subsample": (0.4, 1),
    "colsample_bynode": (0.12, 1),
    "lambda": (0.1, 100),
    "alpha": (0.001, 3),  # in standard deviations of the target
}
# Unlike one another, so that a handful of trials tells which kind of model the data wants.
STARTS = [
    dict(zip(RANGES, values, strict=True))
    for values in [
        (6, 2, 0.8, 0.5, 2, 0.001),
        (9, 4, 0.8, 0.3, 5, 0.001),
        (4, 1, 0.7, 0.7, 1, 0.001),
        (7, 10, 0.6, 0.9, 10, 0.001),
    ]
]
DROPPED = ("rate_drop", "skip_drop", "one_drop", "sample_type", "normalize_type", "max_leaves", "updater")


@dataclass(frozen=True)
class Space:
    source: Recipe
    y: np.ndarray
    fixed: frozenset[str]
    weightings: list[Candidate]  # the control first
    max_trees: int

    def _unit(self) -> float:
        """The size of a typical gradient."""
        return float(self.y.std()) if self.source.params["objective"] == "reg:squarederror" else 1.0

    def source_point(self) -> dict[str, Any]:
        own = self.source.params
        sampled = math.prod(own.get(f"colsample_by{scope}", 1) for scope in ("tree", "level", "node"))
        point = STARTS[0] | {name: own[name] for name in RANGES if name in own} | {"colsample_bynode": sampled}
        point |= {"alpha": own.get("alpha", 0) / self._unit(), "max_depth": point["max_depth"] or 8}
        return {name: min(max(point[name], low), high) for name, (low, high) in RANGES.items()}

    def suggest(self, asked: optuna.Trial) -> Candidate:
        chosen: dict[str, Any] = {"max_depth": asked.suggest_int("max_depth", *map(int, RANGES["max_depth"]), log=True)}
        for name, (low, high) in RANGES.items():
            if name not in self.fixed and name not in chosen:
                chosen[name] = asked.suggest_float(name, low, high, log=name != "subsample")
        if "alpha" in chosen:
            chosen["alpha"] = 0.0 if chosen["alpha"] <= RANGES["alpha"][0] else chosen["alpha"] * self._unit()
        if "max_bin" not in self.fixed:
            chosen["max_bin"] = asked.suggest_categorical("max_bin", BINS)
        kept = {name: value for name, value in self.source.params.items() if name not in DROPPED}
        plain = {"booster": "gbtree", "tree_method": "hist", "grow_policy": "depthwise", "gamma": 0.0}
        plain |= {"colsample_bytree": 1.0, "colsample_bylevel": 1.0, "eta": SEARCH_RATE}  # type: ignore[dict-item]
        variance = self._unit() ** 2
        scale = 10.0 ** math.ceil(-math.log10(variance)) if 0 < variance < TINY_VARIANCE else 1.0
        weighting = self.weightings[asked.suggest_categorical("weighting", range(len(self.weightings)))]
        return replace(weighting, recipe=Recipe(kept | plain | chosen, self.max_trees, scale))


def promising(control: Recipe, trials: list[Trial]) -> list[Candidate]:
    """No weighting, then the best setting of each method that beat the control, best first."""
    methods = dict.fromkeys(trial.candidate.method for trial in trials)
    bests = [best_of([trial for trial in trials if trial.candidate.method == method]) for method in methods]
    ranked = sorted((best for best in bests if best), key=lambda best: best.score)
    ahead = ranked[: next((place for place, best in enumerate(ranked) if best.candidate.method == CONTROL), 0)]
    return [Candidate(control), *(best.candidate for best in ahead)]


def _moves(space: Space) -> list[Callable[[dict[str, Any]], dict[str, Any]]]:
    """Single changes to the best point so far, tried after the starts: TPE needs many trials to find them."""

    def put(name: str, value: Any) -> Callable[[dict[str, Any]], dict[str, Any]]:
        return lambda point: point | {name: value}

    def further(point: dict[str, Any]) -> dict[str, Any]:
        depth = point["max_depth"]
        return point | {"max_depth": max(depth - 1, 2) if depth <= 4 else min(depth + 3, 16)}

    weightings = [put("weighting", number) for number in range(1, len(space.weightings))]
    bins = [] if "max_bin" in space.fixed else [put("max_bin", 1024)]
    return [*weightings[:1], *bins, further, put("colsample_bynode", 0.18), *weightings[1:2]]


def _stalled(trials: list[Trial]) -> bool:
    earlier, overall = best_of(trials[:-PATIENCE]), best_of(trials)
    return bool(earlier and overall and overall.score > earlier.score * (1 - WORTHWHILE))


def refine(
    bench: Workbench,
    splits: list[Split],
    space: Space,
    *,
    deadline: Deadline,
    reserve: Callable[[Trial], float],
    most_trials: int | None,
    on_trial: Callable[[], None],
) -> list[Trial]:
    """Runs until only `reserve(best trial)` seconds are left, or more trials stop helping."""
    starts = [point | {"max_bin": 256, "weighting": 0} for point in (*STARTS[:3], space.source_point(), *STARTS[3:])]
    moves, trial_seconds = _moves(space), deadline.left / 8

    def end(trials: list[Trial]) -> Deadline:
        best = best_of(trials)
        return deadline.shifted(-reserve(best)) if best else deadline

    def start(asked: optuna.Trial, trials: list[Trial]) -> Future[Trial]:
        trial = Trial(space.suggest(asked), refining=True)
        return bench.pool.submit(evaluate, bench, trial, splits, end(trials), trial_seconds, best_of(trials))

    def go_on(started: int, trials: list[Trial]) -> bool:
        best = best_of(trials)
        if most_trials is not None:
            more = started < most_trials
        else:
            more = end(trials).left > (best.seconds if best else 0) and not _stalled(trials) and (best or started < 12)
        if more and started < len(starts):
            study.enqueue_trial(starts[started])
        while more and started >= len(starts) and moves and best:
            if (point := moves.pop(0)(best.params)) != best.params:
                study.enqueue_trial(point)
                break
        return bool(more)

    with new_study(bench.seed) as study:
        return run_study(study, start, go_on, 3 if most_trials is not None else bench.lanes + 1, on_trial)


def rounds_needed(trial: Trial, rows: int) -> float:
    """At the search's rate, on this many rows. More rows bear more rounds."""
    return float(trial.rounds * 1.1 * (rows / trial.train_rows) ** 0.35 * (1 if trial.converged else 2))


def slowed(trial: Trial, rows: int, most_rounds: float) -> Candidate:
    """The trial's candidate at the slowest rate that this many rounds can carry."""
    needed, most_rounds = rounds_needed(trial, rows), max(most_rounds, 1)
    shortfall = needed / most_rounds
    rate = float(np.clip(SEARCH_RATE * (shortfall if shortfall < 1 else shortfall**0.5), SLOWEST_RATE, FASTEST_RATE))
    rounds = int(min(most_rounds, math.ceil(needed * SEARCH_RATE / rate)))
    return replace(trial.candidate, recipe=replace(trial.candidate.recipe.with_params(eta=rate), rounds=rounds))
