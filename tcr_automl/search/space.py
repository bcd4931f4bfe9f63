"""The hyperparameters that refinement may change, and the points that it tries first."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna

from tcr_automl.boosting.recipe import IN_WEIGHT_UNITS, SQUARED_ERROR, Recipe
from tcr_automl.problem.protocols import Engine
from tcr_automl.search.trainer import Candidate

Point = dict[str, Any]
SEARCH_RATE = 0.1  # Settings rank much as they do at a slow rate, in a fraction of the rounds.
TINY_VARIANCE = 0.01  # Below this, XGBoost's least gain for a split starts to matter.
BINS = (64, 256, 512, 1024)
ROWS_FOR_MORE_BINS = (2000, 12_000, 20_000)  # Finer bins pay only where rows fill them.
MOST_BINS_IN_ALL = 40_000  # Each split goes through the bins of all columns, however few rows it has.
DEPTH_PER_DOUBLING = 1.3  # A tree grown leaf by leaf is about this much deeper than a full one with as many leaves.
DEEPEST_COUNTED = 8  # A deeper source has far fewer leaves than its depth allows.
EVEN_WEIGHTS = (0.5, 2)  # The ranges below suit weights whose mean lies within these.
RANGES: dict[str, tuple[float, float]] = {
    "max_leaves": (3, 512),
    "max_depth": (2, 24),
    "min_child_weight": (0.5, 64),
    "subsample": (0.4, 1),
    "colsample_bylevel": (0.12, 1),
    "lambda": (0.1, 100),
    "alpha": (0.001, 3),  # It is in standard deviations of the target, and the lowest value stands for 0.
}
WHOLE = ("max_leaves", "max_depth")
# Unlike one another, so that a few trials tell which kind of model the data wants. The first is the best guess.
STARTS: list[Point] = [
    dict(zip(RANGES, values, strict=True))
    for values in [(40, 16, 1, 0.8, 0.6, 3, 0.001), (12, 8, 1, 0.7, 0.7, 2, 0.001), (128, 20, 1, 0.8, 0.4, 3, 0.001)]
]
SMALL_START: Point = STARTS[0] | {"max_leaves": 4, "min_child_weight": 5, "subsample": 0.55, "colsample_bylevel": 0.4}
SMALL_ROWS = 2000  # Fewer rows want small trees and heavy sampling.
DROPPED = (
    "rate_drop",
    "skip_drop",
    "one_drop",
    "sample_type",
    "normalize_type",
    "colsample_bytree",
    "colsample_bynode",
    "num_parallel_tree",
)


def most_bins(columns: int) -> int:
    return max((bins for bins in BINS if bins * columns <= MOST_BINS_IN_ALL), default=BINS[0])


def _inside(point: Point) -> Point:
    clipped = {name: min(max(point[name], low), high) for name, (low, high) in RANGES.items() if name in point}
    return point | {name: round(value) if name in WHOLE else value for name, value in clipped.items()}


@dataclass(frozen=True)
class Space:
    source: Recipe
    y: np.ndarray
    mean_weight: float
    columns: int
    engine: Engine
    weightings: list[Candidate]  # The control comes first.
    max_trees: int

    @property
    def _unit(self) -> float:
        """The size of a typical gradient."""
        return (
            float(self.y.std()) if self.source.params["objective"] in (SQUARED_ERROR, "reg:pseudohubererror") else 1.0
        )

    @property
    def _weight_unit(self) -> float:
        """The penalties and the least weight of a leaf are searched in multiples of this."""
        return 1.0 if EVEN_WEIGHTS[0] <= self.mean_weight <= EVEN_WEIGHTS[1] else self.mean_weight

    @property
    def _size(self) -> str:
        """The setting that sizes a tree."""
        return "max_depth" if "max_leaves" in self.engine.lacks else "max_leaves"

    def _source_point(self) -> Point:
        own = self.source.params
        depth = own.get("max_depth") or DEEPEST_COUNTED
        point = STARTS[0] | {name: own[name] for name in RANGES if name in own}
        return point | {
            "max_depth": depth,
            "max_leaves": own.get("max_leaves") or 2 ** min(depth, DEEPEST_COUNTED),
            "colsample_bylevel": math.prod(own.get(f"colsample_by{scope}", 1) for scope in ("tree", "level", "node")),
            "alpha": own.get("alpha", 0) / (self._unit or 1),
        }

    def starts(self) -> list[Point]:
        rows = len(self.y)
        points = [STARTS[1], SMALL_START, STARTS[0]] if rows < SMALL_ROWS else STARTS
        if self._size == "max_depth":
            points = [point | {"max_depth": math.log2(point["max_leaves"]) * DEPTH_PER_DOUBLING} for point in points]
        bins = min(BINS[int(np.searchsorted(ROWS_FOR_MORE_BINS, rows))], most_bins(self.columns))
        # The first start leads until it is clearly beaten, and only the source is proven in another engine.
        points = [*points, self._source_point()] if self.engine.matches_native else [self._source_point(), *points]
        return [_inside(point) | {"max_bin": bins, "weighting": 0} for point in points]

    def moves(self) -> list[Callable[[Point], Point]]:
        """Single changes to the best point so far. TPE would need many trials to come upon them."""

        def put(name: str, value: Any) -> Callable[[Point], Point]:
            return lambda point: point | {name: value} if name in point else point

        def resize(point: Point) -> Point:
            small = point[self._size] < self.starts()[0][self._size]
            step = 2 if self._size == "max_leaves" else DEPTH_PER_DOUBLING
            return _inside(point | {self._size: point[self._size] * (1 / step if small else step)})

        weightings = [put("weighting", number) for number in range(1, len(self.weightings))]
        sampling = [put("colsample_bylevel", 0.25), put("colsample_bylevel", 1.0)]
        sampling += [put("subsample", 0.5 if len(self.y) < SMALL_ROWS else 0.95)]
        penalties = [put("min_child_weight", 12), put("lambda", 30)]
        return [
            *weightings[:1],
            resize,
            *sampling,
            put("max_bin", most_bins(self.columns)),
            *weightings[1:2],
            *penalties,
        ]

    def renumbered(self, point: Point, candidate: Candidate) -> Point:
        """An earlier search's point, in which the candidate's weighting had another number. One that is gone gets 0."""
        methods = [weighting.method for weighting in self.weightings]
        return point | {"weighting": methods.index(candidate.method) if candidate.method in methods else 0}

    def suggest(self, asked: optuna.Trial) -> Candidate:
        chosen: Point = {"booster": "gbtree", "tree_method": "hist", "gamma": 0.0, "eta": SEARCH_RATE}
        for name, (low, high) in RANGES.items():
            if name in WHOLE and name not in self.engine.lacks:
                chosen[name] = asked.suggest_int(name, int(low), int(high), log=True)
            elif name not in self.engine.lacks:
                chosen[name] = asked.suggest_float(name, low, high, log=name != "subsample")
        if "alpha" in chosen:
            chosen["alpha"] = 0.0 if chosen["alpha"] <= RANGES["alpha"][0] else chosen["alpha"] * self._unit
        if "max_leaves" in chosen:
            chosen["grow_policy"] = "lossguide"
        if "max_bin" not in self.engine.lacks:
            chosen["max_bin"] = asked.suggest_categorical("max_bin", BINS)
        chosen |= {name: chosen[name] * self._weight_unit for name in IN_WEIGHT_UNITS if name in chosen}
        kept = {name: value for name, value in self.source.params.items() if name not in DROPPED}
        variance = self._unit**2
        scale = 10.0 ** math.ceil(-math.log10(variance)) if 0 < variance < TINY_VARIANCE else 1.0
        weighting = self.weightings[asked.suggest_categorical("weighting", range(len(self.weightings)))]
        return replace(weighting, recipe=Recipe(kept | chosen, self.max_trees, scale / self._weight_unit))
