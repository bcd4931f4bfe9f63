import pytest

from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime


def test_a_deadline_passes_when_the_clock_reaches_it(clock):
    deadline = Deadline.after(10)
    clock.time = 9.9
    deadline.check()
    clock.time = 10
    with pytest.raises(OutOfTime):
        deadline.check()


def test_a_share_is_of_the_time_that_is_left(clock):
    deadline = Deadline.after(10)
    clock.time = 6
    assert deadline.share(0.25).left == 1


def test_within_only_brings_forward_and_at_least_only_puts_off(clock):
    deadline = Deadline.after(10)
    assert [deadline.within(3).left, deadline.within(30).left] == [3, 10]
    assert [deadline.at_least(3).left, deadline.at_least(30).left] == [10, 30]


def test_cancelling_reaches_every_deadline_made_from_it(clock):
    deadline = Deadline.after(10)
    made = [deadline.share(0.5), deadline.within(1), deadline.at_least(99), deadline.shifted(5)]
    deadline.cancel()
    assert [one.left for one in made] == [0, 0, 0, 0]
