import polars as pl

from tcr_automl.data.levels import with_known_levels


def test_levels_are_respelt_only_where_one_known_level_is_meant():
    column = pl.Series(["very  GOOD", "3.0", "7.0", "007", "poor", None])
    found, new = with_known_levels(column, ["Very Good", "3", "7", "007"])
    assert found.to_list() == ["Very Good", "3", "7.0", "007", "poor", None] and new == ["7.0", "poor"]


def test_a_word_takes_its_commonest_spelling(values):
    assert values(["North", "NORTH", "North", "North.", "South"]) == ["North"] * 4 + ["South"]


def test_a_word_processors_marks_make_no_new_level(values):
    assert values(["O'Neil - east", "O\u2019Neil \u2013 east"]) == ["O'Neil - east"] * 2


def test_symbols_keep_their_case(values):
    assert values(["mW", "MW", "mW"]) == ["mW", "MW", "mW"]


def test_a_typed_category_keeps_its_spellings(values):
    assert values(["North", "NORTH"], column_types={"x": "category"}) == ["North", "NORTH"]
