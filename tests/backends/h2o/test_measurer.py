"""The leader is measured, on rows and columns that are known to be its own."""

import numpy as np
import polars as pl
import pytest
from h2o_support import NEW, TABLE, automl, lone, rmse
from support import QUICK

from tcr_automl import TcrError, retrofit
from tcr_automl.backends.h2o.backend import H2OBackend
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.boosting.losses import RMSE
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.problem.options import Options


def leader_rmse(result):
    return result.comparison.filter(method="leader")["rmse"].item()


def test_members_of_every_algorithm_are_trained_again_as_they_were(upload):
    algos = ["XGBoost", "GLM", "GBM", "DRF", "StackedEnsemble"]
    run = automl(upload(TABLE[:600]), max_models=4, nfolds=2, include_algos=algos)
    with Workshop() as workshop:
        backend = H2OBackend(run, Options(), workshop)
        loaded, leader = backend.load(Deadline()), backend.setup.leader
        rows = np.arange(600)
        again = loaded.measurer.refit(leader, Split(rows, rows), Deadline()).whole
        own = loaded.measurer.predict(leader, rows, Deadline()).whole
    assert len(backend.leader.parts) > 1
    assert RMSE.score(own, again) < 0.03 * own.std()


def test_a_leader_that_remembers_people_is_measured_on_new_people(upload):
    person = np.arange(2100) // 7
    own_level = np.random.default_rng(0).normal(0, 200, 300)[person]
    panel = TABLE[person].with_columns(price=pl.col("price") + own_level, person=person)
    leader = lone(upload(panel), ntrees=40, nfolds=3, fold_assignment="Modulo", keep_cross_validation_predictions=True)
    assert leader.rmse(xval=True) < 100
    assert leader_rmse(retrofit(leader, group_column="person", **QUICK)) > 170


def test_a_leader_that_remembers_copies_is_measured_without_them(upload):
    noisy = TABLE[:1100].with_columns(pl.col("price") + np.random.default_rng(0).normal(0, 200, 1100))
    leader = lone(
        upload(pl.concat([noisy, noisy])),
        ntrees=40,
        nfolds=3,
        fold_assignment="Modulo",
        keep_cross_validation_predictions=True,
    )
    assert leader.rmse(xval=True) < 170
    assert leader_rmse(retrofit(leader, **QUICK)) > 200


def test_twelve_folds_of_a_factor_are_paired_with_their_own_rows(upload):
    frame = upload(TABLE.with_columns(fold=pl.int_range(2100) % 12))
    frame["fold"] = frame["fold"].asfactor()
    leader = lone(frame, fold_column="fold", keep_cross_validation_predictions=True)
    assert leader_rmse(retrofit(leader, **QUICK)) == pytest.approx(leader.rmse(xval=True), rel=1e-4)


def test_a_sample_of_the_training_rows_is_refused(upload):
    with pytest.raises(TcrError, match="do not give back what H2O recorded"):
        retrofit(lone(upload(TABLE)), training_frame=upload(TABLE[:300]), **QUICK)


def test_a_sample_with_a_holdout_is_judged_against_the_real_leader(upload):
    leader = lone(upload(TABLE))
    result = retrofit(leader, training_frame=upload(TABLE[:300]), holdout=upload(NEW), **QUICK)
    assert leader_rmse(result) == pytest.approx(rmse(leader))


def test_training_rows_in_another_order_are_not_paired_with_recorded_predictions(upload):
    leader = lone(upload(TABLE), nfolds=3, fold_assignment="Modulo", keep_cross_validation_predictions=True)
    result = retrofit(leader, training_frame=upload(TABLE.reverse()), **QUICK)
    assert leader_rmse(result) == pytest.approx(leader.rmse(xval=True), rel=0.15)


def test_a_second_train_call_with_more_columns_is_judged_with_its_own(upload):
    run = automl(frame := upload(TABLE), x=["age", "pool"], nfolds=3, project_name="more_columns")
    run.train(x=["area", "age", "pool"], y="price", training_frame=frame)
    result = retrofit(run, **QUICK)
    assert set(result.params.encoding.columns) == {"area", "age", "pool"}
    assert rmse(result.model) < 1.02 * rmse(run.leader)


def test_a_leader_from_an_earlier_train_call_is_judged_on_its_own_rows(upload):
    run = automl(upload(TABLE), nfolds=3, project_name="other_rows")
    run.train(x=["area", "age", "district", "pool", "sold"], y="price", training_frame=upload(TABLE[:200]))
    result = retrofit(run, **QUICK)
    assert len(result.robustness) == TABLE.height
    assert rmse(result.model) < 1.02 * rmse(run.leader)
