from datetime import datetime, time

import pytest
import xlsxwriter

from tcr_automl import TcrError


@pytest.fixture
def book(read, tmp_path):
    def reading(rows, change=lambda sheet: None, **options):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as file:
            file.add_worksheet("Notes").write_row(0, 0, ["about", "this"])
            sheet = file.add_worksheet("2024")
            for at, row in enumerate([["Sales"], [], ["x", "price"], *rows]):
                sheet.write_row(at + 1, 1, row)
            change(sheet)
            file.add_worksheet("Empty")
        return read(None, "book.xlsx", **options)

    return reading


@pytest.mark.parametrize(
    "cells",
    [
        [1.5, None, -2],
        ["007", "NA", "7"],
        [datetime(2024, 1, 31), datetime(2024, 2, 1, 10, 30), None],
        [time(10, 30), time(23, 5), None],
    ],
)
def test_the_table_is_found_under_a_title_and_among_other_sheets(book, cells):
    assert book([[cell, 1] for cell in cells]).table["x"].to_list() == cells


def test_a_sheet_is_chosen_by_name(book):
    assert book([[1, 2]], sheet=2024).table.rows() == [(1, 2)]
    with pytest.raises(TcrError, match="Did you mean '2024'"):
        book([[1, 2]], sheet="2025")


def test_a_dash_costs_the_numbers_beside_it_no_precision(book):
    assert book([[1.23e-10, 1], ["-", 2], [1 / 3, 3]]).table["x"].to_list() == [1.23e-10, None, 1 / 3]


def test_real_numbers_are_not_parsed_like_the_text_beside_them(book):
    assert book([[1.125, 1], ["2,5", 2], ["1.000,5", 3]]).table["x"].to_list() == [1.125, 2.5, 1000.5]


@pytest.mark.parametrize("error", ["#NAME?", "#DIV/0!", "#REF!"])
def test_an_error_value_is_missing(book, error):
    found = book([[1.5, 1], [0, 2]], lambda sheet: sheet.write_formula("B6", "=oops()", value=error))
    assert found.table.rows() == [(1.5, 1), (None, 2)]


def test_a_bad_cell_is_named_by_the_sheets_own_row(book):
    with pytest.raises(TcrError, match="row 14 has 'oops'"):
        book([[at + 0.5, 1] for at in range(9)] + [["oops", 1]])


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1048576"])
def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(book, cell):
    with pytest.raises(TcrError, match=f"reaches to {cell}"):
        book([[1, 2]], lambda sheet: sheet.write(cell, "x"))
