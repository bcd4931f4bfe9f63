"""Time and memory to make a clean CSV of 1,000,000 x 20 ready to train on, beside polars.read_csv.

Run as `python scripts/bench_reading.py`. Each measurement has a process of its own, and starts after the imports.
"""

import multiprocessing
import statistics
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from tcr_automl.batch import config
from tcr_automl.batch.prepare import prepare

ROWS, REPEATS = 1_000_000, 3
POLL_SECONDS = 0.005
# How many of the 19 predictors are decimals, whole numbers, categories and dates.
TABLES = {"decimals": (19, 0, 0, 0), "mixed": (11, 4, 3, 1)}


def write_table(file: Path, decimals: int, integers: int, categories: int, dates: int) -> None:
    random = np.random.default_rng(0)
    towns = pl.Series([f"town {at}" for at in range(20)])
    columns = [
        *(pl.Series(random.normal(size=ROWS).round(4)) for _ in range(decimals)),
        *(pl.Series(random.integers(1000, size=ROWS)) for _ in range(integers)),
        *(towns.gather(random.integers(len(towns), size=ROWS)) for _ in range(categories)),
        *(pl.Series(random.integers(18_000, 20_000, size=ROWS)).cast(pl.Date) for _ in range(dates)),
    ]
    table = pl.DataFrame({f"x{at}": column for at, column in enumerate(columns)})
    table.with_columns(y=random.normal(size=ROWS).round(4)).write_csv(file)


def measure(file: Path, reader: str) -> tuple[float, int]:
    """The seconds, and the bytes by which the process grew at its peak."""
    dataset = config.validate({"datasets": [{"path": file.name, "target": "y"}]}).datasets[0]
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    table = pl.read_csv(file) if reader == "polars" else prepare(dataset, file.parent).table
    seconds = time.perf_counter() - start
    done.set()
    assert table.shape == (ROWS, 20)
    return seconds, max(sizes) - sizes[0]


def main() -> None:
    print("| table | file | polars.read_csv | ready to train on | ratio | memory | memory / file |")
    print("|---|---|---|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for name, counts in TABLES.items():
            write_table(file := Path(folder, f"{name}.csv"), *counts)
            runs = {
                reader: [pool.submit(measure, file, reader).result() for _ in range(REPEATS)]
                for reader in ("polars", "ours")
            }
            theirs, ours = (statistics.median(seconds for seconds, _ in found) for found in runs.values())
            size, memory = file.stat().st_size, max(grown for _, grown in runs["ours"])
            print(
                f"| {name} | {size / 1e6:.0f} MB | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} "
                f"| {memory / 1e6:.0f} MB | {memory / size:.1f} |"
            )


if __name__ == "__main__":
    main()
