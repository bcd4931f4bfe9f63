from datetime import datetime

import pytest

from tcr_automl import TcrError


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (["1,25", "1,250"], "1,250", 1.25),
        (["1,5", "1.250"], "1.250", 1250),
        (["1.5", "1,250"], "1,250", 1250),
        (["1,25", "2,5"], "1.5", 1.5),
        (["5 km", "7 km"], "9", 9),
        (["5", "7"], "$9", 9),
        (["25/12/2024"], "01/02/2024", datetime(2024, 2, 1)),
        (["12/25/2024"], "01/02/2024", datetime(2024, 1, 2)),
        (["25/12/2024"], "2024-01-02", datetime(2024, 1, 2)),
        (["25/12/65"], "01/02/44", datetime(1944, 2, 1)),
        (["007", "010"], "7", "007"),
    ],
)
def test_a_new_cell_is_read_as_training_was(later, training, new, expected):
    assert later(training, [new]) == [expected]


@pytest.mark.parametrize(
    ("training", "new", "cause"),
    [
        (["1.5"], ["2", "oops"], "is not a number"),
        (["1,25"], ["1.5", "1,250"], "decimal or a thousand"),
        (["1,25"], ["2,5", "1.5"], "decimal mark ','"),
        (["5 km"], ["5 km", "5 mi"], "unit 'km'"),
        (["$5"], ["5", "¥5"], r"unit '\$'"),
        (["5", "7"], ["5", "5%"], "has a unit"),
        (["25/12/2024"], ["", "12/25/2024"], "with the day first"),
        (["2024-12-25"], ["", "01/02/2024"], "date_order"),
        (["10:30"], ["10:30", "25:00"], "time of day"),
    ],
)
def test_a_cell_that_does_not_fit_is_named_with_its_line_and_column(later, training, new, cause):
    with pytest.raises(TcrError, match=f"column 'x', line 3 has .*{cause}"):
        later(training, new)


@pytest.mark.parametrize("training", ["1,5", "5 km", "25/12/2024", "10:30"])
def test_a_new_column_may_be_all_gaps(later, training):
    assert later([training], ["NA", "", "-"]) == [None] * 3


def test_an_option_overrides_the_stored_format(later):
    assert later(["1,25"], ["1,250"], decimal=".") == [1250]


def test_a_column_of_whole_numbers_takes_the_mark_of_its_file(read):
    assert read("x;y;price\n900;1,5;1\n20;2;3\n").formats["x"].decimal == ","
