import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.analysis.deciles import by_decile
from tcr_automl.boosting.losses import RMSE
from tcr_automl.verdict.paired_test import Sample


@given(st.integers(20, 500), st.integers(0, 99))
def test_the_groups_rise_and_add_up_to_the_weighted_totals(rows, seed):
    random = np.random.default_rng(seed)
    y, predicted = random.normal(size=(2, rows))
    weights = np.arange(rows) % 3 * 1.0
    found = by_decile(Sample.clustered(RMSE, y, weights, np.arange(rows)), predicted)
    groups = found["groups"]
    assert sum(group["actual_total"] for group in groups) == pytest.approx(y @ weights)
    assert sum(group["predicted_total"] for group in groups) == pytest.approx(found["all"]["predicted_total"])
    assert sum(group["rows"] for group in groups) == np.count_nonzero(weights)
    assert np.all(np.diff([group["predicted"] for group in groups]) > 0)
    assert min(group["rows"] for group in groups) >= 10
