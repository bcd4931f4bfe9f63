import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import fitted, houses

from tcr_automl.report.advice import Adviser
from tcr_automl.verdict.attribution import WeightingEffect
from tcr_automl.verdict.decision import Evidence, decide
from tcr_automl.verdict.paired_test import Sample


@pytest.fixture(scope="module")
def outcome():
    rows = houses(2000).with_columns(customer=pl.format("c{}", pl.int_range(2000) % 40))
    return fitted(rows, methods=[], n_trials=2, max_trees=30).result_.outcome


def advice(outcome, interface="retrofit", effects=None):
    return " ".join(Adviser(outcome, effects or {}, interface).sentences())


def timed(outcome, seconds):
    options = outcome.options.model_copy(update={"n_trials": None, "time_budget": 20})
    return replace(outcome, options=options, seconds={"total": seconds})


@pytest.mark.parametrize(
    ("interface", "words"),
    [
        ("retrofit", "`retrofit(result, time_budget=60)` goes on"),
        ("estimator", "run again with `time_budget=60`"),
        ("batch", "run again with `retrofit: {time_budget: 60}`"),
    ],
)
def test_more_time_is_advised_in_the_words_of_the_interface(outcome, interface, words):
    assert words in advice(timed(outcome, 19), interface)


def test_more_time_is_not_advised_if_the_search_ended_early(outcome):
    assert "time_budget" not in advice(timed(outcome, 4))


def test_the_columns_that_the_verdict_does_not_cover_are_named(outcome):
    assert "`time_column='sold'`" in advice(outcome)
    assert "`group_column='customer'`" in advice(outcome)


def test_an_option_that_was_given_is_not_advised(outcome):
    problem = replace(outcome.problem, times=np.arange(2000.0), groups=np.arange(2000) % 40)
    assert "_column" not in advice(replace(outcome, problem=problem))


def test_doubtful_labels_come_first_only_if_discounting_them_helped(outcome):
    helped, unclear = ({"residual": WeightingEffect(0.1, finding)} for finding in ("helped", "no clear effect"))
    assert "`result.suspects`" in Adviser(outcome, helped, "retrofit").sentences()[0]
    assert "suspects" not in advice(outcome, effects=unclear)


def test_the_rows_that_are_asked_for_usually_prove_a_gain_of_that_size(outcome):
    truth, leader, ours = np.random.default_rng(0).normal(size=(3, 300)) * [[1], [0.4], [0.35]]

    def judged(rows):
        sample = Sample.clustered(outcome.loss, truth[rows], np.ones(len(rows)), np.arange(len(rows)))
        return sample, decide(Evidence(sample, leader[rows], ours[rows], estimates_mean=False))

    sample, decision = judged(np.arange(300))
    unproven = replace(outcome, sample=sample, decision=decision, predictions={"leader": leader})
    rows = int(re.search(r"about ([\d,]+) rows", advice(unproven))[1].replace(",", ""))
    proofs = [judged(np.random.default_rng(seed).integers(300, size=rows))[1].promoted for seed in range(100)]
    assert 0.6 < np.mean(proofs) < 0.95
