"""The commands that read files. A model from RetrofitRegressor predicts without Java."""

import csv
import io
import json
import re
import shutil
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner
from xgboost import XGBRegressor

from tcr_automl import RetrofitRegressor
from tcr_automl.batch import config
from tcr_automl.batch.prepare import prepare
from tcr_automl.cli import app

BRANDS = ["Shell", "BP", "Total"]
TRAINING = "id,size,day,brand,price\n" + "".join(
    f'{at},"{at % 40 * 50},25",{at % 28 + 1}/{at % 11 + 1}/2024,{BRANDS[at % 3]},{at % 40 + at % 11 * 5 + at % 3 * 9}\n'
    for at in range(300)
)


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The model, a folder that stores no formats, and one that stores them as a batch does."""
    folder = tmp_path_factory.mktemp("runs")
    (folder / "train.csv").write_text(TRAINING)
    data = prepare(config.validate({"datasets": [{"path": "train.csv", "target": "price"}]}).datasets[0], folder)
    model = RetrofitRegressor(XGBRegressor(n_estimators=20), n_trials=1, methods=[], max_trees=20, progress=False)
    bare = model.fit(data.table[data.predictors], data.table["price"]).result_.save(folder / "bare")
    summary = json.loads((bare / "result.json").read_text(encoding="utf-8"))
    run = shutil.copytree(bare, folder / "run")
    (run / "result.json").write_text(json.dumps(summary | data.provenance(0)), encoding="utf-8")
    return model, bare, run


@pytest.fixture
def predict(saved, tmp_path):
    def scoring(text, *options, run=saved[2]):
        (tmp_path / "new.csv").write_text(text)
        done = invoke("predict", run, tmp_path / "new.csv", *options)
        return list(csv.reader(io.StringIO(done.stdout)))[1:], done.stderr

    return scoring


def expected(saved, size, day):
    return saved[0].predict(pl.DataFrame({"size": [size], "day": [day], "brand": ["BP"]}))[0]


def test_predict_applies_the_stored_formats(predict, saved):
    rows, _ = predict('size,day,brand\n"1,250",01/09/2024,BP\n')
    assert float(rows[0][-1]) == pytest.approx(expected(saved, 1.25, datetime(2024, 9, 1)))
    for misread in [(1250.0, datetime(2024, 9, 1)), (1.25, datetime(2024, 1, 9))]:
        assert float(rows[0][-1]) != pytest.approx(expected(saved, *misread))


def test_a_folder_without_formats_still_predicts(predict, saved):
    rows, _ = predict("size;day;brand\n1,25;25/09/2024;bp\n", run=saved[1])
    assert float(rows[0][-1]) == pytest.approx(expected(saved, 1.25, datetime(2024, 9, 25)))


def test_predict_returns_each_row_with_its_cells_as_they_came(predict):
    given = [
        ["-122.3", " -1,50", "1/9/2024", "Shell"],
        ["", "", "", ""],
        ["007", "NA", "", "bp"],
        ["", "9", "", "Total"],
    ]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([["^lon$", "size", "day", "brand"], *given])
    rows, notes = predict(text.getvalue())
    assert [row[:-1] for row in rows] == given and not notes


def test_numbers_stay_numbers_in_parquet(predict, tmp_path):
    predict('lon,zip,n,size,day,brand\n-122.3,01234,5,"1,250",1/9/2024,BP\n', "--out", tmp_path / "scored.parquet")
    assert pl.read_parquet(tmp_path / "scored.parquet").row(0)[:-1] == (-122.3, "01234", 5, 1.25, "1/9/2024", "BP")


def test_a_new_level_is_named_with_its_line(predict):
    assert "'Esso' on line 3" in predict("size,day,brand\n1,,BP\n2,,Esso\n")[1]


def test_robustness_leaves_ignored_numbers_as_they_are(tmp_path):
    pl.DataFrame({"lon": [-122.3, -1.5, 2], "x": [1, 2, 4], "price": [1, 5, 2]}).write_csv(tmp_path / "data.csv")
    done = invoke("robustness", tmp_path / "data.csv", "--target", "price", "--ignore", "lon")
    np.testing.assert_array_equal(pl.read_csv(done.stdout.encode())["lon"], [-122.3, -1.5, 2])


def test_check_shows_how_each_column_was_read(tmp_path):
    (tmp_path / "train.csv").write_text(TRAINING.replace('"0,25"', "n/a"))
    done = invoke("run", tmp_path / "train.csv", "--target", "price", "--check")
    assert [re.split(" {2,}", line.strip()) for line in done.stdout.splitlines()[1:]] == [
        ["id", "number", "0 to 299", "0%", "left out: it looks like an identifier"],
        ["size", "number, decimal comma", "50.25 to 1950.25", "2.7%", "predictor"],
        ["day", "date, the day first", "2024-01-01 to 2024-11-27", "0%", "predictor"],
        ["brand", "category", "3 levels: 'BP', 'Shell', 'Total'", "0%", "predictor"],
        ["price", "number", "0 to 105", "0%", "target"],
    ]
