"""The pipeline's rules, on the backend that needs no JVM."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import QUICK, houses
from threadpoolctl import threadpool_info, threadpool_limits
from xgboost import XGBRegressor

from tcr_automl import RetrofitRegressor
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import Metric
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import Split, stratified_folds
from tcr_automl.clock import Deadline
from tcr_automl.problem.problem import Problem
from tcr_automl.search.refinement import Refinement
from tcr_automl.search.sensitivities import Robustness
from tcr_automl.search.space import Space
from tcr_automl.search.study import Trial
from tcr_automl.search.trainer import Candidate, Trainer
from tcr_automl.verdict.confirmation import make_plan
from tcr_automl.verdict.paired_test import Gain, Sample


def fitted(table, source=None, **options):
    return RetrofitRegressor(source or XGBRegressor(n_estimators=25), **QUICK | options).fit(
        table.drop("price"), table["price"]
    )


@given(st.integers(100, 2600), st.booleans(), st.booleans(), st.sampled_from([None, 3, 5]), st.integers(0, 99))
def test_no_confirmation_row_serves_its_own_search(n, grouped, timed, folds, seed):
    random, table = np.random.default_rng(seed), pl.DataFrame({"x": np.zeros(n)})
    times = np.sort(random.integers(200, size=n)).astype(float) if timed else None
    groups = np.arange(n) // 4 if grouped else None
    rows = Rows(table, random.random(n), np.ones(n))
    problem = Problem(
        rows, n, Encoding.of(table), np.arange(n), n, folds=folds and np.arange(n) % folds, groups=groups, times=times
    )
    plan = make_plan(problem, seed, may_nest=True, affordable_rows=np.inf, affordable_fits=np.inf)
    assert len(set(plan.rows)) == len(plan.rows)
    assert len(plan.rows) == n if n < 2000 and not timed else len(plan.rows) < n / 2
    for arena in plan.judged:
        for split in arena.splits:
            assert set(split.train) | set(split.test) <= set(arena.confirm.train)
        for split in (arena.confirm, *arena.splits):
            assert not set(split.train) & set(split.test)
            if grouped:
                assert not set(groups[split.train]) & set(groups[split.test])
            if timed:
                assert (
                    times[split.train].max() < times[split.test].max()
                    if grouped
                    else times[split.train].max() < times[split.test].min()
                )


def test_the_choice_ignores_the_confirmation_targets():
    table, options = houses(2100), {"methods": None, "n_trials": 9}
    first = fitted(table, **options).result_
    y = table["price"].to_numpy(writable=True)
    y[first.outcome.plan.rows] = np.random.default_rng(0).permutation(y[first.outcome.plan.rows])
    second = fitted(table.with_columns(price=y), **options).result_
    assert second.outcome.finalist == first.outcome.finalist
    np.testing.assert_array_equal(second.trials["score"], first.trials["score"])


@given(st.integers(10, 500), st.integers(2, 10), st.integers(0, 99))
def test_stratified_folds_are_even_in_size_and_in_target(n, count, seed):
    y = np.random.default_rng(seed).lognormal(size=n)
    folds = stratified_folds(y, count, seed)
    for part in (folds, folds[y <= np.median(y)]):
        assert np.ptp(np.bincount(part, minlength=count)) <= 1


@pytest.mark.parametrize("clustered", [False, True])
def test_the_interval_covers_the_true_gain(clustered):
    random, covered = np.random.default_rng(0), 0
    clusters = np.arange(400) // (10 if clustered else 1)
    for _ in range(300):
        noise, new, old = (random.normal(0, spread, 400)[clusters] for spread in (1, 0.3, 0.6))
        low, high = Sample(Metric("rmse"), noise, np.ones(400), clusters).gain(new, old).interval
        covered += low <= 1 - (1.09 / 1.36) ** 0.5 <= high
    assert 270 <= covered <= 297


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(0.001, 1))
def test_a_chain_multiplies_ratios_and_never_narrows(first, second, error):
    chained = Gain(first, error, 9) + Gain(second, 0.1, 4)
    assert 1 - chained.value == pytest.approx((1 - Gain(first).value) * (1 - Gain(second).value))
    assert chained.error >= max(error, 0.1)
    assert chained.p_value(0.05) >= chained.p_value(0)


def test_noise_is_rarely_promoted_over_the_mean():
    promoted = 0
    for seed in range(20):
        table = houses(150, seed).with_columns(price=np.random.default_rng(seed + 50).normal(size=150))
        promoted += fitted(
            table, XGBRegressor(n_estimators=2, min_child_weight=1000), seed=seed, n_trials=3, methods=[]
        ).promoted_
    assert promoted <= 1


def test_the_reported_interval_covers_the_gain_on_fresh_rows():
    fresh, covered = houses(10_000, 999), 0
    for seed in range(10):
        result = (model := fitted(houses(2000, seed), seed=seed)).result_
        rows = model._inputs.for_xgboost(fresh.drop("price"))
        new, old = (
            Metric("rmse").score(fresh["price"].to_numpy(), one.predict(rows))
            for one in (result.challenger, result.outcome.backend.leader.model)
        )
        covered += result.interval[0] <= 1 - new / old <= result.interval[1]
    assert covered >= 8


def test_every_method_is_tried_conservatively_before_any_is_tried_twice():
    result = fitted(houses(2000), methods=None, refine=False, n_trials=9).result_
    assert result.trials["method"].to_list() == [
        "control",
        *["tcr", "denseweight", "axil", "residual"],
        *["tcr", "denseweight", "residual"],
        "tcr",
    ]
    assert result.trials["setting"][1:3].to_list() == ["factor=0.9, fraction=0.1", "alpha=0.1"]
    assert result.attribution["refinement"] == 0
    assert {"leader", "source", "control", "placebo"} < set(result.comparison["method"])


def test_a_given_grid_runs_in_full_and_weights_of_one_gain_nothing():
    result = fitted(
        houses(2000), methods={"tcr": {"factor": 1, "fraction": [0.05, 0.1, 0.2, 0.3, 0.4]}}, n_trials=1
    ).result_
    row = result.comparison.filter(method="tcr").row(0, named=True)
    assert (row["trials"], row["gain"]) == (5, 0)


def test_dirty_labels_are_credited_to_the_weighting_and_the_shares_multiply_up():
    table = houses(2500).with_columns(price=pl.col("price") + 700 * (pl.int_range(2500) % 20 == 0))
    result = fitted(table, methods=["residual"], metric="mae", n_trials=12).result_
    shares = result.attribution
    assert result.promoted and shares["weighting"] > 0.1
    assert (1 - shares["weighting"]) * (1 - shares["refinement"]) == pytest.approx(1 - result.gain)
    assert result.weights[::20].mean() < 0.5 * result.weights.mean()


@pytest.mark.parametrize(("rows_missed", "miss", "refined_wins"), [(1, 8, True), (400, 0.5, False)])
def test_a_refined_trial_is_not_given_up_over_one_outlier(rows_missed, miss, refined_wins):
    table, rows = pl.DataFrame({"x": np.zeros(400)}), np.arange(400)
    problem = Problem(Rows(table, rows * 1.0, np.ones(400)), 400, Encoding.of(table), rows, 400)
    errors = np.random.default_rng(0).normal(size=400)
    worse = errors + np.sign(errors) * miss * (rows < rows_missed)
    assert np.linalg.norm(worse) > 1.05 * np.linalg.norm(errors)
    source = Candidate(Recipe({}, 1))
    plain, refined = Trial(source, False, predictions=[rows + errors]), Trial(source, True, predictions=[rows + worse])
    with Trainer(problem, Metric("rmse"), 0, 1, Deadline()) as trainer:
        space = Space(source.recipe, problem.rows.y, frozenset(), [source], 100, same_engine=True)
        search = Refinement(trainer, [Split(rows, rows)], space, lambda _: 0.1, best=refined)
        assert (search.winner(plain) is refined) == refined_wins


def test_a_search_for_another_engine_starts_from_the_source():
    source = Recipe({"objective": "reg:squarederror", "max_depth": 11, "min_child_weight": 10}, 50)
    space = Space(source, np.arange(5000.0), frozenset({"max_leaves"}), [Candidate(source)], 100, same_engine=False)
    assert space.starts()[0].items() >= {"max_depth": 11, "min_child_weight": 10, "weighting": 0}.items()


def test_tiny_targets_are_fitted_as_well_as_large_ones():
    table = houses(2000)
    large, tiny = (fitted(table.with_columns(pl.col("price") * scale)).comparison_["r2"][-1] for scale in (1, 1e-7))
    assert tiny == pytest.approx(large, abs=0.01)


def test_min_gain_and_max_trees_are_kept():
    model = fitted(houses(2000), min_gain=0.5, max_trees=90)
    assert not model.promoted_ and "above 50.0%" in model.verdict_
    assert model.best_estimator_.n_estimators == 25 and model.result_.challenger.n_estimators <= 90


def test_one_seed_gives_one_result_on_any_number_of_cores():
    first, second, other = (
        fitted(houses(2000), n_trials=14, n_jobs=jobs, seed=seed) for jobs, seed in ((1, 3), (2, 3), (2, 4))
    )
    assert first.verdict_ == second.verdict_ != other.verdict_
    assert first.result_.trials["score"].equals(second.result_.trials["score"])


def test_the_users_blas_threads_come_back():
    with threadpool_limits(2, "blas"):
        fitted(houses(600), methods=None, n_jobs=4)
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {2}


def test_proxies_stand_in_only_when_exact_values_do_not_fit(monkeypatch):
    table = houses(12_000)
    rows = Rows(table.drop("price"), table["price"].to_numpy(), np.ones(table.height))
    assert Robustness(rows, 0, 1, Deadline()).note is None
    monkeypatch.setattr("tcr_automl.search.sensitivities.LEAST_SECONDS_PER_ROW", 1)
    hurried = Robustness(rows, 0, 1, Deadline.after(100))
    assert "proxies" in hurried.note and len(hurried.within(np.arange(6000), 1, Deadline())) == 6000
