"""The inner loop: which rows of a block's leaves beat a query's best ratio, by matrix products.

Row j beats row i only if (y_i - y_j)^2 / s_i^2 - d_ij^2 > 0, which is a dot product of a vector made from i with one
made from j. Both vectors are widened by a bound on the rounding error, so the product can pass a pair wrongly but
never drop one. What passes is confirmed in float64 from differences.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tcr_automl.robustness.sketch import FLOOR, Sketch
from tcr_automl.robustness.space import EPSILON, MISMATCH

SLACK = 4e-7  # a pair must beat the best by this share, or data full of ties would pass every filter
TILE_CELLS = 500_000
CONFIRM_CELLS = 200_000
CROWD = 3  # passing pairs per query and leaf, above which a better guess is cheaper than confirming them all
PRECISIONS = (np.float32, np.float32, np.float64, np.float64, np.float64)


@dataclass
class Best:
    """The steepest pair found so far for some query rows."""

    sketch: Sketch
    rows: np.ndarray

    def __post_init__(self) -> None:
        self.points, self.y = self.sketch.points[self.rows], self.sketch.y[self.rows]
        self.scratch = np.empty(TILE_CELLS)
        self.value = np.full(len(self.rows), -1.0)
        self.partner = np.zeros(len(self.rows), dtype=np.int64)

    def confirm(self, queries: np.ndarray, partners: np.ndarray) -> None:
        step = CONFIRM_CELLS // self.points.numeric.shape[1] + 1
        for start in range(0, len(queries), step):
            mine, theirs = queries[start : start + step], partners[start : start + step]
            distance = self.points[mine].distance(self.sketch.points[theirs])
            ratio = np.abs(self.y.take(mine) - self.sketch.y.take(theirs)) / (distance + EPSILON)
            better = np.flatnonzero(ratio > self.value.take(mine))
            mine, theirs, ratio = mine.take(better), theirs.take(better), ratio.take(better)
            np.maximum.at(self.value, mine, ratio)
            won = ratio == self.value.take(mine)
            self.partner[mine[won]] = theirs[won]


def _strips(wanted: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Packs a leaves x queries mask into equally long strips of query positions, each for one leaf. -1 pads."""
    cells = np.flatnonzero(wanted)
    starts = np.searchsorted(cells, np.arange(len(wanted) + 1) * wanted.shape[1])
    counts = np.diff(starts)
    width = min(max(len(cells) // (32 * int(np.count_nonzero(counts))), 1), 96) * 8
    strips = -(-counts // width)
    leaves = np.repeat(np.arange(len(wanted)), strips)
    first = np.arange(len(leaves)) * width + (starts[:-1] - (np.cumsum(strips) - strips) * width).take(leaves)
    slots = first[:, None] + np.arange(width)
    queries = positions.take(cells.take(slots, mode="clip") - (leaves * wanted.shape[1])[:, None], mode="clip")
    queries[slots >= starts.take(leaves + 1)[:, None]] = -1
    return leaves, queries


def _unequal(mine: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For codes by category and strip, the number of categories in which each query and each leaf row differ."""
    count = np.zeros((*mine.shape[1:], theirs.shape[2]), dtype=np.min_scalar_type(len(mine)))
    for my_codes, their_codes in zip(mine, theirs, strict=True):
        count += (my_codes[:, :, None] != their_codes[:, None, :]).view(np.uint8)
    return count


class Block:
    """Neighbouring leaves, with coordinates centred among them so that float32 keeps their small differences."""

    def __init__(self, sketch: Sketch, leaves: np.ndarray) -> None:
        self.sketch, self.leaves = sketch, leaves
        middle = leaves[:, leaves.shape[1] // 2]
        self.centre = np.sort(sketch.points.numeric[middle], axis=0)[len(middle) // 2]
        self.y_centre = np.sort(sketch.y[middle])[len(middle) // 2]
        self.codes = np.ascontiguousarray(sketch.points.codes.T[:, leaves])
        self.uniform = (self.codes == self.codes[:, :, :1]).all(axis=2)
        self.vectors = self._partner_vectors(np.float32)

    def _centred(
        self, numeric: np.ndarray, y: np.ndarray, dtype: type
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Vectors with the features filled in, their squared lengths, the targets, and the rounding margin."""
        vectors = np.zeros((len(y) + 1, numeric.shape[1] + 4), dtype=dtype)
        numeric -= self.centre
        numeric *= 1 / self.sketch.unit
        vectors[:-1, :-4] = numeric
        margin = (vectors.shape[1] + 8) * float(np.finfo(dtype).eps)
        lengths = np.einsum("ij,ij->i", numeric, numeric) * (1 - margin)
        return vectors, lengths, (y - self.y_centre) / self.sketch.y_unit, margin

    def _partner_vectors(self, dtype: type) -> np.ndarray:
        rows = self.leaves.ravel()
        vectors, lengths, y, margin = self._centred(self.sketch.points[rows].numeric, self.sketch.y[rows], dtype)
        vectors[:-1, -4:] = np.array([y * y * (1 + margin) + FLOOR, y, lengths, np.ones(len(y))]).T
        return np.ascontiguousarray(vectors[:-1].reshape(*self.leaves.shape, -1).transpose(0, 2, 1))

    def _query_vectors(self, best: Best, queries: np.ndarray, dtype: type) -> np.ndarray:
        """Halved products, with a last vector for the padding, which passes nothing."""
        vectors, lengths, y, margin = self._centred(best.points[queries].numeric, best.y.take(queries), dtype)
        weight = np.clip(self.sketch.reach(best.value.take(queries) * (1 + SLACK)), 1e-15, 1e15) ** 2 / 2
        vectors[:-1, -4] = weight
        vectors[:-1, -3] = -2 * weight * y
        vectors[:-1, -2] = -0.5
        vectors[:-1, -1] = weight * y * y * (1 + margin) - lengths / 2 + FLOOR
        return vectors

    def _tiles(
        self, best: Best, queries: np.ndarray, leaves: np.ndarray, strips: np.ndarray, dtype: type
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Products (strips x queries x leaf rows) a tile at a time, each with the number of its first slot."""
        mine = self._query_vectors(best, queries, dtype)
        theirs = self.vectors if dtype is np.float32 else self._partner_vectors(dtype)
        codes = np.ascontiguousarray(best.points.codes.take(queries, axis=0).T)
        mismatch = dtype(MISMATCH / 2 / self.sketch.unit**2 * (1 - (mine.shape[1] + 8) * np.finfo(dtype).eps))
        step = TILE_CELLS // (strips.shape[1] * self.leaves.shape[1])
        for start in range(0, len(leaves), step):
            leaf, strip = leaves[start : start + step], strips[start : start + step]
            products: np.ndarray = best.scratch.view(dtype)[: strip.size * self.leaves.shape[1]].reshape(
                *strip.shape, -1
            )
            vectors, uniform = mine.take(strip, axis=0), self.uniform.take(leaf, axis=1).all(axis=1)
            my_codes, their_codes = codes.take(strip, axis=1), self.codes.take(leaf, axis=1)
            if uniform.any():  # where a leaf has one level, the mismatch is the same for all its rows
                vectors[:, :, -1:] -= mismatch * _unequal(my_codes[uniform], their_codes[uniform, :, :1])
            np.matmul(vectors, theirs.take(leaf, axis=0), out=products)
            if not uniform.all():
                products -= mismatch * _unequal(my_codes[~uniform], their_codes[~uniform])
            yield start * strips.shape[1], products

    def improve(self, best: Best, queries: np.ndarray, wanted: np.ndarray) -> None:
        """Brings the queries up to date with the leaves that `wanted` (leaves x queries) marks."""
        size = self.leaves.shape[1]
        for attempt, dtype in enumerate(PRECISIONS, start=1):
            needed = wanted.any(axis=0)
            if not len(columns := np.flatnonzero(needed)):
                return
            leaves, strips = _strips(wanted, np.cumsum(needed) - 1)
            wanted, found, waiting = np.zeros_like(wanted), [], 0
            for first, products in self._tiles(best, queries.take(columns), leaves, strips, dtype):
                passing = products > 0
                if attempt < len(PRECISIONS) and np.count_nonzero(passing) * size > CROWD * passing.size:
                    cells = products.argmax(axis=2).ravel() + np.arange(0, passing.size, size)
                    cells = cells[passing.take(cells)]
                    slots = cells // size + first
                    wanted[leaves.take(slots // strips.shape[1]), columns.take(strips.take(slots))] = True
                else:
                    cells = passing.ravel().nonzero()[0]
                found.append(cells + first * size)
                waiting += len(cells)
                if waiting > CONFIRM_CELLS or first + passing.size // size == strips.size:
                    slots, members = np.divmod(np.concatenate(found), size)
                    partners = self.leaves.take(leaves.take(slots // strips.shape[1]) * size + members)
                    best.confirm(queries.take(columns.take(strips.take(slots))), partners)
                    found, waiting = [], 0
