import numpy as np
import polars as pl

from tcr_automl.analysis.importance import permutation_importance
from tcr_automl.boosting.losses import RMSE
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline


def truth(table):
    return (3 * table["bend"] ** 2 + 2 * (table["kind"] == "a").cast(int)).to_numpy()


def rows_with(idle_columns):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(500, idle_columns)))
    table = table.with_columns(kind=random.choice(["a", "b"], 500), bend=random.normal(size=500))
    return Rows(table, truth(table) + random.normal(size=500), np.ones(500))


def test_columns_are_ranked_by_the_error_that_shuffling_them_adds():
    rises = permutation_importance(truth, rows_with(4), RMSE, Deadline())
    assert list(rises)[:2] == ["bend", "kind"]
    assert list(rises.values())[2:] == [0] * 4


def test_a_wide_table_keeps_the_deadline_and_still_finds_its_leading_columns(clock):
    def slow(table):
        clock.time += table.height / 500 * 0.05
        return truth(table)

    rises = permutation_importance(slow, rows_with(1000), RMSE, Deadline.after(1))
    assert clock.time <= 1.001
    assert list(rises)[:2] == ["bend", "kind"]
