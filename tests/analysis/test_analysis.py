import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

import tcr_automl
from tcr_automl import BoostedLowess, Lowess
from tcr_automl.analysis import factor_guide, ranking
from tcr_automl.analysis.misalignment import misalignment, principal_axes
from tcr_automl.boosting.rows import Rows
from tcr_automl.data.arrays import as_table

RANDOM = np.random.default_rng(0)
X = RANDOM.random((1500, 3))
Y = RANDOM.normal(size=1500) * (X[:, 0] > 0.5)  # only one half is rough


@given(st.floats(0, np.pi / 2), st.sampled_from([-1, 1]))
def test_misalignment_is_the_weighted_angle_whatever_the_sign(angle, sign):
    rows = np.array([[3.0, 0], [-3, 0], [0, 1], [0, -1]])
    shares, axes = principal_axes(rows @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    assert misalignment(principal_axes(rows), (shares, sign * axes)) == pytest.approx(0.81 * angle, abs=1e-6)


def test_robustness_separates_rows_where_chance_does_not():
    correlated = np.c_[X[:, 0], X[:, 1], np.where(X[:, 0] > 0.5, X[:, 1], 1 - X[:, 1]) + 0.1 * X[:, 2]]
    table = tcr_automl.weighted_misalignment(correlated, Y)
    assert table.shape == (9, 9) and table[8, 0] > 2 * table[0, 8] and not np.diag(table).any()
    aucs = tcr_automl.adversarial_validation(X[:1200], Y[:1200], X[1200:])
    assert aucs.height == 6 and aucs["auc"][0] > 0.85 and (aucs["random_auc"] - 0.5).abs().max() < 0.12


def test_larger_samples_find_more_of_the_least_robust_rows():
    table = tcr_automl.compare_proxies(X, Y, [50, 900, 5000])
    assert table["sample_size"].to_list() == [50, 900, 1200]
    assert table["overlap"].is_sorted() and table["overlap"][0] < 0.6 and table["overlap"][-1] == 1


@given(st.floats(0.3, 2), st.integers(0, 99))
def test_lowess_is_a_weighted_least_squares_fit_around_each_query(tau, row):
    weights = (1 - np.minimum(np.linalg.norm(X - X[row], axis=1) / (2 * tau), 1) ** 3) ** 3
    line = np.linalg.lstsq(np.c_[np.ones(len(X)), X] * weights[:, None] ** 0.5, Y * weights**0.5)[0]
    assert Lowess(tau).fit(X, Y).predict(X[[row]])[0] == pytest.approx(line @ [1, *X[row]], abs=1e-4)


def test_boosting_lowess_finds_a_step():
    step = (X[:, 0] > 0.5) * 1.0
    assert BoostedLowess().fit(X, step).score(X, step) > Lowess().fit(X, step).score(X, step) + 0.05


@parametrize_with_checks([Lowess(), BoostedLowess()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_points_follow_the_paper():
    gains = {"a": np.array([3, 3, -1]), "b": np.array([2, 4, -2]), "c": np.array([1, -1, -3])}
    rows = {row["method"]: row for row in ranking.points([[gains], [gains, gains]])}
    assert [rows[name]["mae"] for name in "abc"] == [4, 2, 0] and rows["a"]["r2"] == 0 and rows["a"]["points"] == 2


def runs(rows, best):
    trials = [
        {
            "method": "tcr",
            "fraction": 0.1,
            "factor": factor,
            "mae": (miss := abs(factor - best)),
            "rmse": miss,
            "r2": -miss,
        }
        for factor in (0.9, 0.5, 0.1)
    ]
    return [{"data": {"unique_share": 1, "features": 3, "rows": rows}, "trials": trials}]


def test_the_guide_seeds_the_search_only_if_it_beats_a_constant(monkeypatch):
    rows = Rows(as_table(X), Y, np.ones(len(Y)))
    learnable = factor_guide.fit_guide(
        [runs(size, 0.1 if size > 1000 else 0.9) for size in (100, 200, 300, 400, 2000, 3000, 4000)]
    )
    monkeypatch.setattr(factor_guide, "shipped", lambda: learnable)
    assert factor_guide.seeding_factor(rows, "mse") == tcr_automl.suggest_factor(X, Y, "r2") == 0.1
    assert tcr_automl.suggest_factor(X[:150], Y[:150]) == 0.9
    chance = factor_guide.fit_guide([runs(100 * at, 0.1 if at % 3 == 1 else 0.9) for at in range(1, 10)])
    monkeypatch.setattr(factor_guide, "shipped", lambda: chance)
    assert factor_guide.seeding_factor(rows, "mae") is None and tcr_automl.suggest_factor(X, Y) == 0.9


def test_the_shipped_guide_answers():
    assert 0.1 <= tcr_automl.suggest_factor(X, Y, metric="MAE") <= 0.95


def test_the_ranking_takes_every_score_from_the_confirmation_rows_and_has_the_placebo():
    scores = {"control": 10, "placebo": 9, "tcr": 8, "challenger": 5}
    rows = [{"method": method, "mae": error, "rmse": error, "r2": -error} for method, error in scores.items()]
    gains = ranking.run_gains({"comparison": rows})
    assert {method: gain[0] for method, gain in gains.items()} == pytest.approx({"tcr": 0.2, "placebo": 0.1})
