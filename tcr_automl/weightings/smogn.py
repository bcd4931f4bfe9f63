"""SMOGN: fewer rows with common targets, and synthetic rows with rare ones. The row count stays the same."""

import numpy as np
import polars as pl

from tcr_automl.boosting.rows import Rows
from tcr_automl.data.arrays import as_numbers, is_category
from tcr_automl.errors import NotApplicable
from tcr_automl.robustness.space import MISMATCH, Points, to_points
from tcr_automl.weightings.method import Method, Training, Weighted

CELLS = 2_000_000
CANDIDATES = 5000  # neighbours are sought among at most this many rows of a range, which keeps the time linear


def relevance(y: np.ndarray) -> np.ndarray:
    """0 at the median, rising smoothly to 1 at each box-plot whisker that has outliers beyond it."""
    first, median, third = np.quantile(y, [0.25, 0.5, 0.75])
    inside = y[(y >= first - 1.5 * (third - first)) & (y <= third + 1.5 * (third - first))]
    along = np.zeros(len(y))
    for whisker, end, side in ((inside.min(), y.min(), y < median), (inside.max(), y.max(), y > median)):
        if whisker != end:
            along[side] = np.minimum((y[side] - median) / (whisker - median), 1) if whisker != median else 1
    return along * along * (3 - 2 * along)


def _neighbours(points: Points, count: int, training: Training) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others, and half its median distance to the rest: within that, mixing is safe."""
    every = len(points) // CANDIDATES + 1
    others = points[np.arange(0, len(points), every)]
    count, lengths = min(count, len(others) - 1), (others.numeric**2).sum(axis=1)
    nearest, safe = [], []
    for start in range(0, len(points), step := CELLS // len(others)):
        training.deadline.check()
        part = points[start : start + step]
        squared = (part.numeric**2).sum(axis=1)[:, None] + lengths - 2 * part.numeric @ others.numeric.T
        for mine, theirs in zip(part.codes.T, others.codes.T, strict=True):
            squared += MISMATCH * (mine[:, None] != theirs)
        safe.append(np.sqrt(np.maximum(np.median(squared, axis=1), 0)) / 2)
        rows = np.arange(start, start + len(part))
        squared[rows[rows % every == 0] - start, rows[rows % every == 0] // every] = np.inf
        nearest.append(np.argpartition(squared, count - 1, axis=1)[:, :count] * every)
    return np.vstack(nearest), np.concatenate(safe)


def _synthesise(training: Training, rare: np.ndarray, count: int, neighbours: int, noise: float) -> Rows:
    generator = np.random.default_rng([training.seed, len(rare), count])
    rows = training.rows[rare]
    points = to_points(rows.features)
    nearest, safe = _neighbours(points, neighbours, training)
    seeds = np.resize(generator.permutation(len(rows)), count)
    others = nearest[seeds, generator.integers(nearest.shape[1], size=count)]
    near = points[seeds].distance(points[others]) < safe[seeds]
    mix = generator.random(count) * near

    def blend(values: np.ndarray) -> np.ndarray:
        known = values[~np.isnan(values)]
        if not len(known):
            return values[seeds]
        jitter = generator.normal(scale=noise * known.std(), size=count) * ~near
        moved = values[seeds] + np.nan_to_num(mix * (values[others] - values[seeds])) + jitter
        return moved.clip(known.min(), known.max())

    columns = [
        column.gather(np.where(mix > 0.5, others, seeds))
        if is_category(column.dtype)
        else pl.Series(column.name, blend(as_numbers(column)), nan_to_null=True)
        for column in rows.features
    ]
    return Rows(pl.DataFrame(columns), blend(rows.y), rows.weights[seeds])


def weigh(training: Training, threshold: float, neighbours: float, noise: float) -> Weighted:
    y = training.rows.y
    is_rare = relevance(y) > threshold
    sides = [np.flatnonzero(is_rare & side) for side in (y < np.median(y), y > np.median(y))]
    share = len(y) // (1 + sum(len(rare) > 1 for rare in sides))
    wanted = [(rare, share - len(rare)) for rare in sides if 1 < len(rare) < share]
    if not wanted:
        raise NotApplicable("the target's box plot shows no rare range")
    first, *rest = (_synthesise(training, rare, count, int(neighbours), noise) for rare, count in wanted)
    added = sum(rest, first)
    factors = np.ones(len(y))
    factors[np.random.default_rng(training.seed).permutation(np.flatnonzero(~is_rare))[: len(added)]] = 0
    return Weighted(factors, added)


SMOGN = Method(
    "smogn",
    weigh,
    [{"threshold": 0.8, "neighbours": 5, "noise": 0.01}],
    {"threshold": (0, 1), "neighbours": (1, 100), "noise": (0, 1)},
)
