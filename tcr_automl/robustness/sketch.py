"""A few float32 coordinates per row, from which safe bounds on whole groups of pairs follow."""

from dataclasses import dataclass

import numpy as np

from tcr_automl.robustness.space import EPSILON, MISMATCH, Points

AXES = 8
SAMPLE = 1024
ROUNDING = 3e-7  # boxes grow by this share of a row's length, several times its float32 rounding error
FLOOR = 1e-28  # a target gap that float32 cannot lose, and that MAX_REACH stretches across the whole space
MAX_REACH = 1e30
CACHED_CELLS = 400_000
ROTATE = 0.85


def _principal_axes(sample: np.ndarray) -> np.ndarray:
    """Orthonormal directions that hold most of the spread. Projecting on them never lengthens a distance."""
    sample = sample - sample.mean(axis=0)
    spread = sample.std(axis=0)
    widest = np.argsort(-spread)[: 8 * AXES]
    variance, directions = np.linalg.eigh(sample[:, widest].T @ sample[:, widest] / len(sample))
    # Uncorrelated columns make tighter boxes as they are.
    rotate = variance[-2:].sum() * ROTATE > (spread[widest[:2]] ** 2).sum()
    kept = directions[:, ::-1] if rotate else np.eye(len(widest))
    axes = np.zeros((sample.shape[1], min(AXES, len(widest))))
    axes[widest] = kept[:, :AXES]
    return axes


@dataclass(frozen=True)
class Sketch:
    """Labelled points, and for each a column of `coordinates`: category codes, principal axes, then the target."""

    points: Points
    y: np.ndarray
    coordinates: np.ndarray
    length: np.ndarray
    unit: float  # distances divided by this are at most 1
    y_unit: float

    @classmethod
    def of(cls, points: Points, y: np.ndarray) -> Sketch:
        every = len(y) // SAMPLE + 1
        centred = points.numeric - np.median(points.numeric[:: 8 * every], axis=0)
        length = np.sqrt(np.einsum("ij,ij->i", centred, centred))
        unit = float(2 * length.max() + np.sqrt(MISMATCH * points.codes.shape[1]) + EPSILON)
        y_unit = float(np.ptp(y)) or 1.0
        axes = _principal_axes(centred[::every] / unit) / unit
        coordinates = np.vstack(
            [points.codes.T, axes.T @ centred.T, (y - np.median(y[::every])) / y_unit], dtype=np.float32
        )
        return cls(points, y, coordinates, (length / unit).astype(np.float32), unit, y_unit)

    @property
    def categories(self) -> int:
        return self.points.codes.shape[1]

    def reach(self, sensitivity: np.ndarray) -> np.ndarray:
        """How far away, per unit of target gap, a row can be and still beat this sensitivity."""
        with np.errstate(divide="ignore", over="ignore"):
            return np.clip(self.y_unit / self.unit / sensitivity, 1 / MAX_REACH, MAX_REACH)

    def boxes(self, groups: np.ndarray) -> Boxes:
        """The box around each row of `groups`, a matrix of row positions."""
        members = self.coordinates.take(groups, axis=1)
        low, high = members.min(axis=2), members.max(axis=2)
        margin = np.zeros_like(low)
        margin[self.categories : -1] = ROUNDING * self.length[groups].max(axis=1)
        margin[-1] = ROUNDING * np.maximum(-low[-1], high[-1]) + FLOOR
        return Boxes((low - margin).T.copy(), (high + margin).T.copy(), self.categories, self.unit)


@dataclass(frozen=True)
class Boxes:
    low: np.ndarray
    high: np.ndarray
    categories: int
    unit: float

    def __getitem__(self, some: slice | np.ndarray) -> Boxes:
        return Boxes(self.low[some], self.high[some], self.categories, self.unit)

    def _distance(self, outside: np.ndarray) -> np.ndarray:
        """From each coordinate's overhang (boxes x coordinates x rows) to a lower bound on the distance."""
        if self.categories:
            levels = outside[:, : self.categories]
            np.multiply(levels != 0, np.float32(np.sqrt(MISMATCH) / self.unit), out=levels)
        return np.sqrt(np.einsum("bdr,bdr->br", outside, outside)) + np.float32(EPSILON / self.unit)

    def may_beat(self, coordinates: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Boxes x rows: False where no member of the box can raise the row's sensitivity."""
        low, high = self.low[:, :, None], self.high[:, :, None]
        reach = (reach * (1 + 1e-5)).astype(np.float32)
        verdict = np.empty((len(low), len(reach)), dtype=bool)
        step = CACHED_CELLS // self.low.size + 64
        for start in range(0, len(reach), step):
            part = slice(start, start + step)
            x, y = coordinates[:-1, part], coordinates[-1, part]
            outside = x.clip(low[:, :-1], high[:, :-1])
            outside -= x
            gap = np.maximum(high[:, -1] - y, y - low[:, -1])
            np.greater_equal(gap * reach[part], self._distance(outside), out=verdict[:, part])
        return verdict

    def least_reach(self, other: Boxes) -> np.ndarray:
        """For each box, the reach below which no row of the single box `other` can be beaten from it."""
        outside = np.maximum(np.maximum(self.low - other.high, other.low - self.high), 0)
        gap = np.maximum(self.high - other.low, other.high - self.low)[:, -1]
        return self._distance(outside[:, :-1, None])[:, 0].astype(float) / gap * (1 - 1e-5)
