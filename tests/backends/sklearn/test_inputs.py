"""New rows are read as the training rows were."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from support import QUICK, command
from xgboost import XGBRegressor, XGBRFRegressor

from tcr_automl import RetrofitRegressor, TcrError

RANDOM = np.random.default_rng(0)
SIZE, GRADE = RANDOM.random(300), RANDOM.integers(1, 4, 300)
Y = SIZE + 10 * GRADE + RANDOM.normal(0, 0.1, 300)


def fit(X, estimator=None, **options):
    return RetrofitRegressor(estimator or XGBRegressor(n_estimators=15), **QUICK | {"methods": []} | options).fit(X, Y)


@pytest.fixture(scope="module")
def graded():
    return fit(pd.DataFrame({"size": SIZE, "grade": pd.Categorical(GRADE)}))


@pytest.mark.parametrize(
    "grades",
    [
        [3, 1],
        [3.0, 1.0, np.nan],
        pd.array([3, 1, None]),
        pd.Categorical([3, 1]),
        pd.Categorical([3.0, 1.0]),
        ["3", "1"],
    ],
    ids=["int64", "with a gap", "nullable", "fewer levels", "float levels", "text"],
)
def test_a_whole_number_category_is_found_by_its_value(graded, grades):
    predictions = graded.predict(pd.DataFrame({"size": 0.5, "grade": grades}))
    np.testing.assert_allclose(predictions[:2], [30.5, 10.5], atol=0.6)


def test_text_where_training_had_numbers_is_named(graded):
    with pytest.raises(TcrError, match="'size'"):
        graded.predict(pd.DataFrame({"size": ["big"], "grade": [1]}))


@pytest.mark.parametrize("column", [pd.cut(GRADE, 3), pd.Categorical(GRADE / 2)], ids=["intervals", "floats"])
def test_other_kinds_of_level_are_learnt(column):
    frame = pd.DataFrame({"size": SIZE, "grade": column})
    np.testing.assert_allclose(fit(frame).predict(frame), Y, atol=1)


def test_an_absent_entry_of_a_sparse_matrix_is_missing_as_in_xgboost():
    one_hot = sparse.csr_matrix(np.column_stack([SIZE, GRADE[:, None] == [1, 2, 3]]))
    model = fit(one_hot)
    np.testing.assert_array_equal(model.predict(one_hot), model.best_estimator_.predict(one_hot))


def test_a_forest_is_refused_with_the_reason():
    with pytest.raises(TcrError, match="forest"):
        fit(SIZE[:, None], XGBRFRegressor())


def test_a_value_beyond_single_precision_is_named():
    with pytest.raises(TcrError, match=r"'size'.*Rescale"):
        fit(pd.DataFrame({"size": SIZE * 1e40}))


def test_the_marker_for_missing_holds_in_a_saved_run(tmp_path):
    frame = pd.DataFrame({"size": SIZE, "grade": np.where(GRADE == 3, -999, GRADE)})
    model = fit(frame, XGBRegressor(n_estimators=15, missing=-999))
    frame.to_csv(tmp_path / "new.csv", index=False)
    scored = command("predict", model.result_.save(tmp_path / "run"), tmp_path / "new.csv")
    np.testing.assert_allclose(pl.read_csv(scored.stdout.encode())["predict"], model.predict(frame), rtol=1e-6)
