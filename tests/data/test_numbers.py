import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl import TcrError
from tcr_automl.data.numbers import parse_numbers


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["{}", "{} km", "${}"]))
def test_any_grouping_gives_the_number(value, marks, form):
    text = form.format(f"{value:,.2f}".translate(str.maketrans(",.", marks)))
    assert parse_numbers(pl.Series([text]), marks[1])["value"].item() == float(f"{value:.2f}")


@pytest.mark.parametrize(
    "form", ["{} km", "{} bhp", "{} EUR", "EUR {}", "₹{}", "Rs. {}", "R$ {}", "{}kg", "{} m²", "{} °C", "{} l/100km"]
)
def test_a_column_with_one_unit_holds_numbers(values, form):
    assert values([form.format(84210 + 7 * at) for at in range(40)]) == [84210 + 7 * at for at in range(40)]


@pytest.mark.parametrize("cell", ["(5.5)", "5.5-", "\u22125.5", "-$5.5", "$-5.5", "$ (5.5)"])
def test_negative_amounts(values, cell):
    assert values([cell, "2"]) == [-5.5, 2]


def test_a_plural_is_the_same_unit(values):
    assert values(["1 year", "2 Years", "10 years"]) == [1, 2, 10]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["$100", "$100", "¥100", "¥100"], r"line 4 has '¥100', which is not in the column's unit '\$'"),
        ([f"{at} km" for at in range(30)] + [f"{at} m" for at in range(20)], "line 32 has '0 m'.* unit 'km'"),
        ([f"{at}k" for at in range(30)] + ["500"], "line 32 has '500'"),
        ([f"{at}%" for at in range(30)] + ["50"], "line 32 has '50', which has no percent sign"),
        ([*range(30), "12A"], "line 32 has '12A'"),
    ],
)
def test_mixed_units_are_named(values, cells, cause):
    with pytest.raises(TcrError, match=cause):
        values(cells)
