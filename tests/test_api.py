"""`retrofit` against a real H2O."""

import _thread
import json
import signal

import h2o
import numpy as np
import polars as pl
import pytest
import yaml
from h2o.automl import H2OAutoML, get_automl
from h2o.estimators import H2OXGBoostEstimator
from h2o_support import NEW, PREDICTORS, TABLE, automl, board, lone, predicted, rmse
from support import QUICK, STACKING, houses

from tcr_automl import TcrError, pipeline, retrofit, robustness_scores
from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.archive import SCALED
from tcr_automl.backends.h2o.backend import H2OBackend
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.backends.h2o.frames import all_keys
from tcr_automl.clock import Deadline
from tcr_automl.problem.options import Options
from tcr_automl.search.trainer import Candidate
from tcr_automl.stacking.finalists import TreeFinalist


def test_an_ensemble_leader_is_judged_out_of_fold_and_nothing_is_left_or_changed(stacked, capsys):
    before, rows, models = all_keys(), frames.download("houses"), stacked.leaderboard.nrows
    result = retrofit(stacked, **QUICK | {"progress": True, "methods": None, "n_trials": 7})
    assert "Refining" in capsys.readouterr().err
    h2o.remove(result.challenger)
    assert all_keys() == before and frames.download("houses").equals(rows) and stacked.leaderboard.nrows == models
    assert "measured on 700 rows by nested cross-validation" in result.verdict
    assert result.members["model"].to_list() == [result.model.model_id]
    source = stacked.get_best_model("xgboost")
    assert result.comparison.filter(method="source")["rmse"].item() == pytest.approx(source.rmse(xval=True), rel=1e-4)
    assert dict(board(result)["basis"].value_counts().rows()) == {"cross-validation": models, SCALED: 1}
    np.testing.assert_allclose(
        result.robustness["robustness"], robustness_scores(rows.drop("price"), rows["price"])["robustness"]
    )


def test_with_a_holdout_every_score_is_plain_rmse_on_it(stacked, upload):
    result = retrofit(get_automl(stacked.key), holdout=upload(NEW), **QUICK)
    scores = board(result)
    assert set(scores["basis"]) == {"holdout"} and scores["rmse"].is_sorted()
    for model in (result.challenger, stacked.leader):
        assert scores.filter(model_id=model.model_id)["rmse"].item() == pytest.approx(rmse(model))
    assert result.gain == pytest.approx(1 - rmse(result.challenger) / rmse(stacked.leader))
    assert result.costs["leader"]["trees"] > 0 and result.costs["challenger"]["megabytes"] > 0


def test_a_weighted_winner_is_an_ordinary_model_that_its_folder_can_rebuild(upload, tmp_path):
    dirty = TABLE.with_columns(price=pl.col("price") + 900 * (pl.int_range(2100) % 15 == 0))
    frame, holdout = upload(dirty), upload(NEW)
    methods = {"residual": {"cutoff": 3, "power": 8}}
    result = retrofit(lone(frame, weights_column="w"), holdout=holdout, **QUICK | {"methods": methods, "refine": False})
    assert result.promoted and result.weights[::15].mean() < 0.01 and set(result.weights[result.weights >= 3]) == {3}
    assert result.model.model_performance(holdout).rmse() == pytest.approx(rmse(result.model))
    assert result.comparison.filter(method="challenger")["rmse"].item() == pytest.approx(rmse(result.model))
    assert predicted(result.model, dirty).min() > 100 and "w" not in result.params.encoding.columns

    folder, expected = result.save(tmp_path / "run"), predicted(result.model)
    assert {file.name for file in folder.iterdir()} == {
        "report.html",
        "result.json",
        "comparison.csv",
        "rows.parquet",
        "params.yaml",
        "model.h2o",
        "intervals.json",
        "portable",
    }
    assert json.loads((folder / "result.json").read_text())["model"]["id"] == result.model.model_id
    h2o.remove(result.model)
    np.testing.assert_array_equal(predicted(h2o.upload_model(str(folder / "model.h2o"))), expected)
    again = H2OXGBoostEstimator(**yaml.safe_load((folder / "params.yaml").read_text())["model"]["params"])
    weighted = upload(dirty.with_columns(w=pl.read_parquet(folder / "rows.parquet")["weight"]))
    again.train(x=PREDICTORS, y="price", training_frame=weighted, weights_column="w")
    np.testing.assert_allclose(predicted(again), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ({"nfolds": 0}, {}, "that AutoML and the search held out"),
        ({"nfolds": 5}, {"metric": "MAE"}, "with both models trained again"),
        (
            {"nfolds": 3, "keep_cross_validation_predictions": True},
            {"metric": "rmsle"},
            "measured on a held-out fold of 700",
        ),
        ({"nfolds": -1, "train": {"fold_column": "fold", "weights_column": "w"}}, {}, "2,100 rows by nested"),
        ({"x": ["area", "age"], "monotone_constraints": {"area": 1}}, {"time_column": "sold"}, "the latest"),
        ({"max_models": 2, "nfolds": 3}, {"group_column": "shop"}, "held-out groups"),
        ({"distribution": "gamma"}, {"metric": "deviance"}, "deviance"),
        ({"distribution": {"type": "tweedie", "tweedie_power": 1.3}, "nfolds": 3}, {"metric": "deviance"}, "deviance"),
    ],
    ids=[
        "nfolds 0",
        "nfolds 5",
        "kept predictions",
        "folds and weights",
        "subset and time",
        "groups",
        "gamma",
        "tweedie",
    ],
)
def test_ways_to_run_automl(upload, settings, options, words):
    run = automl(upload(TABLE), **settings)
    result = retrofit(run, **QUICK | options)
    assert words in result.verdict
    assert len(result.weights) == TABLE.height and rmse(result.challenger) < 1.02 * rmse(run.leader)
    for name in ("distribution", "tweedie_power", "monotone_constraints"):
        assert result.challenger.actual_params[name] == run.leader.actual_params[name]
    assert set(result.params.encoding.columns) == set(settings.get("x", PREDICTORS))


def test_the_default_blending_split_gives_rows_back_in_the_users_order(upload):
    table = houses(9000)
    frame = upload(table)
    run = automl(
        frame, max_models=None, max_runtime_secs=4, nfolds=-1, include_algos=["XGBoost", "GLM", "StackedEnsemble"]
    )
    assert "Blending will be used" in run.event_log.get_frame_data()
    result = retrofit(run, **QUICK)
    assert "that AutoML and the search held out" in result.verdict
    assert result.comparison.filter(method="leader")["rmse"].item() == pytest.approx(
        run.leader.rmse(valid=True), rel=1e-5
    )
    np.testing.assert_allclose(
        result.robustness["sensitivity"],
        robustness_scores(table.drop("price"), table["price"])["sensitivity"],
        rtol=1e-6,
    )
    h2o.remove(frame)
    assert "original frame is gone" in " ".join(retrofit(run, **QUICK).notes)


def test_pure_noise_keeps_a_leader_that_predicts_the_mean(upload):
    noise = houses(900).with_columns(price=np.random.default_rng(3).normal(size=900))
    run = automl(upload(noise[:600]), max_models=2, nfolds=3, include_algos=["XGBoost", "GLM", "StackedEnsemble"])
    ensemble, holdout = run.get_best_model("stackedensemble"), upload(noise[600:])
    assert np.ptp(predicted(ensemble)) == 0
    assert rmse(ensemble, noise[600:]) == pytest.approx(ensemble.model_performance(holdout).rmse())
    assert not retrofit(run, **STACKING).promoted
    assert not retrofit(run, holdout=holdout, **STACKING).promoted


def test_a_large_holdout_is_sampled_to_what_the_budget_can_score(upload):
    result = retrofit(lone(upload(TABLE)), holdout=upload(houses(20_000, 3)), time_budget=3, progress=False)
    assert "measured on 5,000 of the 20,000 rows of the holdout" in result.verdict


def test_a_leaderboard_frame_judges_and_ranks(upload):
    result = retrofit(automl(upload(TABLE), train={"leaderboard_frame": upload(NEW)}), **QUICK)
    assert "600 rows of the leaderboard frame" in result.verdict
    assert board(result).filter(model_id=result.challenger.model_id)["rmse"].item() == pytest.approx(
        rmse(result.challenger)
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"booster": "dart", "rate_drop": 0.1},
        {"booster": "gblinear"},
        {"distribution": "poisson", "ntrees": 30},
        {"dmatrix_type": "sparse"},
    ],
    ids=str,
)
@pytest.mark.parametrize("refine", [False, True])
def test_one_model_alone(upload, settings, refine):
    counts = TABLE.with_columns((pl.col("price") / 100).round(), pl.col("sold").dt.ordinal_day())
    result = retrofit(lone(upload(counts), **settings), **QUICK | {"refine": refine})
    assert "with both models trained again" in result.verdict
    assert set(result.comparison["status"]) == {"ok"}
    recipe = result.outcome.finalists["challenger"].candidate.recipe
    assert recipe.params["booster"] == ("gbtree" if refine else settings.get("booster", "gbtree"))


@pytest.mark.parametrize("nfolds", [0, 3])
def test_without_xgboost_the_best_gbm_is_retrofitted(upload, nfolds):
    gaps = TABLE.with_columns(price=pl.when(pl.int_range(2100) % 100 > 0).then("price"))
    run, before = automl(upload(gaps), include_algos=["GBM"], nfolds=nfolds), all_keys()
    result = retrofit(run, **QUICK | {"n_trials": 6, "max_trees": 400})
    assert result.challenger.algo == "gbm" and rmse(result.challenger) < 1.02 * rmse(run.leader)
    assert "retrofitted GBM" in result.verdict and "Apple silicon" in " ".join(result.notes)
    assert (result.weights[::100] == 0).all()
    h2o.remove(result.challenger)
    assert all_keys() == before


def test_synthetic_rows_can_be_registered(upload):
    table, options = TABLE.with_columns((pl.col("price") / 200).exp()), Options()
    with Workshop() as workshop:
        backend = H2OBackend(lone(upload(table)), options, workshop)
        candidate = Candidate(backend.setup.recipe, "smogn", {"threshold": 0.8, "neighbours": 5, "noise": 0.01})
        (term,) = pipeline.refit(backend.load(Deadline()), options, {"one": TreeFinalist("one", candidate)})["one"]
        assert len(term.weighted.added) > 500
        assert rmse(term.model, table) < 0.5 * table["price"].std()


def test_a_budget_that_cannot_fit_keeps_the_leader_and_names_one_that_would(upload, tmp_path):
    model, before = lone(upload(houses(200_000)), ntrees=5), all_keys()
    result = retrofit(model, time_budget=0.01, progress=False)
    assert result.model is model and result.challenger is None and all_keys() == before
    assert f"time_budget={result.outcome.needed_budget:g} would do" in result.verdict
    assert result.comparison.filter(method="tcr")["status"].item() == "out of time"
    assert "would do" in (result.save(tmp_path) / "report.html").read_text()


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_during_registration_leaves_no_key(upload, monkeypatch, interruptible):
    model, finish = lone(upload(TABLE)), rest.finish

    def interrupted(job, deadline):
        if "TCR" in job["dest"]["name"]:
            _thread.interrupt_main()
        finish(job, deadline)

    monkeypatch.setattr(rest, "finish", interrupted)
    before = all_keys()
    with pytest.raises(KeyboardInterrupt):
        retrofit(model, **QUICK | {"max_trees": 5000})
    assert all_keys() == before


def test_a_removed_frame_is_named_and_can_be_passed_again(upload):
    model = lone(frame := upload(TABLE))
    h2o.remove(frame)
    with pytest.raises(TcrError, match=r"removed.*training_frame"):
        retrofit(model, **QUICK)
    assert retrofit(model, training_frame=upload(TABLE), **QUICK).promoted


def test_a_frame_too_large_for_memory_is_refused_before_the_download(stacked, monkeypatch):
    monkeypatch.setattr("tcr_automl.backends.h2o.training_data.BYTES_PER_CELL", 1e9)
    with pytest.raises(TcrError, match="too large for this machine"):
        retrofit(stacked)


IMPOSSIBLE = {
    "not trained": lambda up: {"automl": H2OAutoML(max_models=1)},
    "Expected an H2OAutoML": lambda up: {"automl": "aml"},
    "classification": lambda up: {"automl": automl(up(TABLE.with_columns(price=(pl.col("price") > 800).cast(str))))},
    "no XGBoost and no GBM.*GLM.*Apple": lambda up: {"automl": automl(up(TABLE), include_algos=["GLM"])},
    "finished no model": lambda up: {
        "automl": automl(up(TABLE.with_columns(price=pl.when(pl.col("area") > 40).then("price"))))
    },
    "target encoding": lambda up: {
        "automl": automl(up(TABLE.cast({"shop": str})), x=["area", "shop"], preprocessing=["target_encoding"], nfolds=3)
    },
    "trained with target encoding": lambda up: {
        "automl": automl(up(TABLE.cast({"shop": str})), x=["area", "shop"], preprocessing=["target_encoding"])
    },
    "divide the target by exp": lambda up: {"automl": lone(up(TABLE), distribution="gamma", offset_column="w")},
    "constant": lambda up: {"automl": lone(up(TABLE)), "training_frame": up(TABLE.with_columns(price=1.0))},
    "Too few rows": lambda up: {"automl": lone(up(TABLE.head(30)))},
    "repeats rows": lambda up: {"automl": lone(up(TABLE)), "holdout": up(TABLE.head(300))},
    "lacks the columns": lambda up: {"automl": lone(up(TABLE)), "holdout": up(NEW.drop("age"))},
    "Did you mean 'sold'": lambda up: {"automl": lone(up(TABLE)), "time_column": "Sld"},
    "time_budget=-1": lambda up: {"automl": None, "time_budget": -1},
}


@pytest.mark.parametrize("cause", IMPOSSIBLE)
def test_what_cannot_work_is_named(upload, cause):
    arguments = IMPOSSIBLE[cause](upload)
    before = all_keys()
    with pytest.raises(TcrError, match=cause):
        retrofit(**arguments | QUICK)
    assert all_keys() == before
