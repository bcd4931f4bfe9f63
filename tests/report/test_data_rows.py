import html
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.pages import plain
from support import fitted, houses

from tcr_automl import Result
from tcr_automl.batch import config
from tcr_automl.batch.prepare import prepare
from tcr_automl.report import row_charts
from tcr_automl.report.data_rows import without_cells
from tcr_automl.report.findings import BatchRun
from tcr_automl.verdict.paired_test import Sample

TWINS, TRAINING_ROWS = (30, 1700), np.arange(10, 2010)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Two rows have the same features and another price. A title and a blank line move the rows down the file."""
    folder, rows = tmp_path_factory.mktemp("data"), houses(2200).drop("sold")
    rows = rows.with_columns(district=pl.Series(["Secret Hill", "secret hill", "Hidden Vale"] * 734)[:2200])
    rows = rows[np.where(np.arange(2200) == TWINS[1], TWINS[0], np.arange(2200))]
    rows[TWINS[1], "price"] = 1777.25
    (folder / "houses.csv").write_text("Houses\n\n" + rows.write_csv())
    return prepare(config.validate({"datasets": [{"path": "houses.csv", "target": "price"}]}).datasets[0], folder)


@pytest.fixture(scope="module")
def result(data):
    model, test = fitted(data.table[TRAINING_ROWS]), data.rows(np.arange(2010, 2200))
    outcome = replace(model.result_.outcome, notes=tuple(data.notes))
    sample = Sample.clustered(outcome.loss, test.y, test.weights, np.arange(len(test)))
    predictions = {"leader": test.y + 50, "challenger": model.predict(test.features)}
    numbers, places = data.row_numbers[TRAINING_ROWS], data.places(TRAINING_ROWS)
    return Result(outcome, BatchRun("houses", {}, numbers, test, sample, predictions, places))


def test_equal_rows_are_named_by_their_lines_in_the_file(result):
    page = result.report(rows=True)
    assert f"Line {TWINS[0] + 4} and line {TWINS[1] + 4}: same features, another price" in plain(page)
    assert '<b class="differs">1777.25</b>' in page


def test_a_batch_report_links_to_the_index(result):
    assert 'href="../index.html"' in result.report()


def cells_on(page, data):
    words = plain(page)
    numbers = {f"{value:.10g}" for column in data.table.select(pl.col(pl.Float64)) for value in column if value}
    return (numbers & set(re.findall(r"\d+\.\d+", words))) | set(re.findall(r"(?i)secret|hidden vale", words))


def test_without_rows_the_page_has_no_cell_in_its_text_or_its_notes(result, data):
    assert "secret hill" in " ".join(result.notes).lower()
    assert len(cells_on(result.report(rows=True), data)) > 20
    assert not cells_on(result.report(rows=False), data)
    assert "Column 'district' has levels in several spellings" in html.unescape(result.report(rows=False))


def test_without_rows_no_chart_has_a_point_for_a_row_or_a_label_from_the_extremes(result):
    def most_points(page):
        return max(chart.count("<use") for chart in re.findall("<svg.*?</svg>", page, re.DOTALL))

    page, y = result.report(rows=False), result.findings.batch.test.y
    assert most_points(page) < 50 < len(y) < most_points(result.report(rows=True))
    labels = " ".join(re.findall("<text.*?>(.*?)</text>", page))
    assert not {f"{float(f'{end:.3g}'):g}" for end in (y.min(), y.max())} & set(labels.split())


@given(st.text(min_size=1))
def test_whatever_a_note_quotes_is_masked(cell):
    note = f"Column 'a' has {cell!r}, which isn't a spreadsheet's date."
    assert without_cells(note, []) == "Column 'a' has [hidden], which isn't a spreadsheet's date."


def test_the_scatter_keeps_the_largest_miss():
    y = np.zeros(50_000)
    y[123] = 9
    assert 123 in row_charts.scattered_rows(y, {"model": np.zeros(50_000)})
