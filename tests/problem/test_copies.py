import numpy as np
import polars as pl
from support import houses, rows_of

from tcr_automl.problem.copies import copy_labels


def test_a_row_shares_its_label_with_its_copy_alone():
    labels = copy_labels(rows_of(pl.concat([houses(200)] * 2)))
    np.testing.assert_array_equal(labels, np.tile(np.arange(200), 2))


def test_rows_that_are_equal_by_chance_are_no_copies():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"a": random.integers(15, size=3000), "b": random.integers(15, size=3000)})
    labels = copy_labels(rows_of(table.with_columns(price=random.poisson(0.3, 3000).astype(float))))
    assert len(set(labels)) == 3000
