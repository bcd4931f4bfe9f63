import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import QUICK, command, houses
from xgboost import XGBRegressor

from tcr_automl import RetrofitRegressor, TcrError

TABLE = houses(2000)
Y = TABLE["price"].to_numpy()


def regressor(**params):
    return RetrofitRegressor(XGBRegressor(n_estimators=25, **params), **QUICK)


@parametrize_with_checks(
    [RetrofitRegressor(XGBRegressor(n_estimators=20), n_trials=2, methods=[], max_trees=40, stack=False)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_works_in_a_pipeline_under_cross_validation():
    scores = cross_val_score(
        make_pipeline(StandardScaler(), regressor()), TABLE["area", "age", "pool"].to_numpy()[:600], Y[:600], cv=2
    )
    assert scores.min() > 0.85


def test_the_plain_model_takes_the_users_own_frame():
    frame = pd.DataFrame(TABLE.drop("price", "sold").to_dict(as_series=False)).astype({"district": "category"})
    frame["floor"] = pd.Categorical(np.arange(len(frame)) % 3 * 10)
    model = regressor().fit(frame, Y)
    assert model.promoted_ and type(model.best_estimator_) is XGBRegressor
    np.testing.assert_array_equal(model.best_estimator_.predict(frame), model.predict(frame))
    np.testing.assert_array_equal(model.predict(frame.astype({"district": object})[5:9]), model.predict(frame)[5:9])


def test_polars_with_dates_and_an_unseen_level_and_the_saved_run(tmp_path):
    model, new = regressor().fit(TABLE.drop("price"), TABLE["price"]), TABLE.drop("price").head(20)
    unseen, missing = (model.predict(new.with_columns(district=pl.lit(level, pl.String))) for level in ("new", None))
    np.testing.assert_array_equal(unseen, missing)
    new[:, ::-1].write_csv(tmp_path / "new.csv")
    scored = command("predict", model.result_.save(tmp_path / "run"), tmp_path / "new.csv")
    np.testing.assert_allclose(
        pl.read_csv(scored.stdout.encode(), infer_schema=False)["predict"].cast(float), model.predict(new)
    )
    copy = pickle.loads(pickle.dumps(model))
    assert copy.result_ is None and model.result_ is not None
    np.testing.assert_array_equal(copy.predict(new), model.predict(new))


def test_rows_of_weight_zero_do_not_matter():
    X, weights = TABLE.drop("price"), (np.arange(len(Y)) % 4 > 0) * 2.0
    first, second = (regressor().fit(X, y, sample_weight=weights) for y in (Y, np.where(weights, Y, -1e6)))
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    assert first.result_.robustness["robustness"].is_null().to_list() == list(weights == 0)


def test_groups_given_to_fit_stay_whole():
    groups = np.arange(len(Y)) // 20
    outcome = regressor().fit(TABLE.drop("price"), Y, groups=groups.astype(str)).result_.outcome
    (split,) = outcome.confirmation.splits
    assert not set(groups[split.train]) & set(groups[split.test])


def test_feature_importances_follow_the_columns():
    assert regressor().fit(TABLE["age", "area", "pool"], Y).feature_importances_.argmax() == 1


def test_smogn_is_measured_on_dates_and_categories():
    X, y = TABLE.drop("price"), np.exp(Y / 150)
    model = RetrofitRegressor(XGBRegressor(n_estimators=10), **QUICK | {"methods": ["smogn"]}).fit(X, y)
    assert model.comparison_.filter(method="smogn")["status"].item() == "ok"


def test_other_estimators_are_refused():
    with pytest.raises(TcrError, match="XGBRegressor"):
        RetrofitRegressor(StandardScaler()).fit(TABLE.drop("price"), Y)


def test_importing_is_light_and_fitting_needs_no_h2o():
    script = """
import sys, tcr_automl
assert not {"numpy", "polars", "xgboost"} & set(sys.modules)
import numpy as np
X = np.random.default_rng(0).random((200, 3))
tcr_automl.RetrofitRegressor(n_trials=2, methods=[], max_trees=20).fit(X, X[:, 0]).result_.report()
print("h2o" in sys.modules)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "False\n"
    )
