"""Which model is the leader, which the source, and which loss judges them."""

import copy

import numpy as np
import polars as pl
import pytest
from h2o_support import NEW, TABLE, automl, lone, lone_gbm, predicted
from support import QUICK, STACKING

from tcr_automl import export_params, retrofit
from tcr_automl.backends.h2o.board import earned_trees, read_board

BOTH = {"max_models": 2, "include_algos": ["XGBoost", "GBM"]}


def test_a_quantile_run_is_searched_judged_and_returned_as_one(upload):
    run = automl(
        upload(TABLE[:1000]), distribution={"type": "quantile", "quantile_alpha": 0.9}, sort_metric="deviance", **BOTH
    )
    result = retrofit(run, **STACKING)
    assert "pinball loss" in result.verdict
    assert result.outcome.setup.source.model.algo == "gbm"
    assert (NEW["price"].to_numpy() <= predicted(result.model)).mean() == pytest.approx(0.87, abs=0.08)


@pytest.mark.parametrize(
    ("distribution", "label"), [("laplace", "MAE"), ("huber", "Huber loss"), ("quantile", "pinball")]
)
def test_a_lone_gbm_keeps_its_loss(upload, distribution, label):
    result = retrofit(lone_gbm(upload(TABLE), distribution=distribution), **QUICK)
    assert label in result.verdict
    assert result.promoted
    assert result.model.actual_params["distribution"] == distribution


def test_an_xgboost_whose_rmsle_is_not_a_number_is_still_the_source(upload):
    spikes = TABLE.with_columns(price=pl.col("price") * (pl.col("area") > 150) * (pl.int_range(2100) % 2))
    run = automl(upload(spikes), max_models=3, include_algos=["XGBoost", "DRF"], sort_metric="RMSLE")
    board = read_board(run)
    assert np.isnan(board.scores[board.source.model_id]["rmsle"])
    assert (board.leader.algo, board.source.algo) == ("drf", "xgboost")


def test_a_final_fit_that_was_cut_short_earns_the_trees_of_its_folds(upload):
    whole = lone(frame := upload(TABLE[:300]), ntrees=30, nfolds=2)
    cut = copy.copy(lone(frame, ntrees=4))
    cut._model_json["output"]["cv_scoring_history"] = whole._model_json["output"]["cv_scoring_history"]
    assert (earned_trees(whole), earned_trees(cut)) == (30, 30)


def test_annealing_stays_in_the_control(upload):
    source = lone_gbm(upload(TABLE), ntrees=40, learn_rate_annealing=0.9)
    assert abs(retrofit(source, **QUICK | {"refine": False}).attribution["refit"]) < 0.15


def test_a_source_of_unlimited_depth_gets_a_verdict(upload):
    source = lone(upload(TABLE), max_depth=0)
    assert export_params(source)["max_depth"] < 100
    assert retrofit(source, **QUICK).promoted
