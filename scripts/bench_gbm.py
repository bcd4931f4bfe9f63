"""Test RMSE of a 30 s retrofit where AutoML has no XGBoost, so that the source and our trees are H2O GBMs."""

from functools import partial

import common
from bench_accuracy import ours

SETS = ["california_housing", "cpu_act", "house_sales", "miami_housing", "pol", "wine_quality"]

if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("--automl-seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=401, help="of the split; development used others")
    parser.set_defaults(sets=SETS)
    options, rows = parser.parse_args(), []
    with common.cluster(options):
        for name, table in common.datasets(options).items():
            train, test = common.split(table, options.seed)
            settings = {"max_runtime_secs": options.automl_seconds, "exclude_algos": ["XGBoost"], "seed": options.seed}
            key = f"{name}.{options.seed}.gbm"
            run = common.automl(options.cache, key, train, **settings)
            found = common.cached(options.cache, f"{key}.rmse", partial(ours, run, test, "rmse", 30))
            gain = round(100 * (1 - found["model"] / found["leader"]), 1)
            rows.append({"set": name, "% below the leader": gain, "seconds": round(found["seconds"], 1)})
    common.show(rows)
