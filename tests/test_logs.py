import polars as pl
import pytest

from tcr_automl import logs


def test_a_traceback_shows_each_cause_and_quotes_no_row():
    rows = pl.Series(["Ada Lovelace"])
    with pytest.raises(RuntimeError) as raised:
        try:
            rows.cast(pl.Float64)
        except pl.exceptions.PolarsError as error:
            raise RuntimeError(f"no numbers in\n{rows}") from error
    trace = logs.trace(raised.value)
    assert "rows.cast(pl.Float64)" in trace and "InvalidOperationError" in trace
    assert trace.endswith("RuntimeError: no numbers in") and "Lovelace" not in trace
