import numpy as np
import polars as pl


def test_identifiers_and_free_text_are_left_out_unless_typed(read):
    random = np.random.default_rng(0)
    columns = {"row": range(200), "customer_id": random.permutation(9999)[:200], "area": random.permutation(9999)[:200]}
    texts = {"code": [f"A{at}" for at in range(200)], "note": [f"we came by on day {at % 50}" for at in range(200)]}
    content = pl.DataFrame(columns | texts | {"price": random.random(200)}).write_csv()
    assert read(content).predictors == ["area"]
    assert [note.split("'")[1] for note in read(content).notes] == ["row", "customer_id", "code", "note"]
    assert read(content, column_types={"row": "number"}, ignore=["AREA"]).predictors == ["row"]


def test_serial_dates_get_a_note(trained):
    assert "serial dates" in trained([45_386, 44_927]).notes[0]


def test_one_row_a_year_is_no_counter(trained):
    assert trained(range(1950, 2020)).predictors == ["x"]


def test_the_index_that_pandas_saves_in_parquet_is_left_out(read, tmp_path):
    pl.DataFrame({"x": [1, 2], "price": [3, 4], "__index_level_0__": [7, 2]}).write_parquet(tmp_path / "data.parquet")
    assert read(None, "data.parquet").predictors == ["x"]


def test_the_shuffled_index_that_pandas_saves_in_csv_is_left_out(read):
    assert read(",x,price\n" + "".join(f"{at * 7 % 50},{at % 3},{at}\n" for at in range(50))).predictors == ["x"]
