"""What we take from H2O gives H2O's own predictions."""

import numpy as np
import polars as pl
import pytest
import xgboost as xgb
from h2o.estimators import H2OXGBoostEstimator
from support import houses

from tcr_automl import export_params
from tcr_automl.backends.h2o import frames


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
