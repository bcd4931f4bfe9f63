import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import houses

from tcr_automl import TcrError, robustness_scores
from tcr_automl.labels.suspects import rank_labels

TABLE = houses(1500)
FEATURES, PRICES = TABLE.drop("price"), TABLE["price"].to_numpy()
WRONG = np.arange(0, 1500, 50)


def ranked(features, y):
    return rank_labels(features, y, robustness_scores(features, y))


@pytest.mark.parametrize("spoil", [lambda y: y + 250, lambda y: y * 1000, lambda y: y / 2.2])
def test_wrong_labels_come_first_with_what_they_should_have_been(spoil):
    y = PRICES.copy()
    y[WRONG] = spoil(y[WRONG])
    top = ranked(FEATURES, y).head(len(WRONG))
    assert top["row"].is_in(WRONG.tolist()).mean() >= 0.9
    assert np.median(np.abs(top["expected"].to_numpy() - PRICES[top["row"]])) < 50


def test_a_row_that_is_merely_noisy_is_not_blamed():
    random = np.random.default_rng(0)
    x = random.random(2000)
    y = 100 * x + random.normal(size=2000) * np.where(x > 0.5, 20, 1)
    y[quiet := np.flatnonzero(x < 0.4)[:10]] += 15
    assert set(quiet) <= set(ranked(pl.DataFrame({"x": x}), y)["row"].head(25))


@settings(max_examples=8)
@given(st.integers(20, 80), st.sampled_from([1, 2, 1000]), st.sampled_from([1e-9, 1, 1e12]), st.integers(0, 99))
def test_every_row_gets_one_finite_score(count, distinct, scale, seed):
    y = np.random.default_rng(seed).integers(distinct, size=count) * scale
    table = ranked(FEATURES.head(count), y.astype(float))
    assert sorted(table["row"]) == list(range(count))
    assert table["score"].is_finite().all()
    assert table["score"].is_sorted(descending=True)


def test_too_few_rows_are_refused():
    with pytest.raises(TcrError, match="Too few rows: 5"):
        ranked(FEATURES.head(5), PRICES[:5])
