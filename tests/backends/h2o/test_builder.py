"""Our members and their stack as H2O models."""

import h2o
import numpy as np
import polars as pl
import pytest
from h2o_support import NEW, PREDICTORS, TABLE, automl, board, lone, lone_gbm, predicted, rmse
from support import QUICK, STACKING, rows_of

from tcr_automl import retrofit
from tcr_automl.backends.h2o.backend import H2OBackend
from tcr_automl.backends.h2o.builder import H2OBuilder
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.backends.h2o.frames import all_keys
from tcr_automl.boosting.losses import RMSE
from tcr_automl.clock import Deadline
from tcr_automl.errors import NotApplicable
from tcr_automl.networks.ramps import Ramps
from tcr_automl.networks.training import Design, train_network
from tcr_automl.problem.options import Options

ENSEMBLE = {"max_models": 2, "nfolds": 3, "include_algos": ["XGBoost", "GLM", "StackedEnsemble"]}


def sum_of_members(result, table=NEW):
    return sum(share * predicted(h2o.get_model(key), table) for key, _, share in result.members.rows())


@pytest.fixture(scope="module")
def result(stacked):
    return retrofit(stacked, **STACKING)


def test_a_registered_network_predicts_as_ours_with_gaps_and_unseen_levels(upload):
    with Workshop() as workshop:
        loaded = H2OBackend(lone(upload(TABLE)), Options(), workshop).load(Deadline())
        rows, design = loaded.problem.training, Design(4, (8, 8), 1500)
        ramps = Ramps.of(rows.features, loaded.problem.encoding, design.steps)
        network = train_network(ramps, design, rows, RMSE, epochs=5, seed=0, deadline=Deadline()).network
        new = NEW.with_columns(pl.col("district").replace("7", "unseen"), pl.col("area") * 3)
        in_h2o = predicted(loaded.builder.network(network, Deadline()).model, new)
    np.testing.assert_allclose(in_h2o, network.predict(rows_of(new).features), rtol=1e-4)


def test_the_stack_is_an_ensemble_that_predicts_the_sum_of_its_members(result):
    assert result.model.algo == "stackedensemble"
    np.testing.assert_allclose(predicted(result.model), sum_of_members(result), rtol=1e-5)


def test_the_stack_beats_the_leader_on_new_rows(result, stacked):
    assert rmse(result.model) < rmse(stacked.leader)


def test_the_stack_is_in_the_costs_the_comparison_and_the_leaderboard(result):
    assert result.costs["stack"]["predict_ms"] > 0
    assert result.comparison.filter("winner")["method"].to_list() == ["stack"]
    assert board(result)["model_id"][0] == result.model.model_id


def test_h2o_explains_the_stack(result, upload):
    frame = upload(NEW[:100])
    assert result.model.permutation_importance(frame, use_pandas=True).index[0] == "area"
    (table,) = result.model.partial_plot(frame, cols=["area"], nbins=3, plot=False)
    assert table["mean_response"] == sorted(table["mean_response"])
    assert "residual_analysis" in result.model.explain(frame, columns=["area"], render=False)


def test_a_stack_is_saved_whole_and_leaves_only_its_models(upload, tmp_path):
    leader = lone(upload(TABLE))
    before = all_keys()
    result = retrofit(leader, **STACKING)
    assert result.outcome.stack
    expected, folder = predicted(result.model), result.save(tmp_path)
    for model in result.outcome.new_models:
        h2o.api(f"DELETE /3/DKV/{model.name}")
    assert all_keys() == before
    np.testing.assert_array_equal(predicted(h2o.upload_model(str(folder / "model.h2o"))), expected)


def test_a_stack_that_cannot_be_registered_leaves_the_challenger(upload, monkeypatch):
    def refuse(*_):
        raise NotApplicable("it was refused.")

    monkeypatch.setattr(H2OBuilder, "stack", refuse)
    result = retrofit(lone(upload(TABLE)), **STACKING)
    assert result.model is result.challenger
    assert "could not be registered" in " ".join(result.notes)


def test_a_stack_on_a_log_link_ensemble_is_never_negative(upload):
    counts = np.random.default_rng(0).poisson(
        np.exp(TABLE["area"].to_numpy() / 30 - 3 + np.sin(TABLE["pool"].to_numpy()))
    )
    run = automl(upload(TABLE.with_columns(price=counts)), distribution="poisson", **ENSEMBLE)
    backend = H2OBackend(run, Options(), Workshop())
    ensemble = type(backend.leader)(run.get_best_model("stackedensemble"))
    summands = ensemble.summands(backend.board.source)
    assert {term.name for term in summands} <= set(ensemble.model.base_models)
    assert sum(term.coefficient for term in summands) == pytest.approx(1)
    result = retrofit(run, **STACKING | {"max_trees": 600})
    assert result.promoted
    assert predicted(result.model, NEW.with_columns(pl.col("area") - 150)).min() >= 0


def test_a_stack_keeps_a_monotone_constraint_that_the_leader_breaks(upload):
    run = automl(upload(TABLE), monotone_constraints={"pool": -1}, **ENSEMBLE)
    backend = H2OBackend(run, Options(), Workshop())
    assert run.leader.algo == "stackedensemble"
    assert [term.model.algo for term in backend.setup.leader.summands] == ["xgboost"]


def test_a_monotone_stack_is_monotone(upload):
    result = retrofit(lone(upload(TABLE), monotone_constraints={"age": 1}), **STACKING)
    assert result.outcome.stack
    assert np.diff(predicted(result.model, NEW[[0] * 80].with_columns(age=np.arange(80.0)))).min() >= -1e-3


def test_a_gbm_source_is_stacked(upload):
    leader = lone_gbm(upload(TABLE))
    result = retrofit(leader, **STACKING)
    assert result.outcome.stack
    assert rmse(result.model) < rmse(leader)


@pytest.mark.parametrize("options", [QUICK | {"methods": {"tcr": {"factor": 0.1}}}, STACKING], ids=["single", "stack"])
def test_the_winner_is_scored_with_the_users_weights_and_never_ours(upload, options):
    result = retrofit(lone(upload(TABLE.with_columns(pl.col("w") * 10)), weights_column="w"), **options)
    weights = np.where(np.arange(NEW.height) % 5, 1.0, 30.0)
    expected = RMSE.score(NEW["price"].to_numpy(), predicted(result.model), weights)
    assert result.promoted
    assert result.model.model_performance(
        upload(NEW[[*PREDICTORS, "price"]].with_columns(w=weights))
    ).rmse() == pytest.approx(expected)
