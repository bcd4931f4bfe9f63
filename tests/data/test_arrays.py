from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from tcr_automl import TcrError, axil_weights, robustness_scores, tcr_weights
from tcr_automl.data.arrays import as_table, as_target

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(1, 9, size=(60, 3)).astype(float)
GAPS = RANDOM.random(X.shape) < 0.2
WITH_GAPS = np.where(GAPS, np.nan, X)
Y = X.sum(axis=1) + RANDOM.random(60)

SAME_AS_WITH_GAPS = {
    "CSR matrix": sparse.csr_matrix(np.where(GAPS, 0, X)),
    "COO array of integers": sparse.coo_array(np.where(GAPS, 0, X).astype(int)),
    "masked": np.ma.masked_array(X, GAPS),
    "half precision": WITH_GAPS.astype(np.float16),
    "nullable": pd.DataFrame(WITH_GAPS).astype({0: "Int8", 1: "Float32", 2: "UInt64"}),
    "sparse pandas": pd.DataFrame(WITH_GAPS).astype(pd.SparseDtype(float)),
    "objects": np.where(GAPS, pd.NA, np.vectorize(Decimal)(X)),
    "lists": np.where(GAPS, None, X).tolist(),
    "lazy": pl.DataFrame(WITH_GAPS, nan_to_null=True).lazy(),
    "names like patterns": pd.DataFrame(WITH_GAPS, columns=["^a$", "*", "a"]),
}


@pytest.mark.parametrize("form", SAME_AS_WITH_GAPS)
def test_each_form_of_a_table_gives_the_same_scores(form):
    assert robustness_scores(SAME_AS_WITH_GAPS[form], Y).equals(robustness_scores(WITH_GAPS, Y))


def test_a_stored_zero_is_no_gap():
    matrix = sparse.csr_matrix(([0.0], ([0], [0])), shape=(1, 2))
    np.testing.assert_array_equal(as_table(matrix).to_numpy(), [[0, np.nan]])


@pytest.mark.parametrize("weights", [tcr_weights, axil_weights])
def test_categories_of_any_type_give_the_same_weights(weights):
    codes = pd.Series(X[:, 0].astype(int) % 3)
    forms = [codes.astype("category"), (codes / 2).astype("category"), pd.cut(codes, [-1, 0, 1, 2])]
    first, *others = (weights(pd.DataFrame({"level": form, "x": X[:, 1]}), Y) for form in forms)
    np.testing.assert_array_equal(others, [first, first])


def test_a_series_is_one_column():
    assert as_table(pd.Series([1, 2], name="x")).to_dict(as_series=False) == {"x": [1, 2]}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (sparse.csr_matrix((100_000, 100_000)), "10,000,000,000 cells"),
        (X * 1j, "Complex"),
        ([[1, 2], [3]], "one length"),
        (pd.DataFrame({"x": pd.Categorical([1, "1"])}), "both written '1'"),
    ],
)
def test_what_cannot_be_a_table_is_refused_with_the_reason(table, cause):
    with pytest.raises(TcrError, match=cause):
        as_table(table)


@pytest.mark.parametrize("y", [pd.Series([1, 0], dtype="boolean"), pd.Series([1, 0], dtype="category"), [[1], [0]]])
def test_each_form_of_a_target_gives_its_numbers(y):
    assert as_target(y).tolist() == [1, 0]


@pytest.mark.parametrize("y", [pd.Series([1, None], dtype="Int64"), np.ma.masked_array([1, 2], [False, True])])
def test_a_gap_in_the_target_is_refused(y):
    with pytest.raises(TcrError, match="missing"):
        as_target(y)
