"""The tuners that `retrofit` is measured against. Both start from the source and refit on all rows after their time."""

import os
import time
from typing import Any

import numpy as np
import optuna
import pandas as pd
import polars as pl
import xgboost as xgb
from flaml import AutoML
from sklearn.model_selection import train_test_split

CORES = os.cpu_count() or 1


def _features(train: pl.DataFrame, test: pl.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    both = pl.concat([train, test]).drop(train.columns[-1])
    both = both.with_columns(pl.selectors.temporal().dt.epoch("d")).to_pandas()
    both.columns = [f"f{position}" for position in range(both.shape[1])]
    both = both.astype({name: "category" for name in both if not pd.api.types.is_numeric_dtype(both[name])})
    return both[: train.height], both[train.height :]


def starting_point(source: Any) -> dict[str, Any]:
    native, _ = source.convert_H2OXGBoostParams_2_XGBoostParams()
    same = ("max_depth", "min_child_weight", "subsample", "colsample_bylevel", "colsample_bytree")
    return {name: native[name] for name in same} | {
        "learning_rate": native["eta"],
        "reg_alpha": max(native["alpha"], 1 / 1024),
        "reg_lambda": max(native["lambda"], 1 / 1024),
        "n_estimators": max(int(source.summary()["number_of_trees"][0]), 4),
    }


def flaml(start: dict[str, Any], train: pl.DataFrame, test: pl.DataFrame, seconds: float, seed: int) -> np.ndarray:
    features, test_features = _features(train, test)
    by_leaves = {name: value for name, value in start.items() if name != "max_depth"}
    by_leaves["max_leaves"] = int(min(2 ** start["max_depth"], train.height / start["min_child_weight"]))
    tuner = AutoML()
    tuner.fit(
        features,
        train[:, -1].cast(pl.Float64).to_numpy(),
        task="regression",
        metric="rmse",
        time_budget=seconds,
        estimator_list=["xgboost", "xgb_limitdepth"],
        starting_points={"xgboost": by_leaves, "xgb_limitdepth": start},
        n_jobs=CORES,
        seed=seed,
        verbose=0,
    )
    return tuner.predict(test_features)


class _Until(xgb.callback.TrainingCallback):
    def __init__(self, end: float) -> None:
        self.end = end

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return time.monotonic() > self.end


def tpe(start: dict[str, Any], train: pl.DataFrame, test: pl.DataFrame, seconds: float, seed: int) -> np.ndarray:
    features, test_features = _features(train, test)
    y = train[:, -1].cast(pl.Float64).to_numpy()
    end = time.monotonic() + seconds
    fit_x, valid_x, fit_y, valid_y = train_test_split(features, y, test_size=0.2, random_state=seed)
    fitting = xgb.DMatrix(fit_x, fit_y, enable_categorical=True)
    validation = xgb.DMatrix(valid_x, valid_y, enable_categorical=True)
    fixed = {"tree_method": "hist", "nthread": CORES, "seed": seed}

    def objective(trial: optuna.Trial) -> float:
        params = {
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.5, log=True),
            "max_depth": trial.suggest_int("max_depth", 3, 20, log=True),
            "min_child_weight": trial.suggest_float("min_child_weight", 0.01, 32, log=True),
            "subsample": trial.suggest_float("subsample", 0.5, 1),
            "colsample_bylevel": trial.suggest_float("colsample_bylevel", 0.4, 1),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.4, 1),
            "reg_alpha": trial.suggest_float("reg_alpha", 1 / 1024, 10, log=True),
            "reg_lambda": trial.suggest_float("reg_lambda", 1 / 1024, 100, log=True),
        }
        booster = xgb.train(
            params | fixed,
            fitting,
            5000,
            evals=[(validation, "validation")],
            early_stopping_rounds=50,
            verbose_eval=False,
            callbacks=[_Until(end)],
        )
        trial.set_user_attr("rounds", int(booster.attr("best_iteration") or 0) + 1)
        return float(booster.attr("best_score") or np.inf)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial({name: value for name, value in start.items() if name != "n_estimators"})
    study.optimize(objective, timeout=end - time.monotonic())
    everything = xgb.DMatrix(features, y, enable_categorical=True)
    booster = xgb.train(study.best_params | fixed, everything, study.best_trial.user_attrs["rounds"])
    return booster.predict(xgb.DMatrix(test_features, enable_categorical=True))
