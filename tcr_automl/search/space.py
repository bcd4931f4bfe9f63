"""The hyperparameters that refinement may change, and the points that it tries first."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import optuna

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.search.trainer import Candidate

Point = dict[str, Any]
SEARCH_RATE = 0.1
TINY_VARIANCE = 0.01
BINS = (64, 256, 512, 1024)
RANGES: dict[str, tuple[float, float]] = {
    "max_leaves": (3, 512),
    "max_depth": (2, 24),
    "min_child_weight": (0.5, 64),
    "subsample": (0.4, 1),
    "colsample_bylevel": (0.12, 1),
    "lambda": (0.1, 100),
    "alpha": (0.001, 3),  # in standard deviations of the target; the lowest value stands for 0
}
WHOLE = ("max_leaves", "max_depth")
# Unlike one another, so that a few trials tell which kind of model the data wants. The first is the best guess.
STARTS: list[Point] = [
    dict(zip(RANGES, values, strict=True))
    for values in [(40, 16, 1, 0.8, 0.6, 3, 0.001), (12, 8, 1, 0.7, 0.7, 2, 0.001), (128, 20, 1, 0.8, 0.4, 3, 0.001)]
]
SMALL_START: Point = STARTS[0] | {"max_leaves": 4, "min_child_weight": 5, "subsample": 0.55, "colsample_bylevel": 0.4}
SMALL_ROWS = 2000
DROPPED = (
    "rate_drop",
    "skip_drop",
    "one_drop",
    "sample_type",
    "normalize_type",
    "colsample_bytree",
    "colsample_bynode",
)


def _inside(point: Point) -> Point:
    clipped = {name: min(max(point[name], low), high) for name, (low, high) in RANGES.items() if name in point}
    return point | {name: round(value) if name in WHOLE else value for name, value in clipped.items()}


@dataclass(frozen=True)
class Space:
    source: Recipe
    y: np.ndarray
    fixed: frozenset[str]
    weightings: list[Candidate]  # the control first
    max_trees: int
    same_engine: bool  # whether the finalist is trained by the engine that runs the trials

    @property
    def _unit(self) -> float:
        """The size of a typical gradient."""
        return float(self.y.std()) if self.source.params["objective"] == "reg:squarederror" else 1.0

    @property
    def _size(self) -> str:
        """The setting that sizes a tree."""
        return "max_depth" if "max_leaves" in self.fixed else "max_leaves"

    def _source_point(self) -> Point:
        own = self.source.params
        depth = own.get("max_depth") or 8
        point = STARTS[0] | {name: own[name] for name in RANGES if name in own}
        return point | {
            "max_depth": depth,
            "max_leaves": own.get("max_leaves") or min(2**depth, 256),
            "colsample_bylevel": math.prod(own.get(f"colsample_by{scope}", 1) for scope in ("tree", "level", "node")),
            "alpha": own.get("alpha", 0) / (self._unit or 1),
        }

    def starts(self) -> list[Point]:
        rows = len(self.y)
        points = [STARTS[1], SMALL_START, STARTS[0]] if rows < SMALL_ROWS else STARTS
        if self._size == "max_depth":
            points = [point | {"max_depth": math.log2(point["max_leaves"]) * 1.3} for point in points]
        bins = BINS[int(np.searchsorted([SMALL_ROWS, 12_000, 20_000], rows))]
        # The first start leads until it is clearly beaten, and only the source is proven in another engine.
        points = [*points, self._source_point()] if self.same_engine else [self._source_point(), *points]
        return [_inside(point) | {"max_bin": bins, "weighting": 0} for point in points]

    def moves(self) -> list[Callable[[Point], Point]]:
        """Single changes to the best point so far. TPE would need many trials to come upon them."""

        def put(name: str, value: Any) -> Callable[[Point], Point]:
            return lambda point: point | {name: value} if name in point else point

        def resize(point: Point) -> Point:
            small = point[self._size] < self.starts()[0][self._size]
            step = 2 if self._size == "max_leaves" else 1.3
            return _inside(point | {self._size: point[self._size] * (1 / step if small else step)})

        weightings = [put("weighting", number) for number in range(1, len(self.weightings))]
        sampling = [put("colsample_bylevel", 0.25), put("colsample_bylevel", 1.0)]
        sampling += [put("subsample", 0.5 if len(self.y) < SMALL_ROWS else 0.95)]
        penalties = [put("min_child_weight", 12), put("lambda", 30)]
        return [*weightings[:1], resize, *sampling, put("max_bin", BINS[-1]), *weightings[1:2], *penalties]

    def suggest(self, asked: optuna.Trial) -> Candidate:
        chosen: Point = {"booster": "gbtree", "tree_method": "hist", "gamma": 0.0, "eta": SEARCH_RATE}
        for name, (low, high) in RANGES.items():
            if name in WHOLE and name not in self.fixed:
                chosen[name] = asked.suggest_int(name, int(low), int(high), log=True)
            elif name not in self.fixed:
                chosen[name] = asked.suggest_float(name, low, high, log=name != "subsample")
        if "alpha" in chosen:
            chosen["alpha"] = 0.0 if chosen["alpha"] <= RANGES["alpha"][0] else chosen["alpha"] * self._unit
        if "max_leaves" in chosen:
            chosen["grow_policy"] = "lossguide"
        if "max_bin" not in self.fixed:
            chosen["max_bin"] = asked.suggest_categorical("max_bin", BINS)
        kept = {name: value for name, value in self.source.params.items() if name not in DROPPED}
        variance = self._unit**2
        scale = 10.0 ** math.ceil(-math.log10(variance)) if 0 < variance < TINY_VARIANCE else 1.0
        weighting = self.weightings[asked.suggest_categorical("weighting", range(len(self.weightings)))]
        return replace(weighting, recipe=Recipe(kept | chosen, self.max_trees, scale))
