import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.backends.h2o.backend import GBM, XGBOOST
from tcr_automl.boosting.losses import RMSE
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.search.refinement import Refinement, slowed
from tcr_automl.search.space import Space
from tcr_automl.search.study import Trial
from tcr_automl.search.trainer import Candidate
from tcr_automl.verdict.paired_test import Sample

SOURCE = Candidate(Recipe({"objective": "reg:squarederror", "max_depth": 11, "min_child_weight": 10}, 50))


def space(engine, source=SOURCE):
    return Space(source.recipe, np.arange(5000.0), 1.0, 10, engine, [source], 100)


@pytest.mark.parametrize(("rows_missed", "miss", "given_up"), [(1, 8, False), (400, 0.5, True)])
def test_a_refined_trial_is_not_given_up_over_one_outlier(rows_missed, miss, given_up):
    rows, errors = np.arange(400), np.random.default_rng(0).normal(size=400)
    worse = errors + np.sign(errors) * miss * (rows < rows_missed)
    assert np.linalg.norm(worse) > 1.05 * np.linalg.norm(errors)
    search = Refinement(
        None, (), Sample.clustered(RMSE, np.zeros(400), np.ones(400), rows), space(XGBOOST), lambda _: 0.1
    )
    assert search.beats(Trial(SOURCE, False, predictions=errors), Trial(SOURCE, True, predictions=worse)) == given_up


def test_a_search_for_another_engine_starts_from_the_source():
    assert space(GBM).starts()[0].items() >= {"max_depth": 11, "min_child_weight": 10, "weighting": 0}.items()


@given(st.floats(5, 2000), st.floats(1, 5000), st.floats(1, 5000))
def test_more_rounds_never_make_the_rate_quicker(best_rounds, first, second):
    trial = Trial(SOURCE, True, rounds=best_rounds, train_rows=1000)
    few, many = (slowed(trial, 2000, most).recipe for most in sorted([first, second]))
    assert few.rounds <= min(first, second)
    assert many.params["eta"] <= few.params["eta"]
