import numpy as np
from support import houses, rows_of

from tcr_automl.clock import Deadline
from tcr_automl.search.sensitivities import Robustness

ROWS = rows_of(houses(12_000))


def test_robustness_is_exact_when_there_is_time():
    assert Robustness(ROWS, 0, 1, Deadline()).exact


def test_proxies_stand_in_when_exact_values_do_not_fit(clock):
    hurried = Robustness(ROWS, 0, 1, Deadline.after(0.001))
    assert "proxies" in hurried.note
    assert len(hurried.within(np.arange(6000), 1, Deadline())) == 6000
