"""Losses, constraints and stacks around an XGBRegressor."""

import pickle

import numpy as np
import polars as pl
import pytest
from support import command, fitted, houses
from xgboost import XGBRegressor

TABLE, FRESH = houses(2000), houses(3000, 5)
X = FRESH.drop("price")


@pytest.fixture(scope="module")
def stacked_model():
    return fitted(TABLE, stack=True)


def source(**params):
    return XGBRegressor(n_estimators=25, **params)


def test_the_stack_predicts_and_the_best_estimator_stays_plain(stacked_model):
    assert stacked_model.result_.members.height > 1
    assert type(stacked_model.best_estimator_) is XGBRegressor
    np.testing.assert_array_equal(stacked_model.result_.model.predict(X), stacked_model.predict(X))


def test_the_stack_has_its_share_of_the_gain(stacked_model):
    result = stacked_model.result_
    left = np.prod([1 - result.attribution[step] for step in ("refit", "refinement", "weighting", "stack")])
    assert result.attribution["stack"] > 0
    assert 1 - left == pytest.approx(result.gain)


def test_the_stack_survives_a_pickle(stacked_model):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stacked_model)).predict(X), stacked_model.predict(X))


def test_a_saved_stack_predicts_from_the_shell(stacked_model, tmp_path):
    X[:20, ::-1].write_csv(tmp_path / "new.csv")
    scored = command("predict", stacked_model.result_.save(tmp_path / "run"), tmp_path / "new.csv")
    predictions = pl.read_csv(scored.stdout.encode(), infer_schema=False)["predict"].cast(float)
    np.testing.assert_allclose(predictions, stacked_model.predict(X[:20]), rtol=1e-6)
    XGBRegressor().load_model(tmp_path / "run/model.ubj")


def test_a_quantile_model_stays_one():
    model = fitted(TABLE, source(objective="reg:quantileerror", quantile_alpha=0.9), stack=True)
    assert model.promoted_
    assert "pinball loss" in model.verdict_
    assert (FRESH["price"].to_numpy() <= model.predict(X)).mean() == pytest.approx(0.88, abs=0.06)


@pytest.mark.parametrize(
    ("params", "label"),
    [
        ({"objective": "reg:absoluteerror"}, "MAE"),
        ({"objective": "reg:pseudohubererror", "huber_slope": 100, "base_score": 850}, "Huber"),
    ],
)
def test_a_robust_model_is_judged_by_its_own_loss(params, label):
    model = fitted(TABLE, source(**params))
    assert label in model.verdict_
    assert model.result_.challenger.objective == params["objective"]


@pytest.mark.parametrize("objective", ["reg:squarederror", "reg:gamma"])
def test_the_stack_keeps_a_monotone_constraint(objective):
    model = fitted(TABLE, source(objective=objective, monotone_constraints={"age": 1}), stack=True)
    assert model.promoted_
    for row in range(5):
        assert np.diff(model.predict(X[[row] * 80].with_columns(age=np.arange(80.0)))).min() >= -1e-3


def test_a_stack_for_counts_never_goes_below_zero():
    counts = np.random.default_rng(0).poisson(np.exp(TABLE["area"].to_numpy() / 30 - 5)).astype(float)
    model = fitted(TABLE.with_columns(price=counts), source(objective="count:poisson"), stack=True, metric="deviance")
    assert model.promoted_
    assert model.predict(X.with_columns(pl.col("area") - 150)).min() > 0
