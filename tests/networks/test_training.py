import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import houses, rows_of

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import RMSE, Pinball
from tcr_automl.clock import Deadline
from tcr_automl.networks.network import Network, ridge
from tcr_automl.networks.ramps import Ramps, heavy_tailed
from tcr_automl.networks.training import Design, train_network

ROWS, FRESH, DESIGN = rows_of(houses(1500)), rows_of(houses(2000, 1)), Design(8, (32, 16), 1500)
ENCODING = Encoding.of(ROWS.features)
RAMPS = Ramps.of(ROWS.features, ENCODING, DESIGN.steps)


def trained(start=RAMPS, loss=RMSE, epochs=25, deadline=None):
    return train_network(start, DESIGN, ROWS, loss, epochs=epochs, seed=0, deadline=deadline or Deadline())


@pytest.fixture(scope="module")
def network():
    return trained().network


def test_it_learns_a_curve_that_a_line_cannot(network):
    line = ridge(Ramps.of(ROWS.features, ENCODING, 1), ROWS)
    assert RMSE.score(FRESH.y, network.predict(FRESH.features)) < 0.85 * RMSE.score(
        FRESH.y, line.predict(FRESH.features)
    )


def test_under_pinball_loss_it_learns_the_quantile():
    covered = FRESH.y <= trained(loss=Pinball(0.9)).network.predict(FRESH.features)
    assert covered.mean() == pytest.approx(0.9, abs=0.05)


def test_training_further_starts_from_the_given_network(network):
    further = trained(network, epochs=0.01).network
    np.testing.assert_allclose(further.predict(FRESH.features), network.predict(FRESH.features), rtol=0.02)


def test_a_deadline_ends_the_training_with_a_usable_network(clock):
    deadline, clock.tick = Deadline.after(500), 1
    fit = trained(epochs=10_000, deadline=deadline)
    assert fit.epochs < 20
    assert RMSE.score(FRESH.y, fit.network.predict(FRESH.features)) < 0.3 * FRESH.y.std()


@given(st.floats(200, 1e30))
def test_no_prediction_runs_away_beyond_the_training_range(network, area):
    edge, beyond = (network.predict(FRESH.features[:5].with_columns(area=one)) for one in (200.0, area))
    np.testing.assert_array_equal(beyond, edge)


def test_it_survives_as_plain_data(network):
    again = Network.from_dict(network.as_dict())
    np.testing.assert_array_equal(again.predict(FRESH.features), network.predict(FRESH.features))


def test_heavy_tails_are_told_from_even_and_binary_columns():
    random = np.random.default_rng(0)
    table = pl.DataFrame(
        {"even": random.random(3000), "tail": random.pareto(1, 3000), "flag": random.random(3000) < 0.01}
    )
    assert heavy_tailed(table, Encoding.of(table)) == ["tail"]
