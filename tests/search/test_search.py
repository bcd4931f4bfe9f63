"""The search's rules, on the backend that needs no JVM."""

import numpy as np
import polars as pl
import pytest
from support import fitted, houses
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBRegressor


def test_no_choice_depends_on_the_confirmation_targets(monkeypatch):
    table, options, guided = houses(2100), {"methods": None, "n_trials": 9, "stack": True}, []
    monkeypatch.setattr("tcr_automl.pipeline.seeding_factor", lambda rows, _: guided.append(rows.y))
    first = fitted(table, **options).result_
    y, rows = table["price"].to_numpy(writable=True), first.outcome.confirmation.rows
    y[rows] = np.random.default_rng(0).permutation(y[rows])
    second = fitted(table.with_columns(price=y), **options).result_
    np.testing.assert_array_equal(second.trials["score"], first.trials["score"])
    np.testing.assert_array_equal(*guided)
    assert second.outcome.shares == first.outcome.shares


def test_every_method_is_tried_conservatively_before_any_is_tried_twice():
    result = fitted(houses(2000), methods=None, refine=False, n_trials=9).result_
    turns = ["tcr", "denseweight", "axil", "residual"], ["tcr", "denseweight", "residual"]
    assert result.trials["method"].to_list() == ["control", *turns[0], *turns[1], "tcr"]
    assert result.trials["setting"][1:3].to_list() == ["factor=0.9, fraction=0.1", "alpha=0.1"]
    assert result.attribution["refinement"] == 0
    assert {"leader", "source", "control", "placebo"} < set(result.comparison["method"])


def test_a_given_grid_runs_in_full_and_weights_of_one_gain_nothing():
    methods = {"tcr": {"factor": 1, "fraction": [0.05, 0.1, 0.2, 0.3, 0.4]}}
    row = fitted(houses(2000), methods=methods, n_trials=1).comparison_.filter(method="tcr").row(0, named=True)
    assert (row["trials"], row["gain"]) == (5, 0)


def test_dirty_labels_are_credited_to_the_weighting():
    shifts = 700 * (np.arange(2500) % 20 == 0) * np.where(np.arange(2500) % 40, 1, -1)
    result = fitted(
        houses(2500).with_columns(pl.col("price") + shifts), methods=["residual"], metric="mae", n_trials=12
    ).result_
    assert result.promoted
    assert result.attribution["weighting"] > 0.05
    assert result.weights[::20].mean() < 0.5 * result.weights.mean()


def test_tiny_targets_are_fitted_as_well_as_large_ones():
    table = houses(2000)
    large, tiny = (fitted(table.with_columns(pl.col("price") * scale)).comparison_["r2"][-1] for scale in (1, 1e-7))
    assert tiny == pytest.approx(large, abs=0.01)


def test_the_scale_of_the_weights_does_not_matter():
    table = houses(2000)
    ones, shares = (fitted(table, sample_weight=np.full(2000, weight)) for weight in (1, 1 / 2000))
    assert shares.promoted_
    assert shares.comparison_["r2"][-1] == pytest.approx(ones.comparison_["r2"][-1], abs=0.005)


def test_max_trees_is_kept():
    assert fitted(houses(2000), max_trees=90).result_.challenger.n_estimators <= 90


def test_one_seed_gives_one_result_on_any_number_of_cores():
    runs = [
        fitted(houses(2000), n_trials=8, n_jobs=jobs, seed=seed, stack=True) for jobs, seed in ((1, 3), (2, 3), (2, 4))
    ]
    assert runs[0].verdict_ == runs[1].verdict_ != runs[2].verdict_
    assert runs[0].result_.trials["score"].equals(runs[1].result_.trials["score"])


def test_the_users_blas_threads_come_back():
    with threadpool_limits(2, "blas"):
        fitted(houses(600), methods=None, n_jobs=4)
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}


def test_a_source_of_unlimited_depth_gets_a_verdict():
    assert fitted(houses(2000), XGBRegressor(n_estimators=10, max_depth=0)).promoted_
