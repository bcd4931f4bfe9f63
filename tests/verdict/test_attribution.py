import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.losses import RMSE
from tcr_automl.verdict.attribution import Steps, attribute
from tcr_automl.verdict.paired_test import Sample


@given(st.integers(0, 999))
def test_the_shares_multiply_up_to_the_gain_over_the_source(seed):
    y, *predictions = np.random.default_rng(seed).normal(size=(7, 50))
    sample = Sample.clustered(RMSE, y, np.ones(50), np.arange(50))
    shares = attribute(sample, Steps(*predictions), [])
    left = np.prod([1 - share for name, share in shares.items() if name != "seed_noise"])
    assert 1 - left == pytest.approx(sample.gain(predictions[-1], predictions[0]).value)
