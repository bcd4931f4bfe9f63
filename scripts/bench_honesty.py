"""Whether verdicts can be believed, on generated data with a real H2O; and what weights rescue from dirty labels."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import common
import numpy as np
import polars as pl
from h2o.estimators import H2OXGBoostEstimator

import tcr_automl
from tcr_automl.backends.h2o import automl, frames, rest

ROWS, HOLDOUT, FRESH = 600, 400, 20_000
DIRTY = ["california_housing", "cpu_act", "elevators", "miami_housing"]
QUICK = {"n_trials": 7, "methods": ["tcr", "denseweight"], "max_trees": 300, "progress": False}


def sample(rows: int, seed: int, signal: bool) -> pl.DataFrame:
    table = common.generated(rows, seed, features=5)
    return table if signal else table.with_columns(y=np.random.default_rng([seed, 1]).normal(size=rows))


@contextmanager
def leader(train: pl.DataFrame, ensemble: bool, signal: bool, seed: int) -> Iterator[Any]:
    """A stacked AutoML with H2O's defaults, or one XGBoost, which on noise cannot split and so predicts the mean."""
    if ensemble:
        settings = {"max_models": 2, "include_algos": ["XGBoost", "GLM", "StackedEnsemble"], "nfolds": 5, "seed": seed}
        with automl.trained(
            train, "y", train.columns[:-1], settings | {"keep_cross_validation_predictions": False}
        ) as run:
            yield run
        return
    model = H2OXGBoostEstimator(
        ntrees=30, max_depth=8, min_rows=1 if signal else ROWS, seed=seed, score_tree_interval=30
    )
    with rest.temporary("rows") as key:
        model.train(y="y", training_frame=frames.upload(train, key))
        yield model
        rest.remove(model.model_id)


def one_run(signal: bool, ensemble: bool, seed: int) -> dict[str, Any]:
    with leader(sample(ROWS, 3 * seed, signal), ensemble, signal, seed) as run, rest.temporary("holdout") as key:
        holdout = None if ensemble else frames.upload(sample(HOLDOUT, 3 * seed + 1, signal), key)
        result = tcr_automl.retrofit(run, holdout=holdout, seed=seed, **QUICK)
        best = result.outcome.backend.leader.model
        found = {"promoted": result.promoted, "ensemble led": best.algo == "stackedensemble", "covered": None}
        if signal and result.challenger and result.interval:
            fresh = common.scored_in_h2o({"new": result.challenger, "old": best}, sample(FRESH, 3 * seed + 2, signal))
            found["covered"] = (
                result.interval[0] <= 1 - fresh["new"]["rmse"] / fresh["old"]["rmse"] <= result.interval[1]
            )
        if result.challenger:
            rest.remove(result.challenger.model_id)
    return found


def dirty_labels(table: pl.DataFrame) -> dict[str, float]:
    """Gains in MAE on clean test rows, over the source's hyperparameters retrained with no weights."""
    (train, test), generator, target = common.split(table, 301), np.random.default_rng(301), table.columns[-1]
    y = train[target].cast(pl.Float64).to_numpy(writable=True)
    wrong = generator.permutation(len(y))[: len(y) // 20]
    y[wrong] += generator.choice([-1, 1], len(wrong)) * generator.uniform(1, 4, len(wrong)) * y.std()
    settings, errors = {"max_models": 3, "include_algos": ["XGBoost"], "nfolds": 0, "seed": 301}, {}
    with automl.trained(train.with_columns(pl.Series(target, y)), target, train.columns[:-1], settings) as run:
        for label, methods in (("none", []), ("TCR", ["tcr"]), ("all methods", None)):
            result = tcr_automl.retrofit(run, refine=False, metric="mae", methods=methods, n_trials=20, progress=False)
            model = result.challenger or result.outcome.backend.source.model
            errors[label] = common.scored_in_h2o({label: model}, test)[label]["mae"]
            if result.challenger:
                rest.remove(model.model_id)
    return {f"{label} %": 100 * (1 - errors[label] / errors["none"]) for label in ("TCR", "all methods")}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--ensemble-runs", type=int, default=20)
    parser.set_defaults(sets=DIRTY)
    options, rows = parser.parse_args(), []
    with common.cluster(options):
        sets = common.datasets(options).items()
        common.show(
            [
                {"set": name} | common.cached(options.cache, f"{name}.dirty", partial(dirty_labels, table))
                for name, table in sets
            ]
        )
        for ensemble, signal in itertools.product((False, True), repeat=2):
            runs = pl.DataFrame(
                common.cached(
                    options.cache, f"honesty.{signal}.{ensemble}.{seed}", partial(one_run, signal, ensemble, seed)
                )
                for seed in range(options.ensemble_runs if ensemble else options.runs)
            ).cast(pl.Int64)
            setting = {"target": "signal" if signal else "noise", "judged on": "folds" if ensemble else "holdout"}
            rows.append(
                setting
                | {"runs": runs.height, "with a challenger to check": runs["covered"].count()}
                | runs.sum().row(0, named=True)
            )
    common.show(rows)


if __name__ == "__main__":
    main()
