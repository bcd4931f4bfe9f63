import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl import TcrError
from tcr_automl.data.writing import write_csv, write_table


def written(text):
    write_csv(pl.DataFrame({text: [text], "number": [-1.5]}), stream := io.BytesIO())
    header, row = csv.reader(io.StringIO(stream.getvalue().decode(), newline=""))
    assert header[0] == row[0] and row[1] == "-1.5"
    return row[0]


@given(st.text(" ", max_size=1), st.sampled_from("=+-@\t\r"), st.text('=+-1a,"', max_size=4), st.sampled_from("(!|+"))
def test_no_written_cell_is_a_formula(space, start, middle, operator):
    text = f"{space if start.strip() else ''}{start}{middle}{operator}A1"
    assert written(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-122.3", "+5", "-1,25", "-1e-3", "-5%", "-$1,200.50", "-3 °C", "-"])
def test_a_signed_number_stays_as_it_is(text):
    assert written(text) == text


def test_a_failed_write_names_the_path_and_leaves_nothing(tmp_path):
    (tmp_path / "scored.csv").mkdir()
    with pytest.raises(TcrError, match=r"scored\.csv"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / "scored.csv")
    assert [file.name for file in tmp_path.iterdir()] == ["scored.csv"]
