"""A balanced k-d tree over the features and the target, built a whole level at a time."""

from dataclasses import dataclass

import numpy as np

from tcr_automl.robustness.sketch import Sketch
from tcr_automl.robustness.space import MISMATCH

LEAF_ROWS = 200
PROBES = 48  # rows of a node that choose its split
TARGET_WEIGHT = 2.0


def without_inner_copies(sketch: Sketch, rows: np.ndarray) -> np.ndarray:
    """Among rows with equal features, only those with the lowest and highest target can be anyone's partner."""
    features = sketch.coordinates[:-1].take(rows, axis=1)
    key = np.sqrt(np.arange(2, len(features) + 2)) @ features
    ordered = np.sort(key)
    if np.count_nonzero(ordered[2:] == ordered[:-2]) * 20 < len(rows):
        return rows
    rows = rows[np.lexsort((sketch.y[rows], key))]
    points = sketch.points[rows]
    same = (points.numeric[1:] == points.numeric[:-1]).all(axis=1) & (points.codes[1:] == points.codes[:-1]).all(axis=1)
    same &= np.diff(sketch.y[rows]) >= 0  # rounding can give equal rows two keys, and so two rising runs
    return np.delete(rows, 1 + np.flatnonzero(same[1:] & same[:-1]))


def _split_axes(sketch: Sketch, nodes: np.ndarray, reach: float) -> np.ndarray:
    probes = sketch.coordinates.take(nodes[:, :: nodes.shape[1] // PROBES + 1], axis=1)
    spread = probes.var(axis=2, dtype=float)
    levels = probes[: sketch.categories]
    mixed = (levels != np.roll(levels, levels.shape[2] // 2, axis=2)).mean(axis=2)
    spread[: sketch.categories] = mixed * MISMATCH / 2 / sketch.unit**2
    spread[-1] *= (TARGET_WEIGHT * reach) ** 2
    return spread.argmax(axis=0)


@dataclass(frozen=True)
class Tree:
    leaves: np.ndarray  # leaves x rows; a few rows stand twice, so that all leaves are equally long
    splits: list[tuple[np.ndarray, np.ndarray]]  # per level, each node's axis and threshold

    @classmethod
    def of(cls, sketch: Sketch, rows: np.ndarray, reach: float) -> Tree:
        """`reach` is a typical one. It says how much a spread of the target counts against one of a feature."""
        leaf_rows = LEAF_ROWS * (2 if sketch.points.numeric.shape[1] > 100 else 1)
        depth = max(0, round(np.log2(len(rows) / leaf_rows)))
        padded = -(-len(rows) // 2**depth) * 2**depth
        nodes, splits = rows[np.arange(padded) * len(rows) // padded][None], []
        for _ in range(depth):
            axes, half = _split_axes(sketch, nodes, reach), nodes.shape[1] // 2
            values = sketch.coordinates.take(nodes + axes[:, None] * len(sketch.y))
            order = np.argpartition(values, half, axis=1) + np.arange(0, padded, 2 * half)[:, None]
            splits.append((axes, values.take(order[:, half])))
            nodes = nodes.take(order).reshape(-1, half)
        return cls(nodes, splits)

    def leaf_of(self, coordinates: np.ndarray, target: float) -> np.ndarray:
        """The leaf where each row would lie if it had this target."""
        coordinates = np.vstack([coordinates[:-1], np.full(coordinates.shape[1], target)], dtype=np.float32)
        rows = np.arange(coordinates.shape[1])
        node = np.zeros_like(rows)
        for axes, thresholds in self.splits:
            node = 2 * node + (coordinates.take(axes.take(node) * len(rows) + rows) >= thresholds.take(node))
        return node
