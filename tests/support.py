"""Data and oracles that several test files use."""

import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from xgboost import XGBRegressor

from tcr_automl import RetrofitRegressor
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import RMSE
from tcr_automl.boosting.rows import Rows
from tcr_automl.problem.problem import Problem

GOLDEN = pl.read_csv(Path(__file__).with_name("golden_diabetes.csv"), infer_schema_length=None)
ROOT = Path(__file__).parent.parent
QUICK = {"n_trials": 4, "methods": ["tcr"], "max_trees": 150, "progress": False, "stack": False}
STACKING = QUICK | {"stack": True}
COMMAND = [sys.executable, "-m", "tcr_automl"]


def houses(rows, seed=0):
    """A positive target, a category with gaps and odd levels, missing numbers, a mostly-zero column and a date."""
    random = np.random.default_rng(seed)
    area, age, district = random.uniform(30, 200, rows), random.uniform(0, 80, rows), random.integers(6, size=rows)
    pool = (random.random(rows) < 0.1) * random.uniform(5, 30, rows)
    price = 300 + 4 * area + 60 * np.sin(age / 8) + 25 * district + 3 * pool + random.normal(0, 30, rows)
    return pl.DataFrame(
        {
            "area": area,
            "age": pl.Series(np.where(random.random(rows) < 0.05, np.nan, age), nan_to_null=True),
            "district": pl.Series(["007", "NA", "7", 'a"b,c', "größe 日", None]).gather(district),
            "pool": pool,
            "sold": [datetime(2020, 1, 1) + timedelta(days=int(day)) for day in random.integers(900, size=rows)],
            "price": price,
        }
    )


def fitted(table, source=None, sample_weight=None, **options):
    regressor = RetrofitRegressor(source or XGBRegressor(n_estimators=25), **QUICK | options)
    return regressor.fit(table.drop("price"), table["price"], sample_weight)


def rows_of(table):
    return Rows(table.drop("price"), table["price"].to_numpy(), np.ones(table.height))


def problem_of(table, n=None, **facts):
    n = n or table.height
    return Problem(rows_of(table), n, Encoding.of(table.drop("price")), RMSE, np.arange(n), n, **facts)


def steepness(X, y, queries=None, labels=None):
    """Every pair's ratio, by brute force from differences."""
    queries, labels = (X, y) if queries is None else (queries, labels)
    return np.array(
        [
            np.abs(y - label) / (np.sqrt(((X - row) ** 2).sum(axis=1)) + 1e-7)
            for row, label in zip(queries, labels, strict=True)
        ]
    )


def scaled(values):
    span = np.ptp(values, axis=0)
    return (values - values.min(axis=0)) / np.where(span > 0, span, 1)


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def until(condition):
    end = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found
