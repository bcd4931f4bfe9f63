"""Predicting from a result and from its folder, and going on from it, with a real H2O."""

import html
import re
import shlex
import subprocess
import sys

import h2o
import numpy as np
import polars as pl
import pytest
from h2o_support import NEW, PREDICTORS, TABLE, lone, lone_gbm, predicted
from support import QUICK, STACKING, command, houses

from tcr_automl import TcrError, load, retrofit
from tcr_automl.backends.h2o import frames, rest
from tcr_automl.boosting.losses import RMSE


@pytest.fixture(scope="module")
def result(server):
    return retrofit(lone(frames.upload(TABLE, rest.new_key("test"))), **STACKING)


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("runs") / "houses")


def test_a_result_predicts_any_frame_as_its_model_does(result, upload):
    bounds = result.predict(NEW, coverage=0.9)
    np.testing.assert_array_equal(bounds["predict"], predicted(result.model))
    np.testing.assert_allclose(result.predict(upload(NEW), coverage=0.9), bounds, rtol=1e-6)
    assert NEW["price"].is_between(bounds["lower"], bounds["upper"]).mean() == pytest.approx(0.9, abs=0.05)


def test_a_folder_predicts_in_the_cluster_that_made_it(result, folder):
    before = frames.all_keys()
    assert load(folder).predict(NEW, coverage=0.9).equals(result.predict(NEW, coverage=0.9))
    assert frames.all_keys() == before


def test_loading_never_replaces_another_model_of_the_same_name(upload, tmp_path):
    frame = upload(TABLE)
    retrofit(first := lone(frame, model_id="price"), **QUICK, min_gain=0.9).save(tmp_path)
    expected, namesake = predicted(first), lone(frame, model_id="price", ntrees=2)
    with pytest.raises(TcrError, match="has a model named price"):
        load(tmp_path).predict(NEW)
    h2o.remove(namesake)
    np.testing.assert_array_equal(load(tmp_path).predict(NEW)["predict"], expected)


def test_the_snippets_of_the_report_run_as_printed(result, folder, cli, monkeypatch):
    monkeypatch.chdir(folder)
    NEW[PREDICTORS].write_csv(folder / "new_rows.csv")
    page = (folder / "report.html").read_text(encoding="utf-8")
    script = html.unescape("\n".join(re.findall(r'<pre class="python">(.*?)</pre>', page, re.DOTALL)))
    script += "\npredictions.write_parquet('predictions.parquet')"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
    expected = result.predict(NEW, coverage=0.9)
    np.testing.assert_allclose(pl.read_parquet(folder / "predictions.parquet"), expected, rtol=1e-6)
    line = re.search(r'<pre class="shell">(.*?)</pre>', page)[1]
    scored = cli(*shlex.split(line)[1:]).stdout
    np.testing.assert_allclose(pl.read_csv(scored.encode())[expected.columns], expected, rtol=1e-6)


def test_the_portable_model_needs_no_java_and_survives_an_upgrade(result, tmp_path):
    summary = result.save(tmp_path / "run") / "result.json"
    summary.write_text(summary.read_text("utf-8").replace(h2o.__version__, "3.44.0.1"), "utf-8")
    NEW.write_csv(tmp_path / "new.csv")
    arguments, without_java = ("predict", tmp_path / "run", tmp_path / "new.csv"), {"PATH": str(tmp_path)}
    assert "portable" in command(*arguments, env=without_java).stderr
    scored = pl.read_csv(command(*arguments, "--portable", "--coverage", 0.9, env=without_java).stdout.encode())
    error = RMSE.score(scored["price"].to_numpy(), scored["predict"].to_numpy())
    assert error == pytest.approx(result.summary()["portable"]["error"], rel=0.15)
    assert (scored["lower"] < scored["upper"]).all()


@pytest.mark.parametrize("source", [lone, lone_gbm])
def test_where_h2os_own_models_were_judged_the_portable_one_is_still_native(upload, source, tmp_path):
    result = retrofit(source(upload(TABLE)), holdout=upload(NEW), **STACKING)
    predictions = load(result.save(tmp_path), portable=True).predict(NEW)["predict"].to_numpy()
    assert RMSE.score(NEW["price"].to_numpy(), predictions) == pytest.approx(result.summary()["portable"]["error"])


def test_a_leader_that_remembers_repeated_rows_gets_that_credit_against_the_portable_model(upload):
    noisy = TABLE.with_columns(pl.col("price") + np.random.default_rng(0).normal(0, 200, TABLE.height))
    folds = {"nfolds": 3, "fold_assignment": "Modulo", "keep_cross_validation_predictions": True}
    summary = retrofit(lone(upload(pl.concat([noisy, noisy[1:150]])), ntrees=40, **folds), **QUICK).summary()
    assert summary["portable"]["rows"] > summary["evidence"]["rows"]
    assert summary["portable"]["gain"] < summary["evidence"]["gain"]


def test_a_search_goes_on_and_leaves_the_earlier_model_usable(result):
    before, expected = frames.all_keys(), result.predict(NEW)
    later = retrofit(result, n_trials=3, progress=False)
    assert later.promoted and later.trials.height == result.trials.height + 3
    for model in later.outcome.new_models if later.model is not result.model else ():
        rest.remove(model.name)
    assert frames.all_keys() == before
    assert result.predict(NEW).equals(expected)


def test_a_result_that_had_no_time_still_predicts_rows_with_dates(upload, monkeypatch):
    monkeypatch.setattr(frames, "CELLS_PER_SECOND", 1)
    unfinished = retrofit(model := lone(upload(houses(200))), time_budget=1, progress=False)
    np.testing.assert_array_equal(unfinished.predict(NEW)["predict"], predicted(model))
    with pytest.raises(TcrError, match="no intervals"):
        unfinished.predict(NEW, coverage=0.9)
