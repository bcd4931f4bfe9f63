"""Speed of exact robustness against plain BLAS code on the same threads, and of the other weights at a million rows."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import common
import numpy as np
import polars as pl
from plain import plain_seconds

import tcr_automl
from tcr_automl.parallel import Threads, core_count
from tcr_automl.robustness.scores import Sensitivities
from tcr_automl.robustness.space import to_points, unit_range

CORES = core_count()


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def against_plain(name: str, table: pl.DataFrame, repeats: int, *, one_thread: bool = False) -> dict[str, Any]:
    X, y = table[:, :-1], table[:, -1].cast(pl.Float64).to_numpy()
    turns = [(plain_seconds(X, y, CORES), seconds(lambda: tcr_automl.robustness_scores(X, y))) for _ in range(repeats)]
    plain, own = np.median(turns, axis=0).tolist()
    row = {"table": name, "rows": X.height, "columns": X.width, "plain s": plain, "ours s": own, "ratio": plain / own}
    if one_thread:
        row["over one thread"] = seconds(lambda: tcr_automl.robustness_scores(X, y, n_jobs=1)) / own
    return row


def folds(name: str, table: pl.DataFrame) -> dict[str, Any]:
    points, y, threads = to_points(table[:, :-1]), unit_range(table[:, -1].cast(pl.Float64).to_numpy()), Threads()
    whole, rows = Sensitivities.exact(points, y, threads), np.arange(len(y))
    full = seconds(lambda: Sensitivities.exact(points, y, threads), 3)
    parts = [rows[rows % 5 != fold] for fold in range(5)]
    # As in a search: each fold in a lane of its own.
    five = seconds(lambda: list(threads.map(lambda _, part: whole.within(part, Threads(1)), None, parts)), 3)
    return {"table": name, "five folds over one pass": five / full}


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def million_rows() -> dict[str, Any]:
    return against_plain("uniform", common.generated(1_000_000), 1, one_thread=True) | {"peak GB": peak_gigabytes()}


def wide_category(levels: int) -> dict[str, Any]:
    table = common.generated(100_000)
    X = table[:, :-1].with_columns(
        level=pl.Series(np.random.default_rng(1).integers(levels, size=table.height)).cast(str)
    )
    taken = seconds(lambda: tcr_automl.robustness_scores(X, table["y"]))
    return {"levels": levels, "rows": X.height, "seconds": taken, "peak GB": peak_gigabytes()}


def other_weights() -> dict[str, Any]:
    from denseweight import DenseWeight

    from tcr_automl.clock import Deadline
    from tcr_automl.weightings import axil

    table = common.generated(1_000_000)
    X, y = table[:, :-1].to_numpy(), table["y"].to_numpy()
    helper = seconds(lambda: axil.helper(X.astype(np.float32), y, None, CORES, Deadline()))
    row = {"AXIL s": (own := seconds(lambda: tcr_automl.axil_weights(X, y))), "over its helper": own / helper}
    row["peak GB"] = peak_gigabytes()
    package = seconds(lambda: DenseWeight(alpha=0.5).fit((y - y.mean()) / y.std()))
    own = seconds(lambda: tcr_automl.dense_weights(y, 0.5), 3)
    return row | {"DenseWeight s": own, "package over ours": package / own}


def alone(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """In a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work).result()


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--parts", nargs="*", default=["sets", "folds", "large", "million", "category", "weights"])
    options = parser.parse_args()
    sets = {name: table for name, table in common.datasets(options).items() if table.height >= 8000}
    if "sets" in options.parts:
        common.show(rows := [against_plain(name, table, 5) for name, table in sets.items()])
        print(f"Geometric mean: {common.geometric_mean([row['ratio'] for row in rows]):.1f}\n")
    if "folds" in options.parts:
        common.show([folds(name, table) for name, table in sets.items()])
    if "large" in options.parts:
        dense = pl.DataFrame(np.random.default_rng(0).random((20_000, 301)))
        large = (("flights", common.flights()), ("dense", dense))
        common.show([against_plain(name, table, 3, one_thread=True) for name, table in large])
    if "million" in options.parts:
        common.show([alone(million_rows)])
    if "category" in options.parts:
        common.show([alone(partial(wide_category, levels)) for levels in (10, 10_000)])
    if "weights" in options.parts:
        common.show([alone(other_weights)])


if __name__ == "__main__":
    main()
