import gzip
from datetime import datetime, time

import polars as pl
import pytest

from tcr_automl import TcrError
from tcr_automl.data import settings

CLEAN = "größe,code,day,price\n1.5,007,2024-01-31,1200.5\n,NA,2024-02-01,3\n-2,7,2024-12-25,40\n"
EXPECTED = [
    (1.5, "007", datetime(2024, 1, 31), 1200.5),
    (None, "NA", datetime(2024, 2, 1), 3.0),
    (-2.0, "7", datetime(2024, 12, 25), 40.0),
]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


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
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "comments": "# Exported today\n" + CLEAN.replace("\n-2", "\n# checked\n-2"),
    "totals and averages": CLEAN + "Total,,,1243.5\nAverage:,,,414.5\n",
    "a row of group names": "Details,,,Values\n" + CLEAN,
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
        ("a,price\n1,inf\n2,3\n", "infinite"),
        ("a,price\n" + "".join(f"{at}.5,1\n" for at in range(30)) + "oops,2\n", "line 32 has 'oops'"),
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
    monkeypatch.setattr(settings, "MOST_BYTES", 100_000)
    with pytest.raises(TcrError, match="100,000 bytes"):
        read(gzip.compress(b"1,2\n" * 100_000), "large.csv.gz")


def test_a_bad_cell_in_a_glob_is_placed_in_its_file(read, tmp_path):
    (tmp_path / "april.csv").write_text("a,price\n" + "1.5,2\n" * 9)
    (tmp_path / "may.csv").write_text("PRICE,a\n2,1.5\n2,oops\n")
    with pytest.raises(TcrError, match=r"line 3 of .*may.csv has 'oops'"):
        read(None, "*.csv")


def test_a_glob_keeps_real_numbers_apart_from_text_with_decimal_commas(read, tmp_path):
    (tmp_path / "part1.csv").write_text("a;price\n1,5;2\n")
    pl.DataFrame({"a": [1.125], "price": [3]}).write_parquet(tmp_path / "part2.parquet")
    assert read(None, "part*").table.rows() == [(1.5, 2), (1.125, 3)]
