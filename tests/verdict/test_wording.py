import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.losses import RMSE
from tcr_automl.verdict import wording
from tcr_automl.verdict.attribution import WeightingEffect
from tcr_automl.verdict.decision import Contender, Decision
from tcr_automl.verdict.paired_test import Gain, Sample

SAMPLE = Sample.clustered(RMSE, np.arange(9.0), np.ones(9), np.arange(9))
GAINS = st.floats(-0.9, 0.9)


def said(gain, error, objection):
    decision = Decision(Contender(None, SAMPLE.y, Gain(-np.log1p(-gain), error), True, 0), objection, False)
    words = {"engine": "GBM", "place": "measured here", "leader": "AutoML's best model"}
    return wording.sentence(decision, SAMPLE, min_gain=0, leader_bias=0, **words)


def test_a_promotion_gives_the_gain_and_the_least_gain():
    assert said(0.032, 0.013, None) == (
        "Promoted the new model, a retrofitted GBM: its RMSE is 3.2% lower than that of AutoML's best model "
        "(at least 1.1% lower, at 95% confidence), measured here."
    )


def test_an_unproven_gain_is_called_chance():
    assert said(0.021, 0.03, "unproven").endswith("is 2.1% lower (measured here), but that could be chance.")


def test_a_loss_has_one_figure_and_no_sign():
    sentence = said(-0.1, 0.015, "unproven")
    assert sentence.startswith("Kept AutoML's best model")
    assert re.findall(r"[-+]?[\d.]+% \w+", sentence) == ["10.0% higher"]


@given(GAINS, GAINS)
def test_an_interval_in_words_reads_back_as_its_ends(first, second):
    low, high = sorted((first, second))
    ends = re.fullmatch(r"([\d.]+)%( higher)? to ([\d.]+)% (higher|lower)", wording.change_between(low, high))
    signs = [-1 if "higher" in word else 1 for word in (ends[2] or ends[4], ends[4])]
    read = sorted(sign * float(size) / 100 for sign, size in zip(signs, (ends[1], ends[3]), strict=True))
    assert read == pytest.approx([low, high], abs=0.00051)


def test_the_weighting_sentence_tells_helped_from_unclear_from_untested():
    effects = {"tcr": WeightingEffect(0.02, "no clear effect"), "residual": WeightingEffect(0.13, "helped")}
    sentence = wording.weighting_sentence(effects, ["tcr", "axil", "residual"], "MAE")
    assert sentence.startswith("Residual weighting helped")
    assert "the MAE is 13.0% lower than that of the same model without weights" in sentence
    assert sentence.endswith("TCR did not clearly help; AXIL could not be tested in this run.")


def test_an_unproven_weighting_gets_no_figure():
    sentence = wording.weighting_sentence({"tcr": WeightingEffect(0.015, "no clear effect")}, ["tcr"], "MAE")
    assert "placebo" in sentence
    assert "%" not in sentence
