import csv
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcr_automl import TcrError
from tcr_automl.data.dataset import labelled
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import read_files


def raw(folder, text, expected=("price",), parse_numbers=False, **options):
    (folder / "data.csv").write_bytes(text.encode())
    return read_files(folder / "data.csv", Reading(**options), list(expected), parse_numbers=parse_numbers)


def shop(rows, separator=",", names=None):
    """`names` maps a line to the text in its first cell."""
    body = [[(names or {}).get(at + 2, f"n{at % 3}"), str(at), "2"] for at in range(rows)]
    return "".join(separator.join(cells) + "\n" for cells in [["name", "price", "rooms"], *body])


def test_a_short_row_is_named_though_a_quoted_comma_evens_out_the_count(tmp_path):
    with pytest.raises(TcrError, match="line 3 has 3 fields where the table has 4"):
        raw(tmp_path, 'name,price,area,rooms\n"a, b",100,50,2\nc,60,3\n')


def test_a_row_cut_to_one_cell_is_no_footnote(tmp_path):
    with pytest.raises(TcrError, match="line 3 has 1 field "):
        raw(tmp_path, "name,price\na,1\nb\nc,3\n")


@pytest.mark.parametrize("names", [{102: '"big'}, {102: '"big', 900: 'size 12"'}, {102: '"', 103: '"'}])
def test_a_stray_quote_is_named_by_its_line(tmp_path, names):
    with pytest.raises(TcrError, match="line 102 opens a quote"):
        raw(tmp_path, shop(2000, names=names))


@pytest.mark.parametrize("names", [{5: '"', 9: '"'}, {5: '"big'}, {5: '"Best" buy', 9: '12"'}])
def test_stray_quotes_between_tabs_are_text(tmp_path, names):
    table = raw(tmp_path, shop(20, "\t", names)).table
    assert table.height == 20 and [table["name"][line - 2] for line in names] == list(names.values())


def test_inch_marks_are_text(tmp_path):
    assert raw(tmp_path, shop(3, names={2: '12" pan', 4: '9" pan'})).table["name"].to_list() == [
        '12" pan',
        "n1",
        '9" pan',
    ]


def test_an_address_on_two_lines_is_one_cell_and_later_lines_keep_their_numbers(tmp_path):
    found = raw(tmp_path, 'address,price\n"1 Main St, Apt 4\nSpringfield",100\nElm St,5\n')
    assert found.table.rows() == [("1 Main St, Apt 4\nSpringfield", "100"), ("Elm St", "5")]
    assert found.lines.to_list() == [2, 4]


def test_a_header_may_have_a_line_break_in_a_name(tmp_path):
    assert raw(tmp_path, '"area\n(m2)",price\n1,2\n').table.to_dicts() == [{"area (m2)": "1", "price": "2"}]


def test_a_comma_in_a_table_of_one_column_separates_nothing(tmp_path):
    assert raw(tmp_path, "price\n1,25\n\n2,5\n").table["price"].to_list() == ["1,25", None, "2,5"]


def test_the_separator_is_found_without_a_header(tmp_path):
    assert raw(tmp_path, "1,5;2,5\n3,5;4,5\n", header=False).table.rows() == [("1,5", "2,5"), ("3,5", "4,5")]


def test_a_first_row_with_many_gaps_is_no_title(tmp_path):
    assert raw(tmp_path, "1,,,\n1,2,3,4\n5,6,7,8\n", header=False).table.height == 3


@pytest.mark.parametrize("late", ["1.000", "2,5", "n/a", "05", " 7 ", "1e3"])
def test_parsing_numbers_at_once_changes_nothing_whatever_the_sample_missed(tmp_path, late):
    cells = [str(at % 900) for at in range(20_000)]
    cells[12_345] = late
    text = "x;y;price\n" + "".join(f"{cell};0,5;{at % 9}\n" for at, cell in enumerate(cells))
    quick, slow = (labelled(raw(tmp_path, text, parse_numbers=flag), Reading(), "price") for flag in (True, False))
    assert quick.table.equals(slow.table) and quick.formats == slow.formats


CELLS = st.text('ab1 ,;\t"\n#', max_size=4)


@settings(max_examples=150)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_what_the_csv_module_writes_comes_back(scratch, pairs, separator, line_end):
    # A cell with both a separator and a line break can look like two rows, which other tests cover.
    rows = [[f"r{at}", *pair] for at, pair in enumerate(pairs)]
    rows = [[cell.replace("\n", "") if separator in cell else cell for cell in row] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows(
        [["id", "a", "price"], *rows]
    )
    assert raw(scratch, text.getvalue()).table.fill_null("").rows() == list(map(tuple, rows))


DAMAGE = st.sampled_from(["x", "1", "", '"', '"x', 'x"', '"x"', '"x"y', '""', '"x,y"', "x,y", "x\ty", "#", "\n", "\nx"])


@settings(max_examples=300)
@given(st.lists(st.lists(DAMAGE, min_size=1, max_size=2), min_size=1, max_size=5), st.sampled_from(",\t"))
def test_every_line_is_a_row_or_is_counted_or_is_named(scratch, damaged, separator):
    rows = [["id", "a", "price"], ["r", "x", "1"], *([f"r{at}", *cells] for at, cells in enumerate(damaged))]
    text = "".join(separator.join(row) + "\n" for row in rows)
    lines = text.splitlines()
    try:
        found = raw(scratch, text)
    except TcrError as error:
        assert 3 <= int(re.search(r"line (\d+) (has|opens)", str(error))[1]) <= len(lines)
        return
    counted = sum(int(note.split()[0]) for note in found.notes)
    inside_cells = "".join(cell or "" for row in found.table.rows() for cell in row).count("\n")
    holding_data = sum(bool(line.replace('"', "").strip(separator)) for line in lines[1:])
    assert holding_data <= found.table.height + counted <= len(lines) - 1 and inside_cells <= counted
    for line, first_cell in zip(found.lines, found.table["id"], strict=True):
        assert lines[line - 1].startswith(first_cell or "")


@settings(max_examples=200)
@given(st.lists(st.text('a", ', max_size=7), min_size=1, max_size=3))
def test_polars_and_the_csv_module_agree_on_odd_quotes(scratch, ends):
    def outcome(line_end):
        try:
            text = line_end.join(["id,a,price", "r,a,1", *(f"r,{end}" for end in ends), ""])
            return [[(cell or "").replace("\r", "\n") for cell in row] for row in raw(scratch, text).table.rows()]
        except TcrError as error:
            return str(error)

    assert outcome("\n") == outcome("\r")  # Old line ends are never left to Polars.
