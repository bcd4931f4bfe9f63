"""What row weights rescue when 5% of the training labels are wrong."""

from functools import partial

import common
import numpy as np
import polars as pl

import tcr_automl
from tcr_automl.backends.h2o import automl

DIRTY = ["california_housing", "cpu_act", "elevators", "miami_housing"]


def dirty_labels(table: pl.DataFrame) -> dict[str, float]:
    """Gains in MAE on clean test rows, over the source's hyperparameters retrained with no weights."""
    (train, test), generator, target = common.split(table, 301), np.random.default_rng(301), table.columns[-1]
    y = train[target].cast(pl.Float64).to_numpy(writable=True)
    wrong = generator.permutation(len(y))[: len(y) // 20]
    y[wrong] += generator.choice([-1, 1], len(wrong)) * generator.uniform(1, 4, len(wrong)) * y.std()
    settings, errors = {"max_models": 3, "include_algos": ["XGBoost"], "nfolds": 0, "seed": 301}, {}
    with automl.trained(train.with_columns(pl.Series(target, y)), target, train.columns[:-1], settings) as run:
        for label, methods in (("none", []), ("TCR", ["tcr"]), ("all methods", None)):
            options = {"refine": False, "stack": False, "n_trials": 20, "progress": False}
            result = tcr_automl.retrofit(run, metric="mae", methods=methods, **options)
            model = result.challenger or result.outcome.setup.source.model
            errors[label] = common.scored_in_h2o({label: model}, test)[label]["mae"]
            common.remove_models(result)
    return {f"{label} %": 100 * (1 - errors[label] / errors["none"]) for label in ("TCR", "all methods")}


def main() -> None:
    parser = common.parser(__doc__)
    parser.set_defaults(sets=DIRTY)
    options = parser.parse_args()
    with common.cluster(options):
        sets = common.datasets(options).items()
        common.show(
            [
                {"set": name} | common.cached(options.cache, f"{name}.dirty", partial(dirty_labels, table))
                for name, table in sets
            ]
        )


if __name__ == "__main__":
    main()
