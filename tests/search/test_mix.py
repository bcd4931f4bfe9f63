import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.losses import MAE, RMSE
from tcr_automl.search.mix import LEAST_SHARE, choose_mix
from tcr_automl.verdict.paired_test import Sample

NOISE, FIRST, SECOND, THIRD = np.random.default_rng(0).normal(size=(4, 3000))
SAMPLE = Sample.clustered(RMSE, NOISE, np.ones(3000), np.arange(3000))


@given(st.lists(st.floats(0.05, 3), min_size=1, max_size=4), st.sampled_from([RMSE, MAE]), st.integers(0, 99))
def test_shares_are_worthwhile_and_add_up_to_one(errors, loss, seed):
    y, leader, *own = np.random.default_rng(seed).normal(size=(2 + len(errors), 200))
    members = {str(number): error * one for number, (error, one) in enumerate(zip(errors, own, strict=True))}
    shares = choose_mix(Sample.clustered(loss, y, np.ones(200), np.arange(200)), members, leader / 2, {})
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares.values()) >= LEAST_SHARE


def test_the_member_that_is_unlike_the_leader_gets_the_larger_share():
    shares = choose_mix(SAMPLE, {"like": FIRST + 0.1 * THIRD, "unlike": SECOND}, FIRST, {})
    assert shares["unlike"] > 0.6


def test_a_member_with_a_margin_must_clear_it():
    members = {"trees": 0.1 * FIRST, "linear": 0.1 * SECOND}
    assert [set(choose_mix(SAMPLE, members, None, {"linear": margin})) for margin in (0, 0.02)] == [
        set(members),
        {"trees"},
    ]
