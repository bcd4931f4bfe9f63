"""Verdicts and deadlines from end to end, on the backend that needs no JVM."""

import numpy as np
import polars as pl
import pytest
from support import fitted, houses
from xgboost import XGBRegressor

from tcr_automl import pipeline
from tcr_automl.backends.sklearn.backend import SklearnBuilder, SklearnMeasurer
from tcr_automl.boosting.losses import RMSE
from tcr_automl.errors import OutOfTime
from tcr_automl.search.plan import OVERTIME

FRESH = houses(10_000, 999)
TIMED = {"n_trials": None, "time_budget": 20, "n_jobs": 1, "stack": True}


def true_gain(model):
    X, y = FRESH.drop("price"), FRESH["price"].to_numpy()
    leader = model.result_.outcome.setup.leader.model.predict(model._inputs.for_xgboost(X))
    return 1 - RMSE.score(y, model.predict(X)) / RMSE.score(y, leader)


def test_the_interval_covers_the_gain_on_fresh_rows():
    models = [fitted(houses(2000, seed), seed=seed, stack=True, n_trials=3, methods=[]) for seed in range(3)]
    assert sum(one.result_.interval[0] <= true_gain(one) <= one.result_.interval[1] for one in models) >= 2


def test_remembering_copies_is_no_gain():
    noisy = houses(1100).with_columns(pl.col("price") + np.random.default_rng(1).normal(0, 300, 1100))
    model = fitted(pl.concat([noisy, noisy]), XGBRegressor(n_estimators=60, max_depth=2, learning_rate=0.1), stack=True)
    assert model.result_.gain < 0.05
    assert true_gain(model) > -0.02


def test_stores_by_day_are_judged_on_the_latest_days():
    table = houses(2000).with_columns(day=pl.int_range(2000) // 20, store=pl.int_range(2000) % 20)
    assert "the latest 720 rows in 3 stretches" in fitted(table, time_column="day", group_column="store").verdict_


def test_a_date_without_time_column_limits_the_verdict_to_its_period():
    assert "time_column='sold'" in fitted(houses(2000)).verdict_
    assert "time_column" not in fitted(houses(2000).drop("sold")).verdict_


def test_min_gain_keeps_the_estimator():
    model = fitted(houses(2000), min_gain=0.5)
    assert "does not prove a gain above 50.0%" in model.verdict_
    assert model.best_estimator_.n_estimators == 25


def jump_before(monkeypatch, clock, owner, name, seconds):
    """The machine stalls for so long when this step begins."""
    step = getattr(owner, name)

    def stalled(*arguments, **options):
        clock.time += seconds
        return step(*arguments, **options)

    monkeypatch.setattr(owner, name, stalled)


@pytest.mark.parametrize("tick", [0.002, 0.02])
def test_the_budget_is_kept_on_a_quick_and_on_a_slow_machine(clock, tick):
    clock.tick = tick
    result = fitted(houses(2000), **TIMED).result_
    assert result.gain is not None
    assert 10 < result.outcome.seconds["total"] <= 22


@pytest.mark.parametrize("step", ["Search", "fit_finalists", "judge"])
def test_a_stall_past_the_deadline_costs_gain_and_never_the_verdict(clock, monkeypatch, step):
    clock.tick = 0.004
    jump_before(monkeypatch, clock, pipeline, step, 100)
    result = fitted(houses(2000), **TIMED).result_
    assert result.gain is not None
    assert result.trials.height >= 2
    assert result.outcome.seconds["total"] < 100 + 20 + 2 * OVERTIME


def test_a_member_that_is_lost_leaves_the_others(monkeypatch):
    def too_late(*_):
        raise OutOfTime

    monkeypatch.setattr(SklearnBuilder, "network", too_late)
    result = fitted(houses(2000), stack=True).result_
    assert result.promoted
    assert "member was left out" in " ".join(result.notes)
    assert not any("network" in kind or kind == "linear" for kind in result.members["kind"])


def test_a_costly_source_gets_a_cheaper_control(clock):
    clock.tick = 0.002
    result = fitted(houses(2000), XGBRegressor(n_estimators=1500, learning_rate=0.02, max_depth=2), **TIMED).result_
    assert "1,500 rounds did not fit the budget" in " ".join(result.notes)
    assert result.comparison.filter(method="tcr")["status"].item() == "ok"


def test_a_leader_that_takes_most_of_the_budget_to_train_again_is_still_measured(clock, monkeypatch):
    clock.tick = 0.004
    monkeypatch.setattr(SklearnMeasurer, "refit_seconds", lambda *_: 13)
    jump_before(monkeypatch, clock, SklearnMeasurer, "refit", 13)
    result = fitted(houses(2000), **TIMED).result_
    assert result.gain is not None
    assert result.outcome.seconds["total"] <= 22


def test_a_leader_that_cannot_be_measured_is_kept_and_the_challenger_is_handed_over(clock, monkeypatch):
    clock.tick = 0.004
    monkeypatch.setattr(SklearnMeasurer, "refit_seconds", lambda *_: 100)
    result = fitted(houses(2000), **TIMED).result_
    assert (result.promoted, result.gain) == (False, None)
    assert "A holdout would settle it, or time_budget=" in result.verdict
    assert result.challenger.n_estimators > 25
    assert "would settle it" in result.report()
