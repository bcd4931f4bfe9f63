import pytest

FUEL = "brand,litres,price\nShell,10,1.5\nBP,30,1.75\nEsso,20,2\n"


@pytest.mark.parametrize("last", ["Total,60,5.25", "Average,20,1.75", "Mean:,20,1.75", "TOTAL,,2"])
def test_a_closing_summary_is_left_out_and_counted(read, last):
    found = read(FUEL + last)
    assert found.table.height == 3 and found.notes == ["1 line of totals or averages is left out: line 5."]


@pytest.mark.parametrize("brand", ["Total", "Max"])
def test_a_brand_named_like_a_summary_is_data(read, brand):
    assert read(FUEL + f"{brand},25,1.8").table.height == 4


def test_several_statistics_are_left_out_together(read):
    assert read(FUEL + "Average,20,1.75\nMin,10,1.5\nMax,30,2\n").table.height == 3


def test_a_grade_that_repeats_is_data(read):
    assert read("grade,price\nAverage,2\nGood,3\nAverage,1\n").table.height == 3
