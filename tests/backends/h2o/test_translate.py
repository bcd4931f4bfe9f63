"""What we take from H2O gives H2O's own predictions."""

import h2o
import numpy as np
import polars as pl
import pytest
import xgboost as xgb
from h2o.estimators import H2OXGBoostEstimator
from h2o_support import TABLE, automl, lone
from support import QUICK, STACKING, houses

from tcr_automl import TcrError, export_params, retrofit
from tcr_automl.backends.h2o import frames, translate


@pytest.mark.parametrize(
    "settings",
    [
        {"dmatrix_type": "dense"},
        {"dmatrix_type": "sparse"},
        {"booster": "dart"},
        {"monotone_constraints": {"area": 1, "age": -1}},
        {"interaction_constraints": [["area", "district"], ["age", "pool"]]},
        {"ntrees": 10_000, "nfolds": 3, "stopping_rounds": 2, "score_tree_interval": 2},
    ],
    ids=lambda settings: next(iter(settings)),
)
@pytest.mark.filterwarnings("error::UserWarning:xgboost")
def test_a_native_refit_equals_h2o_with_categories_and_missing_values(upload, settings):
    table = houses(300)
    model = H2OXGBoostEstimator(
        **{"ntrees": 15, "max_depth": 4, "min_rows": 5, "tree_method": "exact", "seed": 1} | settings
    )
    model.train(y="price", training_frame=upload(table))
    params = export_params(model)
    rounds = params.pop("num_boost_round")
    booster = xgb.train(params, params.dmatrix(table, table["price"]), rounds)
    new = table.drop("price").with_columns(pl.col("district").replace("7", "unseen"))
    assert rounds < 1000
    np.testing.assert_allclose(
        booster.predict(params.dmatrix(new)), frames.predict_table({"h2o": model}, new)["h2o"], rtol=1e-5
    )


def test_tables_keep_their_types_and_levels_there_and_back(upload, monkeypatch):
    table = houses(90).rename({"area": "größe 日 <b>"})
    frame = upload(table)
    assert [frame.types[name] for name in ("district", "sold", "price")] == ["enum", "time", "real"]
    monkeypatch.setattr(frames, "CELLS_PER_REQUEST", 200)
    back = frames.download(frame.frame_id)
    assert back["district"].equals(table["district"]) and back["sold"].to_list() == table["sold"].to_list()
    np.testing.assert_allclose(
        back["größe 日 <b>", "age"].to_numpy(), table["größe 日 <b>", "age"].to_numpy(), rtol=1e-14
    )


@pytest.mark.parametrize("resolved", [{"backend": "gpu"}, {"tree_method": "approx"}], ids=str)
@pytest.mark.parametrize("refine", [True, False])
def test_what_h2o_resolved_for_its_hardware_is_not_sent_back(upload, resolved, refine):
    model = lone(upload(TABLE), col_sample_rate=0.8)
    native, rounds = model.convert_H2OXGBoostParams_2_XGBoostParams()
    model.convert_H2OXGBoostParams_2_XGBoostParams = lambda: (native | resolved, rounds)
    for name, value in resolved.items():
        model.parms[name]["actual_value"] = value
    assert retrofit(model, **QUICK | {"refine": refine}).gain is not None


def test_the_hardware_that_the_user_chose_is_sent(upload):
    chosen = {"backend": "cpu", "tree_method": "exact", "build_tree_one_node": True}
    model = lone(upload(TABLE), **chosen)
    recipe = translate.recipe_of(model, translate.encoding_of(model))
    assert chosen.items() <= translate.h2o_params(model, recipe).items()


def test_columns_may_have_quotes_commas_and_line_breaks_in_their_names(upload):
    table = TABLE["area", "age", "district", "pool", "price"]
    table.columns = ['size 12"', "age,\nin years", '"district"', "pool\\", 'price "net"']
    frame = upload(table)
    assert frames.download(frame.frame_id).columns == table.columns
    model = H2OXGBoostEstimator(ntrees=12, max_depth=9, seed=1)
    model.train(y=table.columns[-1], training_frame=frame)
    assert retrofit(model, **STACKING).promoted


def test_a_frame_removed_after_cross_validation_brings_the_advice_to_pass_it(upload):
    run = automl(frame := upload(TABLE), nfolds=2)
    h2o.remove(frame)
    with pytest.raises(TcrError, match=r"removed.*training_frame"):
        retrofit(run, **QUICK)
    assert retrofit(run, training_frame=upload(TABLE), **QUICK).challenger


def test_a_native_refit_drops_trees_where_h2o_did(upload):
    table = houses(300)
    params = export_params(lone(upload(table), booster="dart", rate_drop=0.5))
    rounds, rows = params.pop("num_boost_round"), params.dmatrix(table, table["price"])
    with_dropout, without = (xgb.train(params | change, rows, rounds) for change in ({}, {"rate_drop": 0}))
    assert not np.allclose(with_dropout.predict(rows), without.predict(rows), rtol=0.01)


def test_only_the_sign_of_a_monotone_constraint_counts(upload):
    assert translate.directions(lone(upload(TABLE), monotone_constraints={"area": 0.5})) == {"area": 1}
