import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.splits import latest, random_folds, stratified_folds


@given(st.integers(10, 500), st.integers(2, 10), st.integers(0, 99))
def test_stratified_folds_are_even_in_size_and_in_target(n, count, seed):
    y = np.random.default_rng(seed).lognormal(size=n)
    folds = stratified_folds(y, count, seed)
    assert np.ptp(np.bincount(folds, minlength=count)) <= 1
    assert np.ptp(np.bincount(folds[y <= np.median(y)], minlength=count)) <= 3


def test_groups_of_unequal_size_give_another_test_set_for_each_seed():
    groups = np.repeat(np.arange(40), np.arange(1, 41))
    assert len({tuple(random_folds(groups, 5, seed) == 0) for seed in range(10)}) == 10


def test_groups_that_run_to_the_end_are_divided_by_time():
    day, store = np.divmod(np.arange(1000), 10)
    assert set(day[latest(np.arange(1000), day, store, 0.2).test]) == set(range(80, 100))


def test_groups_that_come_and_go_stay_whole():
    times, visits = np.arange(1000), np.arange(1000) // 7
    split = latest(times, times, visits, 0.2)
    assert not set(visits[split.train]) & set(visits[split.test])
    assert split.train.max() < split.test.min()
