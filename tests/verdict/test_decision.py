"""The decision, on arrays alone."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.losses import MAE, RMSE
from tcr_automl.verdict.decision import Evidence, decide
from tcr_automl.verdict.paired_test import Sample
from tcr_automl.verdict.wording import sentence


def sample(y, loss=RMSE):
    return Sample.clustered(loss, y, np.ones(len(y)), np.arange(len(y)))


def evidence(leader_error, our_error, rows=2000, seed=0):
    """The truth is 10, and the two models err independently by this much."""
    noise, leader, ours = np.random.default_rng(seed).normal(size=(3, rows))
    ours = 10 + our_error * ours
    return Evidence(sample(10 + noise), 10 + leader_error * leader, ours, ours)


def words(given, min_gain=0.0):
    bias = given.sample.bias(given.leader)
    return sentence(
        decide(given, min_gain), given.sample, engine="GBM", place="here", min_gain=min_gain, leader_bias=bias
    )


def test_a_useless_member_is_promoted_in_at_most_one_run_of_twenty():
    assert sum(decide(evidence(0, 0.2, 300, seed)).promoted for seed in range(1000)) <= 50


def test_two_equal_models_make_a_better_stack():
    decision = decide(evidence(0.6, 0.6))
    assert decision.promoted
    assert not decision.challenger_is_proven
    assert decision.contender.step == pytest.approx(0.5, abs=0.1)


def test_the_challenger_goes_alone_when_a_stack_adds_nothing():
    decision = decide(evidence(1.0, 0.0))
    assert decision.promoted
    assert not decision.contender.is_stack


def test_a_proven_but_tiny_gain_keeps_the_leader():
    given = evidence(0.07, 0.07, rows=100_000)
    assert decide(given).contender.gain.least > 0
    assert "not worth a new model" in words(given)


def test_min_gain_must_be_proven_too():
    assert words(evidence(0.6, 0.6), min_gain=0.2).endswith("which does not prove a gain above 20.0%.")


def test_a_step_is_not_taken_if_it_loses_more_on_repeated_rows_than_it_gains_on_new_ones():
    given, is_copy = evidence(0.6, 0.6), np.arange(2000) % 2 == 0
    remembering = np.where(is_copy, given.sample.y, given.leader)
    new_rows = replace(given.sample, weights=1.0 * ~is_copy)
    blind = replace(given, sample=new_rows, leader=remembering)
    careful = decide(replace(blind, with_copies=given.sample)).contender
    assert given.sample.gain(decide(blind).contender.predictions, remembering).value < 0
    assert given.sample.gain(careful.predictions, remembering).value > 0


def test_a_model_of_the_mean_that_loses_the_total_is_not_promoted():
    y = np.random.default_rng(0).exponential(10, 3000) * (np.arange(3000) % 11 == 0)
    given = Evidence(sample(y, MAE), np.full(3000, y.mean()), np.zeros(3000), np.zeros(3000))
    assert words(given).startswith("Kept the leader")
    assert "its predicted total is off by -100%" in words(given)


def test_a_model_of_the_median_need_not_keep_the_total():
    y = np.random.default_rng(0).exponential(10, 3000) * (np.arange(3000) % 11 == 0)
    assert decide(Evidence(sample(y, MAE), np.ones(3000), np.zeros(3000), estimates_mean=False)).promoted


@given(st.floats(0, 0.6), st.floats(0, 0.6), st.sampled_from([0, 0.01, 0.05]), st.integers(0, 999))
def test_the_sentence_agrees_with_the_test(leader_error, our_error, min_gain, seed):
    given = evidence(leader_error, our_error, 400, seed)
    decision, said = decide(given, min_gain), words(given, min_gain)
    assert said.startswith("Promoted") == ("at least" in said) == decision.promoted
    assert "at least -" not in said
    assert not decision.promoted or decision.contender.gain.p_value(min_gain) < 0.05
