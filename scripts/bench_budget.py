"""Wall time of `retrofit` against its budget, from 400 to 1,000,000 generated rows."""

import time
from functools import partial
from typing import Any

import common

import tcr_automl
from tcr_automl.backends.h2o import rest


def timed(run: Any, budget: float) -> dict[str, Any]:
    retrofit, start = tcr_automl.retrofit, time.perf_counter()
    result = retrofit(run, time_budget=budget, progress=False)
    seconds = time.perf_counter() - start
    if result.challenger:
        rest.remove(result.challenger.model_id)
    needed = result.outcome.needed_budget
    outcome = f"asks for {needed:g} s" if needed else f"gain {result.gain:+.1%}"
    return {"seconds": round(seconds, 1), "within": seconds <= 1.1 * budget + 2, "outcome": outcome}


if __name__ == "__main__":
    parser = common.parser(__doc__, data=False)
    parser.add_argument("--rows", type=int, nargs="*", default=[400, 50_000, 1_000_000])
    parser.add_argument("--budgets", type=float, nargs="*", default=[2, 10, 60])
    options, rows = parser.parse_args(), []
    with common.cluster(options):
        for count in options.rows:
            settings = {
                "max_runtime_secs": 20 if count > 100_000 else 6,
                "include_algos": ["XGBoost", "GLM"],
                "seed": 1,
            }
            run = common.automl(options.cache, f"budget.{count}", common.generated(count), **settings)
            for budget in options.budgets:
                found = common.cached(options.cache, f"budget.{count}.{budget:g}", partial(timed, run, budget))
                rows.append({"rows": count, "budget": budget} | found)
    common.show(rows)
