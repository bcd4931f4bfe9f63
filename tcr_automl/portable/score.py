"""Scores rows with the model in this folder. It needs only NumPy, Polars and XGBoost.

    python score.py new.csv > predictions.csv

It takes Parquet, or UTF-8 CSV with commas, decimal points and ISO dates, and prints one prediction for each row.
From Python, call `predict` with a Polars frame.

model.json lists the `columns` in order, and the `members`, whose predictions are summed with their coefficients.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xgboost as xgb

CELLS_AT_ONCE = 20_000_000  # Rows are scored in parts, which bounds the memory.


def parsed(text: pl.Series, column: dict[str, Any]) -> pl.Series:
    """Text as numbers, dates or times. Whatever could be read in two ways is refused."""
    text = text.str.strip_chars().replace(["", "NA"], None)
    if column["kind"] == "date" and not text.str.contains(r"^\d{4}-\d\d-\d\d").all():
        raise ValueError("its dates must be written as 2025-12-31")
    if column.get("decimal") == "," and text.str.contains(r"^-?[1-9]\d{0,2}\.\d{3}$").any():
        raise ValueError("a point marked thousands in training, so give this column as numbers in Parquet")
    if column["kind"] == "number":
        return text.str.to_lowercase().replace({"true": "1", "false": "0"}).cast(pl.Float64)
    return text.str.to_datetime(time_zone="UTC") if column["kind"] == "date" else text.str.to_time()


def plain(text: str) -> str | float:
    """A level or a marker, whatever its case, its outer spaces and its trailing zeros."""
    text = text.strip().lower()
    return float(text) if text.removeprefix("-").replace(".", "", 1).isdecimal() and len(text) < 16 else text


def values_of(cells: pl.Series, column: dict[str, Any]) -> np.ndarray:
    """Numbers as they are, dates as milliseconds since 1970, and levels by position. NaN is missing."""
    text, markers = cells.cast(pl.String), set(map(plain, column["missing"]))
    if markers:
        marked = [cell for cell in text.unique().drop_nulls() if plain(cell) in markers]
        cells = cells.clone().scatter(text.is_in(marked).arg_true(), None)
    if column["kind"] == "category":
        return positions_of(cells.cast(pl.String), column)
    cells = parsed(cells, column) if cells.dtype == pl.String else cells
    numbers = cells.dt.epoch("ms") if column["kind"] == "date" and cells.count() else cells
    return numbers.cast(pl.Float64).to_numpy()


def positions_of(text: pl.Series, column: dict[str, Any]) -> np.ndarray:
    exact = {level: position for position, level in enumerate(column["levels"])}
    loose = {plain(level): position for level, position in exact.items()}
    found = {cell: exact.get(cell, loose.get(plain(cell))) for cell in text.unique().drop_nulls()}
    if None in found.values():
        warnings.warn(f"Column {column['name']!r} has new levels, which count as missing.", stacklevel=2)
    return text.replace_strict(found, default=None, return_dtype=pl.Float64).to_numpy()


def matrix_of(values: dict[str, np.ndarray], model: dict[str, Any]) -> xgb.DMatrix:
    """The layout `codes` keeps the positions of levels. The other two are one-hot, with a last column for missing."""
    blocks, types = [], []
    for column in model["columns"]:
        block, is_category = values[column["name"]][:, None], column["kind"] == "category"
        if is_category and model["layout"] != "codes":
            block = np.nan_to_num(block, nan=len(column["levels"])) == np.arange(len(column["levels"]) + 1)
        blocks.append(block)
        types += ["c" if is_category and model["layout"] == "codes" else "q"] * block.shape[1]
    matrix = np.hstack(blocks, dtype=np.float32)
    if model["layout"] == "sparse":
        matrix[matrix == 0] = np.nan
    return xgb.DMatrix(matrix, np.zeros(len(matrix)), feature_types=types, enable_categorical=True)


def network_output(values: dict[str, np.ndarray], network: dict[str, Any]) -> np.ndarray:
    """Each input is a level's indicator, or rises from 0 to 1 between two knots. Hidden layers are rectified."""
    inputs = []
    for ramps in network["ramps"]:
        own, knots = values[ramps["name"]][:, None], np.array(ramps["knots"])
        if ramps["levels"]:
            inputs.append(own == np.arange(len(ramps["levels"])))
        else:
            inputs.append(np.clip((np.nan_to_num(own, nan=ramps["fill"]) - knots[:-1]) / np.diff(knots), 0, 1))
    signal = np.hstack(inputs, dtype=np.float32)
    for layer in network["layers"]:
        summed = signal @ np.array(layer["weights"]) + layer["biases"]
        signal = np.maximum(summed, 0)
    return summed[:, 0]


def predict(table: pl.DataFrame, folder: Path = Path(__file__).parent) -> np.ndarray:
    model = json.loads((folder / "model.json").read_text(encoding="utf-8"))
    values = {}
    for column in model["columns"]:
        try:
            values[column["name"]] = values_of(table.get_column(column["name"]), column)
        except (ValueError, pl.exceptions.PolarsError) as error:
            raise ValueError(f"Cannot read column {column['name']!r}: {str(error).splitlines()[0]}") from None
    files = [member["booster"] for member in model["members"] if "booster" in member]
    boosters = {file: xgb.Booster(model_file=bytearray((folder / file).read_bytes())) for file in files}
    step = CELLS_AT_ONCE // sum(len(column.get("levels", ())) + 1 for column in model["columns"]) + 1
    total = np.zeros(table.height)
    for start in range(0, table.height, step):
        part = {name: own[start : start + step] for name, own in values.items()}
        matrix = matrix_of(part, model)
        for member in model["members"]:
            if "booster" in member:
                output = boosters[member["booster"]].predict(matrix, validate_features=False)
            else:
                output = network_output(part, member["network"])
            total[start : start + step] += member["coefficient"] * output.astype(float)
    return total


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    file = Path(sys.argv[1])
    try:
        rows = pl.read_parquet(file) if file.suffix.lower() == ".parquet" else pl.read_csv(file, infer_schema=False)
        pl.DataFrame({"predict": predict(rows)}).write_csv(sys.stdout.buffer)
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        sys.exit(f"Error: {error}")
