import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from support import GOLDEN, houses, scaled, steepness

from tcr_automl import TcrError, robustness_scores
from tcr_automl.parallel import Threads
from tcr_automl.robustness.scores import Sensitivities
from tcr_automl.robustness.space import to_points


def equal_rows(X, y, random):
    copies = random.integers(max(len(y) // 10, 1), size=len(y))
    return X[copies], np.where(random.random(len(y)) < 0.5, y[copies], y)


def rows_1e9_apart(X, y, random):
    return X[random.integers(max(len(y) // 4, 1), size=len(y))] + 1e-9 * random.integers(3, size=X.shape), y


def outliers(X, y, random):
    X[0], y[-1] = 1e12, -1e15
    return X, y


AWKWARD = [
    equal_rows,
    rows_1e9_apart,
    outliers,
    lambda X, y, _: (X + 1e11, y + 1e9),
    lambda X, y, _: (X * 1e-9, y * 1e-30),
    lambda X, y, _: (X * 10.0 ** np.linspace(-6, 6, X.shape[1]), y),
    lambda X, y, _: (np.c_[X, np.full(len(y), 7.0)], y),
    lambda X, y, _: (np.round(X), y),
    lambda X, y, _: (X, (y > np.median(y)).astype(float)),
    lambda X, y, _: (X, X[:, 0].copy()),
    lambda X, y, _: (X, np.arange(len(y)) // (len(y) - 1) * 1.0),
]


def assert_exact(scores, ratios):
    best, rows = ratios.max(axis=1), np.arange(len(ratios))
    np.testing.assert_allclose(scores["sensitivity"], best, rtol=1e-6)
    np.testing.assert_allclose(ratios[rows, scores["partner"].to_numpy()], best, rtol=1e-6)


@settings(max_examples=150)
@example(50, 14, [equal_rows], False, 1)
@given(
    st.sampled_from([2, 3, 50, 700, 1500]),
    st.sampled_from([1, 2, 5, 14]),
    st.lists(st.sampled_from(AWKWARD), max_size=3),
    st.booleans(),
    st.integers(0, 999),
)
def test_equals_brute_force_on_awkward_data(rows, columns, changes, scale, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    y = X[:, 0] ** 2 + 0.3 * random.normal(size=rows)
    for change in changes:
        X, y = change(X, y, random)
    scores = robustness_scores(X, y, scale=scale)
    assert_exact(scores, steepness(scaled(X), scaled(y)) if scale else steepness(X, y))
    assert (scores["partner"].to_numpy() != np.arange(rows)).all()


@pytest.mark.parametrize("change", AWKWARD)
def test_many_blocks_are_exact_and_alike_for_any_thread_count(change):
    random = np.random.default_rng(1)
    X = random.normal(size=(14_000, 3))
    X, y = change(X, np.sin(X[:, 0]) + 0.1 * random.normal(size=len(X)), random)
    scores, some = robustness_scores(X, y, n_jobs=1), random.permutation(len(y))[:200]
    assert scores.equals(robustness_scores(X, y, n_jobs=5))
    assert_exact(scores[some], steepness(scaled(X), scaled(y), scaled(X)[some], scaled(y)[some]))


def test_600_columns():
    X, y = np.random.default_rng(0).random((900, 600)), np.random.default_rng(1).random(900)
    assert_exact(robustness_scores(X, y), steepness(scaled(X), scaled(y)))


@given(st.lists(st.sampled_from([1, 2, 3, 6, 400]), min_size=1, max_size=3), st.integers(0, 2), st.integers(0, 99))
def test_categories_are_one_hot_and_a_missing_level_is_a_level(levels, numbers, seed):
    random = np.random.default_rng(seed)
    codes, X, y = (
        [random.integers(count, size=500) for count in levels],
        random.random((500, numbers)),
        random.random(500),
    )
    table = pl.DataFrame(
        {f"c{at}": [str(code) if code else None for code in own] for at, own in enumerate(codes)},
        schema_overrides={f"c{at}": pl.String for at in range(len(codes))},
    )
    table = table.with_columns(pl.Series(f"x{at}", column) for at, column in enumerate(X.T))
    one_hot = np.hstack([scaled(X), *(own[:, None] == np.unique(own) for own in codes)])
    assert_exact(robustness_scores(table, y)[:60], steepness(one_hot, scaled(y), one_hot[:60], scaled(y)[:60]))


def test_leaves_of_a_single_level_are_exact_too():
    random = np.random.default_rng(0)
    first, second, x = random.zipf(2, 15_000) % 6, random.integers(7, size=15_000), random.random(15_000)
    y, some = 0.01 * x + first + 5.0 * (second == 2), slice(0, 150)
    table = pl.DataFrame({"first": first.astype(str), "second": second.astype(str), "x": x})
    one_hot = np.c_[np.eye(6)[first], np.eye(7)[second], scaled(x)]
    assert_exact(robustness_scores(table, y)[some], steepness(one_hot, scaled(y), one_hot[some], scaled(y)[some]))


def test_a_missing_number_is_the_median_with_a_flag_and_an_all_missing_column_is_nothing():
    x, y = np.array([0, 1, np.nan, 4, 10]), np.array([0, 3, 1, 2, 9.0])
    expected = np.c_[[0, 0.1, 0.25, 0.4, 1], [0, 0, 1, 0, 0]]
    assert_exact(robustness_scores(np.c_[x, np.full(5, np.nan)], y), steepness(expected, scaled(y)))


def test_polars_and_pandas_agree():
    table = houses(300)
    frame = pd.DataFrame(table.drop("price").to_dict(as_series=False))
    expected = robustness_scores(table.drop("price"), table["price"])
    for same in (frame, frame.astype({"district": "category", "age": "Float64"})):
        np.testing.assert_allclose(
            robustness_scores(same, pd.Series(table["price"].to_list())).to_numpy(), expected.to_numpy()
        )


def test_matches_the_authors_values():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    np.testing.assert_allclose(robustness_scores(X, y)["robustness"], GOLDEN["robustness"], atol=1e-6)
    X, y = scaled(X), scaled(y)
    sensitivity = robustness_scores(X[:400], y[:400], unlabelled=X[400:], scale=False)["sensitivity"]
    np.testing.assert_allclose(1 / (1 + sensitivity), GOLDEN["robustness_unlabelled"][400:], atol=1e-6)


@given(st.integers(2, 300), st.integers(0, 99))
def test_a_proxy_is_the_value_of_the_nearest_sampled_row(size, seed):
    random = np.random.default_rng(seed)
    X, y = scaled(random.random((301, 3))), scaled(random.random(301))
    proxy = Sensitivities.proxy(to_points(pl.DataFrame(X)), y, size, seed, Threads(1))
    inner = steepness(X[proxy.sample], y[proxy.sample]).max(axis=1)
    nearest = np.linalg.norm(X[:, None] - X[proxy.sample], axis=2).argmin(axis=1)
    np.testing.assert_allclose(
        robustness_scores(X, y, sample_size=size, seed=seed)["sensitivity"], inner[nearest], rtol=1e-6
    )


@given(st.integers(0, 99), st.booleans())
def test_values_within_a_fold_are_those_of_the_fold_alone(seed, copies):
    random = np.random.default_rng(seed)
    X, y = scaled(random.integers(3, size=(600, 3)) if copies else random.random((600, 3))), random.random(600)
    rows = np.flatnonzero(random.random(600) < 0.8)
    whole = Sensitivities.exact(to_points(pl.DataFrame(X)), y, Threads(1))
    np.testing.assert_allclose(whole.within(rows, Threads(1)), steepness(X[rows], y[rows]).max(axis=1), rtol=1e-6)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[0], [np.inf]], [0, 1], "infinite"),
        ([[0], [1]], [0, -np.inf], "infinite"),
        ([[0], [1]], [0, np.nan], "target is missing"),
        ([[0], [1]], [0, 1, 2], "2 rows but y has 3"),
        ([[0], [1]], ["a", "b"], "numeric"),
        ([[0]], [0], "At least 2 rows"),
        ([0, 1], [0, 1], "table"),
    ],
)
def test_bad_input_is_named(X, y, cause):
    with pytest.raises(TcrError, match=cause):
        robustness_scores(X, y)


def test_the_command_writes_rows_with_scores_and_never_imports_h2o(tmp_path):
    table = houses(200)
    table.write_csv(tmp_path / "houses.csv")
    script = """
import atexit, sys
from tcr_automl.cli import main
atexit.register(lambda: print("h2o" in sys.modules, file=sys.stderr))
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", script, "robustness", tmp_path / "houses.csv", "--target", "PRICE"],
        capture_output=True,
        check=True,
    )
    written = pl.read_csv(done.stdout, schema_overrides={"district": pl.String})
    assert done.stderr.strip() == b"False"
    assert written["district"].equals(table["district"])
    np.testing.assert_allclose(
        written["robustness"], robustness_scores(table.drop("price"), table["price"])["robustness"]
    )
