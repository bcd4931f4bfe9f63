import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcr_automl import TcrError
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.rows import Rows
from tcr_automl.intervals.conformal import Intervals


def draw(count, seed, *, level=50.0, growth=9.0):
    """Rows whose noise grows with `x`, and their true means."""
    random = np.random.default_rng(seed)
    x, other = random.random((2, count))
    mean = level + 10 * other
    y = mean + random.normal(size=count) * (1 + growth * x)
    return Rows(pl.DataFrame({"x": x, "other": other}), y, np.ones(count)), mean


def calibrated(rows, predictions, never_negative=False):
    units, encoding = np.arange(len(rows)), Encoding.of(rows.features)
    return Intervals.calibrate(rows, predictions, units, encoding, never_negative=never_negative)


FRESH, MEAN = draw(20_000, 999)


def covered(bounds):
    return (bounds["lower"] <= FRESH.y).to_numpy() & (bounds["upper"] >= FRESH.y).to_numpy()


def width(bounds):
    return (bounds["upper"] - bounds["lower"]).mean()


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.98])
def test_fresh_rows_are_covered_as_asked(coverage):
    bounds = calibrated(*draw(5000, 0)).around(MEAN, FRESH.features, coverage)
    assert covered(bounds).mean() == pytest.approx(coverage, abs=0.02)


def test_few_rows_cover_no_less_on_average():
    shares = [covered(calibrated(*draw(30, seed)).around(MEAN, FRESH.features, 0.9)).mean() for seed in range(200)]
    assert 0.885 < np.mean(shares) < 0.93


def test_intervals_are_wider_where_errors_are_larger():
    bounds, x = calibrated(*draw(3000, 0)).around(MEAN, FRESH.features, 0.9), FRESH.features["x"]
    assert width(bounds.filter(x > 0.8)) > 2 * width(bounds.filter(x < 0.2))
    assert width(bounds) < 0.95 * 2 * np.quantile(np.abs(FRESH.y - MEAN), 0.9)


def test_a_quantile_model_gets_no_wider_intervals_than_a_model_of_the_mean():
    (rows, mean), (fresh, fresh_mean) = draw(3000, 0, growth=0), draw(3000, 1, growth=0)
    high = calibrated(rows, mean + 1.28).around(fresh_mean + 1.28, fresh.features, 0.9)
    assert width(high) == pytest.approx(2 * 1.645, rel=0.07)


@settings(max_examples=15)
@given(st.integers(20, 400), st.floats(-3, 3), st.floats(0.1, 0.9), st.floats(0.1, 0.9), st.integers(0, 99))
def test_intervals_nest_and_hold_their_prediction(count, bias, one, another, seed):
    rows, mean = draw(count, seed, level=3)
    intervals = calibrated(rows, mean + bias, never_negative=True)
    inner, outer = (intervals.around(mean + bias, rows.features, coverage) for coverage in sorted([one, another]))
    steps = np.column_stack([outer["lower"], inner["lower"], inner["predict"], inner["upper"], outer["upper"]])
    assert (np.diff(steps) >= 0).all()
    assert steps.min() >= 0


@pytest.mark.parametrize("coverage", [90, 0, 1, float("nan"), "0.9"])
def test_a_coverage_that_is_no_share_is_refused(coverage):
    with pytest.raises(TcrError, match=r"such as 0\.9 for 90%"):
        calibrated(*draw(50, 0)).around(MEAN, FRESH.features, coverage)


def test_a_coverage_beyond_the_rows_is_refused():
    with pytest.raises(TcrError, match=r"49 rows .* 0\.98 at most"):
        calibrated(*draw(49, 0)).around(MEAN, FRESH.features, 0.99)


def test_a_file_gives_the_same_intervals(tmp_path):
    (intervals := calibrated(*draw(1000, 0))).write(tmp_path / "file")
    again = Intervals.read(tmp_path / "file")
    assert again.around(MEAN, FRESH.features, 0.9).equals(intervals.around(MEAN, FRESH.features, 0.9))
