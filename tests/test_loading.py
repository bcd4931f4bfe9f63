"""`Result.predict`, and run folders as models, on the backend that needs no JVM."""

import json
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import ROOT, fitted, houses
from xgboost import XGBRegressor

from tcr_automl import TcrError, load
from tcr_automl.boosting.losses import RMSE
from tcr_automl.portable import score

FRESH = houses(5000, 999)
X, Y = FRESH.drop("price"), FRESH["price"].to_numpy()


@pytest.fixture(scope="module")
def model():
    return fitted(houses(4000), stack=True)


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    return model.result_.save(tmp_path_factory.mktemp("runs") / "houses")


def coverage(bounds):
    return pl.Series(Y).is_between(bounds["lower"], bounds["upper"]).mean()


def test_a_result_and_its_folder_predict_alike(model, folder):
    bounds = model.result_.predict(FRESH, coverage=0.9)
    np.testing.assert_allclose(bounds["predict"], model.predict(X), rtol=1e-6)
    np.testing.assert_allclose(load(folder).predict(FRESH, coverage=0.9), bounds, rtol=1e-5)


def test_pandas_columns_in_another_order_with_dates_as_text(model):
    frame = pd.DataFrame(X.with_columns(pl.col("sold").dt.to_string("%Y-%m-%d")).to_dict(as_series=False))
    assert model.result_.predict(frame[frame.columns[::-1]]).equals(model.result_.predict(X))


def test_no_rows_give_no_predictions(model):
    assert model.result_.predict(X.clear(), coverage=0.9).shape == (0, 3)


def test_a_missing_column_is_named(folder):
    with pytest.raises(TcrError, match="'area' is not a column"):
        load(folder).predict(X.drop("area"))


@pytest.mark.parametrize("portable", [False, True])
def test_intervals_cover_fresh_rows(folder, portable):
    assert coverage(load(folder, portable).predict(X, coverage=0.9)) == pytest.approx(0.9, abs=0.03)


def test_a_kept_leader_has_intervals():
    result = fitted(houses(4000), min_gain=0.9).result_
    assert not result.promoted
    assert coverage(result.predict(X, coverage=0.9)) == pytest.approx(0.9, abs=0.035)


def test_the_portable_model_is_the_one_whose_error_was_measured(model, folder):
    outcome, stated = model.result_.outcome, json.loads((folder / "result.json").read_text("utf-8"))["portable"]
    rows = outcome.problem.rows[outcome.confirmation.rows]
    predictions = load(folder, portable=True).predict(rows.features)["predict"].to_numpy()
    assert RMSE.score(rows.y, predictions) == pytest.approx(stated["error"], rel=1e-5)
    assert stated["gain"] == pytest.approx(1 - stated["error"] / stated["leader_error"])
    np.testing.assert_allclose(score.predict(rows.features, folder / "portable"), predictions, rtol=1e-6)


@pytest.mark.parametrize(("rows", "options"), [(500, {}), (2000, {"time_column": "sold"})])
def test_a_portable_model_of_several_splits_is_as_good_as_stated(tmp_path, rows, options):
    result = fitted(houses(rows), **options).result_
    predictions = load(result.save(tmp_path), portable=True).predict(X)["predict"].to_numpy()
    assert len(result.outcome.confirmation.splits) > 1
    assert RMSE.score(Y, predictions) == pytest.approx(result.summary()["portable"]["error"], rel=0.15)


def test_the_portable_model_needs_no_other(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("stack.json", "model.ubj"))
    assert load(copy, portable=True).predict(X).equals(load(folder, portable=True).predict(X))


def test_the_number_for_missing_means_the_same_everywhere(tmp_path):
    model = fitted(houses(2000).with_columns(pl.col("age").fill_null(-1)), XGBRegressor(n_estimators=9, missing=-1))
    folder, marked = model.result_.save(tmp_path), X.with_columns(pl.col("age").fill_null(-1))
    for predictor in (model.result_, load(folder), load(folder, portable=True)):
        assert predictor.predict(marked, 0.9).equals(predictor.predict(X, 0.9))
    np.testing.assert_array_equal(*(score.predict(rows, folder / "portable") for rows in (marked, X)))


def test_a_folder_of_format_1_says_what_it_lacks():
    folder = ROOT / "tests/result/format_1"
    with pytest.raises(TcrError, match="has no portable model"):
        load(folder / "saved", portable=True)
    with pytest.raises(TcrError, match="has no prediction intervals"):
        load(folder / "saved").predict(pl.read_csv(folder / "rows.csv"), coverage=0.9)
