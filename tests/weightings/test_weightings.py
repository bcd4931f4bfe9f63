import numpy as np
import polars as pl
import pytest
from denseweight import DenseWeight
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from support import GOLDEN, ROOT, houses

from tcr_automl import TcrError, axil_weights, dense_weights, tcr_weights
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline
from tcr_automl.errors import NotApplicable
from tcr_automl.robustness.scores import robustness_scores
from tcr_automl.weightings import axil
from tcr_automl.weightings.method import Memo, Training
from tcr_automl.weightings.registry import METHODS, grids

X, Y = load_diabetes(return_X_y=True, scaled=False)


def weigh(name, features, y, seed=0, **setting):
    encoding, rows = Encoding.of(features), Rows(features, y, np.ones(len(y)))

    def sensitivity():
        return robustness_scores(features, y)["sensitivity"].to_numpy()

    training = Training(
        rows,
        encoding.encode(features),
        encoding.feature_types,
        np.arange(len(y)),
        sensitivity,
        seed,
        1,
        Deadline(),
        Memo(),
    )
    return METHODS[name].weigh(training, **METHODS[name].grid[0] | setting)


@given(st.floats(0, 0.99), st.floats(0, 1))
def test_tcr_lowers_exactly_the_least_robust(factor, fraction):
    weights, robustness = tcr_weights(X, Y, factor, fraction), GOLDEN["robustness"].to_numpy()
    assert (weights == factor).sum() == int(fraction * len(Y)) == (weights != 1).sum()
    assert robustness[weights < 1].max(initial=0) <= robustness[weights == 1].min(initial=1) + 1e-6


@pytest.mark.parametrize("alpha", [0.5, 1.0])
def test_denseweight_matches_the_reference_at_any_scale(alpha):
    for target in (Y, Y * 1e4 + 1e9):
        np.testing.assert_allclose(dense_weights(target, alpha), GOLDEN[f"denseweight_{alpha}"], atol=0.01)


def test_denseweight_matches_the_package_on_a_skewed_target():
    y = np.random.default_rng(0).gamma(3, size=3000)
    np.testing.assert_allclose(dense_weights(y, 0.7), DenseWeight(0.7).fit((y - y.mean()) / y.std()), atol=0.01)


def test_axil_matches_the_authors_weights():
    leaves = pl.read_csv(ROOT / "tests/golden_leaves.csv.gz").to_numpy()
    np.testing.assert_allclose(axil.from_leaves(leaves), GOLDEN["axil"], atol=1e-8)
    assert np.corrcoef(axil_weights(X, Y), GOLDEN["axil"])[0, 1] > 0.5


@given(st.integers(5, 80), st.integers(1, 20), st.integers(0, 99))
def test_axil_equals_the_n_by_n_recursion(n, trees, seed):
    leaves, k = np.random.default_rng(seed).integers(4, size=(n, trees)), np.full((n, n), 1 / n)
    for tree in leaves.T:
        together = tree[:, None] == tree
        k += axil.RATE * (together / together.sum(axis=1)) @ (np.eye(n) - k)
    np.testing.assert_allclose(axil.from_leaves(leaves), (1 - np.diag(k)) * n / (n - np.trace(k)), atol=1e-10)


def test_axil_loses_nothing_to_single_precision(monkeypatch):
    leaves = np.random.default_rng(0).integers(4, size=(axil.SINGLE_PRECISION_ROWS, 40))
    quick = axil.from_leaves(leaves, threads=2)
    monkeypatch.setattr(axil, "SINGLE_PRECISION_ROWS", np.inf)
    np.testing.assert_allclose(quick, axil.from_leaves(leaves), atol=1e-8, rtol=0)


def test_residual_weights_find_wrong_labels_and_multiply_with_tcr():
    table = houses(1500)
    features, y = table.drop("price"), table["price"].to_numpy() + 600 * (np.arange(1500) < 60)
    alone = weigh("residual", features, y).factors
    assert (np.argsort(alone)[:60] < 60).mean() > 0.95
    np.testing.assert_allclose(
        weigh("residual", features, y, tcr_factor=0.5).factors, alone * tcr_weights(features, y, 0.5)
    )


@pytest.mark.parametrize("rows", [1000, 1001])
def test_smogn_is_finite_and_repeatable_and_loses_no_column(rows):
    features = (
        houses(rows).drop("price", "age").with_columns(constant=1.0, gap=pl.when(pl.int_range(rows) > 0).then("area"))
    )
    y = np.random.default_rng(0).lognormal(size=rows)
    for seed in range(20):
        first, second = (weigh("smogn", features, y, seed) for _ in range(2))
        assert first.added.features.equals(second.added.features)
        assert first.added.features.columns == features.columns
        assert np.isfinite(first.added.features["area", "pool", "constant"].to_numpy()).all()
        assert first.factors.sum() + len(first.added) == rows
        assert np.quantile(y, 0.75) < first.added.y.min() <= first.added.y.max() <= y.max()


@pytest.mark.parametrize("name", METHODS)
def test_uniform_and_mostly_zero_targets(name):
    features, uniform = houses(400).drop("price"), np.random.default_rng(0).random(400)
    for y in (uniform, uniform * (uniform > 0.9)):
        if name == "smogn" and y is uniform:
            with pytest.raises(NotApplicable, match="no rare range"):
                weigh(name, features, y)
        else:
            factors = weigh(name, features, y).factors
            assert factors.min() >= 0 and np.isfinite(factors).all() and np.ptp(factors) > 0


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        (["tcrr"], "Did you mean 'tcr'"),
        ({"tcr": {"factr": 1}}, "'factor'"),
        ({"tcr": {"factor": [0.5, 2]}}, "from 0 to 1"),
        ({"tcr": {"factor": []}}, "empty"),
    ],
)
def test_bad_methods_are_named(methods, cause):
    with pytest.raises(TcrError, match=cause):
        grids(methods)
