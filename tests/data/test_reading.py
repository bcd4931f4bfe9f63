import csv
import gzip
import io
from datetime import datetime, time

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils import Bunch

from tcr_automl import TcrError
from tcr_automl.data import cells, settings
from tcr_automl.data.dataset import labelled, with_known_levels
from tcr_automl.data.numbers import parse_numbers
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import from_bunch, read_files
from tcr_automl.data.writing import write_csv

CLEAN = "größe,code,day,price\n1.5,007,2024-01-31,1200.5\n,NA,2024-02-01,3\n-2,7,2024-12-25,40\n"
EXPECTED = [
    (1.5, "007", datetime(2024, 1, 31), 1200.5),
    (None, "NA", datetime(2024, 2, 1), 3.0),
    (-2.0, "7", datetime(2024, 12, 25), 40.0),
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def reading(content, name="data.csv", target="price", ignore=(), **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        how = Reading(**options)
        return labelled(read_files(tmp_path / name, how, [target]), how, target, ignore=ignore)

    return reading


def spelled(form):
    text = CLEAN
    for row in EXPECTED:
        text = text.replace(f"{row[2]:%Y-%m-%d}", f'"{row[2]:{form}}"')
    return text


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": SEMICOLONS,
    "grouped digits": SEMICOLONS.replace("1200,5", "1.200,50 €"),
    "quoted thousands": CLEAN.replace("1200.5", '"$1,200.50"'),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "title": "Sales report\nmade in May, by us\n\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n") + ",,,,,\n",
    "upper case and spaces": CLEAN.replace("price", "PRICE").replace(",", ", "),
    "missing spelled out": CLEAN.replace("\n,", "\nn/a,"),
    "totals": CLEAN + "Total,,,1243.5\n",
    "footnote": CLEAN + "\nSource: our books\n",
    "repeated header": CLEAN + CLEAN.split("\n")[0],
    **{
        form: spelled(form)
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d-%b-%y", "%Y-%m-%dT%H:%M:%SZ")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(read, form):
    assert read(FORMS[form]).table.rows() == EXPECTED


def test_gzip_globs_and_parquet(read, tmp_path):
    assert read(gzip.compress(CLEAN.encode()), "part 1.csv.gz").table.rows() == EXPECTED
    assert read(gzip.compress(CLEAN.encode()), "part [2].csv.gz").table.rows() == EXPECTED
    assert read(None, "part*.gz").table.rows() == EXPECTED * 2
    read(CLEAN).table.write_parquet(tmp_path / "data.parquet")
    assert read(None, "data.parquet").table.rows() == EXPECTED


def test_a_workbook_with_a_title_and_other_sheets(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["about", "this"])
        for name in ("2024", "Empty"):
            sheet = book.add_worksheet(name)
            for at, row in enumerate(
                [["Sales"], [], CLEAN.split("\n")[0].split(","), *EXPECTED] if name == "2024" else []
            ):
                sheet.write_row(at + 1, 1, row)
    assert read(None, "book.xlsx").table.rows() == read(None, "book.xlsx", sheet=2024).table.rows() == EXPECTED
    with pytest.raises(TcrError, match="Did you mean '2024'"):
        read(None, "book.xlsx", sheet="2025")


def test_options_say_what_a_file_cannot(read):
    text = (
        "1.234;01/02/2024;18.00.00;10115;-200\n2.500;03/04/2024;19.30.00;80331;5\n-200,0;05/06/2024;20.00.00;80331;6\n"
    )
    names = ["size", "day", "hour", "zip", "price"]
    found = read(
        text, column_names=names, missing=[-200], decimal=",", date_order="dmy", column_types={"ZIP": "category"}
    )
    assert found.table.rows() == [
        (2500, datetime(2024, 4, 3), time(19, 30), "80331", 5),
        (None, datetime(2024, 6, 5), time(20), "80331", 6),
    ]
    assert found.notes == ["1 of 3 rows have no target, and are left out."] and found.rows.to_list() == [1, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("day,price\n01/02/2024,1\n03/04/2024,2\n", "date_order"),
        ("size;price\n1.234;1\n987;2\n", "decimal option"),
        ("a,price\n1,2\n3,4,5\n6,7\n", "line 3 has 3 fields"),
        ("a,b,price\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 fields"),
        ("a,a,price\n1,2,3\n", "'a' twice"),
        ("a,prize\n1,2\n", "Did you mean 'prize'"),
        ("a,price\n1,cheap\n2,dear\n", "row 1 has 'cheap'"),
        ("a,price\n1,inf\n2,3\n", "infinite"),
        ("a,price\n" + "".join(f"{at}.5,1\n" for at in range(30)) + "oops,2\n", "row 31 has 'oops'"),
        ("", "empty"),
        (b"\x00\x01\x02\xff\xfe\x00", "not text"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(read, content, cause):
    with pytest.raises(TcrError, match=cause):
        read(content)


def test_limits(read, monkeypatch):
    with pytest.raises(TcrError, match="10,000 columns"):
        read(",".join(map(str, range(10_001))) + ",price\n")
    for module in (cells, settings):
        monkeypatch.setattr(module, "MOST_BYTES", 100_000)
    with pytest.raises(TcrError, match="100,000 bytes"):
        read(gzip.compress(b"1,2\n" * 100_000), "large.csv.gz")


def test_identifiers_and_free_text_are_left_out_unless_typed(read):
    random = np.random.default_rng(0)
    columns = {"row": range(200), "customer_id": random.permutation(9999)[:200], "area": random.permutation(9999)[:200]}
    texts = {"code": [f"A{at}" for at in range(200)], "note": [f"we came by on day {at % 50}" for at in range(200)]}
    content = pl.DataFrame(columns | texts | {"price": random.random(200)}).write_csv()
    assert read(content).predictors == ["area"]
    assert [note.split("'")[1] for note in read(content).notes] == ["row", "customer_id", "code", "note"]
    assert read(content, column_types={"row": "number"}, ignore=["AREA"]).predictors == ["row"]


def test_levels_are_respelt_only_where_one_known_level_is_meant():
    table = pl.DataFrame({"cut": ["very  GOOD", "3.0", "7.0", "007", "poor", None]})
    found, notes = with_known_levels(table, {"cut": ["Very Good", "3", "7", "007"]})
    assert found["cut"].to_list() == ["Very Good", "3", "7.0", "007", "poor", None] and "2 levels" in notes[0]


def test_openml_codes_become_levels():
    bunch = Bunch(
        data=np.array([[1, 0.5], [np.nan, 2]]),
        target=np.array([3.0, 4.0]),
        feature_names=["cut", "x"],
        target_names=["price"],
        categories={"cut": ["fair", "good"]},
    )
    assert labelled(from_bunch(bunch), Reading(), None).table.rows() == [("good", 0.5, 3), (None, 2, 4)]


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouping_gives_the_number(value, marks):
    text = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_numbers(pl.Series([text]), marks[1]).item() == float(f"{value:.2f}")


@given(st.text('=+-@\t\r a1,"', min_size=1))
def test_no_written_cell_is_a_formula(text):
    write_csv(pl.DataFrame({text: [text], "number": [-1.5]}), stream := io.BytesIO())
    header, row = csv.reader(io.StringIO(stream.getvalue().decode(), newline=""))
    assert header[0] == row[0] in (text, f"'{text}") and row[1] == "-1.5"
    assert not row[0].startswith(("\t", "\r")) and not row[0].lstrip().startswith(tuple("=+-@"))
