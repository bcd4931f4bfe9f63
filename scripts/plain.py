"""The plain baseline for robustness: float64 BLAS distances in 256 x 1024 tiles on a thread pool."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from tcr_automl.robustness.space import EPSILON, to_points, unit_range

QUERY_ROWS = 4096


def plain_seconds(features: pl.DataFrame, y: np.ndarray, threads: int) -> float:
    """Time for all rows, extrapolated from the first 4,096. Its preparation is not counted."""
    points, y = to_points(features), unit_range(y)
    x = np.hstack([points.numeric, *(codes[:, None] == np.unique(codes) for codes in points.codes.T)])
    lengths = (x * x).sum(axis=1)

    def strip(start: int) -> np.ndarray:
        mine = slice(start, start + 256)
        doubled, best = -2 * x[mine], np.zeros(len(y[mine]))
        for other in range(0, len(y), 1024):
            theirs = slice(other, other + 1024)
            distance = doubled @ x[theirs].T
            distance += lengths[mine, None]
            distance += lengths[theirs]
            np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
            distance += EPSILON
            gap = y[mine, None] - y[theirs]
            np.divide(np.abs(gap, out=gap), distance, out=gap)
            np.maximum(best, gap.max(axis=1), out=best)
        return best

    queries = min(QUERY_ROWS, len(y))
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(strip, range(0, queries, 256)))
        return (time.perf_counter() - start) * len(y) / queries
