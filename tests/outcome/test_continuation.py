"""`retrofit(result)`, on the backend that needs no JVM."""

from dataclasses import replace

import polars as pl
import pytest
from support import fitted, houses

from tcr_automl import TcrError, pipeline, retrofit
from tcr_automl.errors import OutOfTime
from tcr_automl.outcome.continuation import NO_BETTER, TOO_SHORT

SETTINGS = ["method", "setting", "refining", "score"]


@pytest.fixture(scope="module")
def first():
    return fitted(houses(2000), stack=True, seed=3).result_


@pytest.fixture(scope="module")
def second(first):
    return retrofit(first, n_trials=5, progress=False)


def test_earlier_trials_are_kept_and_none_is_run_again(first, second):
    assert first.trials[SETTINGS].join(second.trials, on=SETTINGS, how="anti", nulls_equal=True).is_empty()
    assert second.trials.height == first.trials.height + 5
    assert second.trials["score"].drop_nulls().is_unique().all()


def test_the_clock_of_the_trials_runs_on(first, second):
    new = second.trials.join(first.trials, on=SETTINGS, how="anti", nulls_equal=True)
    assert new["ended"].min() > first.outcome.seconds["total"] > second.trials["ended"].min() > 0


def test_the_same_rows_confirm_and_the_options_carry_over(first, second):
    assert second.outcome.confirmation is first.outcome.confirmation
    assert (second.outcome.options.seed, second.outcome.options.methods) == (3, ["tcr"])
    assert second.promoted
    assert second.gain >= first.gain


def test_a_promoted_model_is_not_given_up_for_a_worse_one(first, monkeypatch):
    fit_finalists = pipeline.fit_finalists

    def spoilt(*arguments):
        fits = fit_finalists(*arguments)
        return replace(fits, challenger=fits.challenger[::-1], mix=fits.mix[::-1])

    monkeypatch.setattr(pipeline, "fit_finalists", spoilt)
    later = retrofit(first, n_trials=2, progress=False)
    assert (later.model, later.verdict, later.notes[-1]) == (first.model, first.verdict, NO_BETTER)
    assert later.trials.height > first.trials.height


def test_a_second_look_after_a_kept_leader_is_stricter():
    kept = fitted(houses(2000), min_gain=0.5).result_
    again = retrofit(kept, n_trials=2, progress=False)
    assert [one.outcome.decision.contender.gain.level for one in (kept, again)] == pytest.approx([0.04, 0.005])
    assert again.verdict.endswith("a stricter test, at 99.50% confidence.")


def out_of_time(*_):
    raise OutOfTime


def test_a_search_that_ran_out_of_time_starts_afresh(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "_load", out_of_time)
        unfinished = fitted(houses(2000)).result_
    assert unfinished.gain is None
    assert retrofit(unfinished, n_trials=4, progress=False).promoted


def test_too_little_time_loses_nothing(first, monkeypatch):
    monkeypatch.setattr(pipeline, "_load", out_of_time)
    later = retrofit(first, time_budget=1, progress=False)
    assert (later.model, later.notes[-1]) == (first.model, TOO_SHORT)


def test_the_budget_of_a_continuation_is_its_own(first, clock):
    clock.tick = 0.01
    later = retrofit(first, time_budget=20, n_jobs=1, progress=False)
    assert 10 < later.outcome.seconds["total"] <= 22
    assert later.trials.filter(pl.col("refining")).height > first.trials.filter(pl.col("refining")).height


@pytest.mark.parametrize("changed", [{"metric": "mae"}, {"seed": 4}, {"stack": False}, {"holdout": houses(50)}])
def test_what_is_searched_for_cannot_change(first, changed):
    with pytest.raises(TcrError, match="goes on with the"):
        retrofit(first, **changed)
