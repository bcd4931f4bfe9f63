import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.losses import RMSE
from tcr_automl.verdict.luck import Luck
from tcr_automl.verdict.paired_test import Gain, Sample

ROWS = np.arange(600)


@pytest.mark.parametrize(
    ("alike", "units", "times"),
    [
        (ROWS, ROWS, None),
        (ROWS // 10, ROWS // 10, None),
        (ROWS // 20, ROWS, ROWS // 20),
        (ROWS % 20, ROWS % 20, ROWS // 20),
    ],
    ids=["rows", "groups", "days", "stores by day"],
)
def test_the_interval_covers_the_true_gain(alike, units, times):
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        noise, new, old = (random.normal(0, spread, 600)[alike] for spread in (1, 0.3, 0.6))
        low, high = Sample.clustered(RMSE, noise, np.ones(600), units, times).gain(new, old).interval
        covered += low <= 1 - (1.09 / 1.36) ** 0.5 <= high
    assert 265 <= covered <= 297


@given(st.floats(-1, 1), st.floats(0.001, 1), st.integers(1, 500), st.floats(0.5, 1))
def test_the_least_gain_is_where_the_one_sided_test_turns(log_ratio, error, freedom, lasting):
    gain = Gain(log_ratio, error, freedom, lasting)
    assert gain.p_value(gain.least) == pytest.approx(0.05)
    assert gain.interval[0] < gain.least < gain.value


def test_a_gain_that_differs_between_stretches_is_less_sure():
    random, stretch = np.random.default_rng(0), np.arange(6000) // 2000
    y, error = random.normal(size=(2, 6000))
    sample, luck = Sample.clustered(RMSE, y, np.ones(6000), np.arange(6000)), Luck(stretch, 20_000)
    steady, drifting = (
        luck.allowed_for(sample, np.zeros(6000), error * np.array(sizes)[stretch], 1)
        for sizes in ([0.5, 0.5, 0.5], [0.85, 0.1, 0.1])
    )
    assert drifting.value == pytest.approx(steady.value, abs=0.02)
    assert drifting.least < 0 < steady.least
