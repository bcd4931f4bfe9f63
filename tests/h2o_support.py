"""Small AutoML runs and models, for the tests that use a real H2O."""

import polars as pl
from h2o.automl import H2OAutoML
from h2o.estimators import H2OGradientBoostingEstimator, H2OXGBoostEstimator
from support import houses

from tcr_automl.backends.h2o import frames
from tcr_automl.boosting.losses import RMSE

TABLE = houses(2100).with_columns(
    w=1.0 + pl.int_range(2100) % 3, fold=pl.int_range(2100) // 7 % 3 + 1, shop=pl.int_range(2100) // 30
)
PREDICTORS = ["area", "age", "district", "pool", "sold"]
NEW = houses(600, seed=9)


def automl(frame, *, x=PREDICTORS, train=None, **settings):
    run = H2OAutoML(**{"max_models": 1, "include_algos": ["XGBoost"], "nfolds": 0, "seed": 1} | settings)
    run.train(x=x, y="price", training_frame=frame, **train or {})
    return run


def lone(frame, **settings):
    model = H2OXGBoostEstimator(**{"ntrees": 12, "max_depth": 9, "seed": 1} | settings)
    model.train(x=PREDICTORS, y="price", training_frame=frame)
    return model


def lone_gbm(frame, **settings):
    model = H2OGradientBoostingEstimator(**{"ntrees": 20, "max_depth": 3, "seed": 1} | settings)
    model.train(x=PREDICTORS, y="price", training_frame=frame)
    return model


def predicted(model, table=NEW):
    return frames.predict_table({"model": model}, table[PREDICTORS])["model"]


def rmse(model, table=NEW):
    return RMSE.score(table["price"].to_numpy(), predicted(model, table))


def board(result):
    return frames.download(result.leaderboard.frame_id)
