"""Wall time of `retrofit` against its budget, on generated tables that are long, wide or awkward."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import common
import numpy as np
import polars as pl
from h2o.estimators import H2OXGBoostEstimator

import tcr_automl
from tcr_automl.backends.h2o import frames, rest

LEVELS, TEST_ROWS = 5000, 20_000


def many_levels(rows: int, seed: int) -> pl.DataFrame:
    codes = np.random.default_rng(seed).integers(LEVELS, size=(3, rows))
    effects = np.random.default_rng(LEVELS).normal(0, 2, LEVELS)
    table = common.generated(rows, seed, features=5).with_columns(pl.col("y") + effects[codes].sum(axis=0))
    return pl.DataFrame({f"c{at}": own for at, own in enumerate(codes)}).cast(pl.String).hstack(table)


# Each case has a table, its rows, the source's trees, the rows of its holdout, and a budget.
CASES: dict[str, tuple[Callable[[int, int], pl.DataFrame], int, int, int, float]] = {
    "400 x 10": (common.generated, 400, 50, 0, 2),
    "26,000 x 11, a source of 1,000 trees": (partial(common.generated, features=11), 26_000, 1000, 0, 20),
    "100,000 x 50": (partial(common.generated, features=50), 100_000, 30, 0, 20),
    "5,000 x 1,000": (partial(common.generated, features=1000), 5000, 15, 0, 20),
    "100,000 x 8, three columns of 5,000 levels": (many_levels, 100_000, 30, 0, 20),
    "20,000 x 10, a holdout of 500,000": (common.generated, 20_000, 50, 500_000, 20),
    "1,000,000 x 10": (common.generated, 1_000_000, 20, 0, 30),
}


def timed(name: str) -> dict[str, Any]:
    table, rows, trees, holdout_rows, budget = CASES[name]
    with rest.temporary("rows") as key, rest.temporary("holdout") as holdout_key:
        leader = H2OXGBoostEstimator(
            ntrees=trees, learn_rate=min(0.3, 20 / trees), tree_method="hist", score_tree_interval=trees
        )
        leader.train(y="y", training_frame=frames.upload(table(rows, 1), key))
        holdout = frames.upload(table(holdout_rows, 2), holdout_key) if holdout_rows else None
        retrofit, start = tcr_automl.retrofit, time.perf_counter()
        result = retrofit(leader, holdout=holdout, time_budget=budget, progress=False)
        seconds = time.perf_counter() - start
    scores = common.scored_in_h2o({"new": result.model, "old": leader}, table(min(rows, TEST_ROWS), 3))
    common.remove_models(result)
    rest.remove(leader.model_id)
    gain = round(100 * (1 - scores["new"]["rmse"] / scores["old"]["rmse"]), 1)
    return {"budget": budget, "seconds": round(seconds, 1), "gain %": gain, "verdict": result.verdict}


if __name__ == "__main__":
    parser = common.parser(__doc__, data=False)
    parser.add_argument("--cases", type=int, nargs="*", default=range(len(CASES)), help="by position")
    options = parser.parse_args()
    names = {number: list(CASES)[number] for number in options.cases}
    with common.cluster(options):
        common.show(
            [
                {"table": name} | common.cached(options.cache, f"budget.{number}", partial(timed, name))
                for number, name in names.items()
            ]
        )
