from datetime import datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl import TcrError
from tcr_automl.data.dates import read_dates

DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%y", "%m-%d-%Y", "%d %B %Y", "%d-%b-%y", "%a, %b %d, %Y", "%Y%m%d"]
CLOCKS = [" %H:%M:%S", "T%H:%M:%SZ", " %I:%M:%S %p", " %H.%M.%S", " %H:%M:%S +0000"]


@given(st.lists(st.integers(0, 1_800_000_000), min_size=1, max_size=4), st.sampled_from(DAYS), st.sampled_from(CLOCKS))
def test_any_spelling_gives_the_moment(seconds, day, clock):
    moments = [datetime(2001, 12, 25)] + [datetime(1970, 1, 1) + timedelta(seconds=count) for count in seconds]
    text = pl.Series([f"{moment:{day}{clock}}" for moment in moments])
    assert read_dates(text, None, None)[0].to_list() == moments


def test_named_zones_become_utc(values):
    assert values(["2024-01-01 10:00:00 CET", "2024-07-01 10:00:00 CEST", "2024-07-01T10:00+05:30"]) == [
        datetime(2024, 1, 1, 9),
        datetime(2024, 7, 1, 8),
        datetime(2024, 7, 1, 4, 30),
    ]


def test_a_zone_with_several_meanings_is_named(values):
    with pytest.raises(TcrError, match=r"line 2 .* time zone"):
        values(["2024-01-01 10:00:00 IST"])


@pytest.mark.parametrize("years", [[1965], [1938, 1965, 2004], [2024, 2045]])
def test_two_digit_years_get_their_century_and_a_note(trained, years):
    found = trained([f"25/12/{year % 100:02}" for year in years])
    assert found.table["x"].dt.year().to_list() == years and f"{years[0]} to {years[-1]}" in found.notes[0]


def test_years_that_could_be_in_either_century_are_named(values):
    with pytest.raises(TcrError, match="1940s or the 2040s"):
        values([f"25/12/{year}" for year in range(24, 56)])


def test_a_day_that_is_not_in_the_calendar_is_named(values):
    with pytest.raises(TcrError, match="line 4 has '2024-02-30'"):
        values(["2024-01-01", "2024-01-02", "2024-02-30"])


@pytest.mark.parametrize("cell", ["1900-01-01", "01/01/1900", "1900-01-01 00:00:00"])
def test_a_missing_date_matches_in_any_spelling(values, cell):
    assert values(["25/12/2024", cell], missing=["1900-01-01"]) == [datetime(2024, 12, 25), None]
