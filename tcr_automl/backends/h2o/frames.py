"""Moves tables to and from the cluster over HTTP, with their types and levels intact."""

import json
from typing import Any

import h2o
import numpy as np
import polars as pl

from tcr_automl import scratch
from tcr_automl.backends.h2o import rest
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import as_numbers, as_table, is_category
from tcr_automl.errors import ClusterError, TcrError

CELLS_PER_SECOND = 3e6  # A download on loopback goes at about this pace.
CELLS_PER_REQUEST = 2_000_000
PARSE_SETTINGS = ("destination_frame", "parse_type", "number_columns", "column_names", "column_types", "chunk_size")


def _typed(column: pl.Series) -> tuple[pl.Series, str]:
    if is_category(column.dtype):
        return column.cast(pl.String), "enum"
    numbers = pl.Series(column.name, as_numbers(column), nan_to_null=True)
    if column.dtype in (pl.Date, pl.Datetime):  # H2O knows a Parquet timestamp only if it has a time zone
        return numbers.cast(pl.Int64).cast(pl.Datetime("ms", "UTC")), "time"
    return numbers, "numeric"


@rest.quiet()
def upload(table: pl.DataFrame, key: str) -> Any:
    columns, types = zip(*map(_typed, table), strict=True)
    by_position = pl.DataFrame({f"c{position}": column for position, column in enumerate(columns)})
    with rest.temporary("file") as raw, rest.temporary("parsed") as parsed:
        with scratch.folder() as folder:
            by_position.write_parquet(file := folder / "rows.parquet", compression="snappy")
            h2o.api(f"POST /3/PostFile?destination_frame={raw}", filename=str(file))
        setup = h2o.parse_setup(raw, destination_frame=parsed, column_types=list(types))
        request = {name: setup[name] for name in PARSE_SETTINGS} | {"source_frames": [raw], "delete_on_done": True}
        rest.finish(h2o.api("POST /3/Parse", data=request)["job"], Deadline())  # The h2o package polls more slowly.
        # A list in a request cannot hold a name with a quote in it, while Rapids reads JSON's escapes.
        names = " ".join(json.dumps(name, ensure_ascii=False) for name in table.columns)
        rest.assign(key, f"(colnames= {parsed} [0:{table.width}] [{names}])")
    return h2o.get_frame(key)


def column_types(key: str) -> dict[str, str]:
    frame = rest.describe_frame(key)
    assert frame
    return {column["label"]: column["type"] for column in frame["columns"]}


def selection(key: str, names: list[str], rows: np.ndarray | range | None = None) -> str:
    """The Rapids expression for some columns and rows. Columns go by position, so no name is ever read as code."""
    present = list(column_types(key))
    if absent := [name for name in names if name not in present]:
        raise TcrError(f"The frame {key} lacks the columns {absent}, which the model was trained with. Add them.")
    expression = f"(cols_py {key} [{' '.join(str(present.index(name)) for name in names)}])"
    return expression if rows is None else some_rows(expression, rows)


def some_rows(expression: str, rows: np.ndarray | range) -> str:
    """The expression for these ascending rows of another. Each run of rows is sent as its start and its length."""
    runs = np.split(np.asarray(rows), np.flatnonzero(np.diff(rows) != 1) + 1)
    return f"(rows {expression} [{' '.join(f'{run[0]}:{len(run)}' for run in runs)}])"


@rest.quiet()
def _fetch(key: str, schema: dict[str, Any]) -> pl.DataFrame:
    bodies: list[bytes] = []
    # The body is UTF-8 whatever charset the cluster names, so it is taken before the h2o package decodes it.
    h2o.api(
        "GET /3/DownloadDataset",
        data={"frame_id": key, "hex_string": False, "escape_quotes": True},
        save_to=lambda response: bodies.append(response.content),
    )
    # H2O escapes nothing in the names, so its header gives way to one of the columns' positions.
    header_lines = 1 + sum(name.count("\n") for name in schema)
    rows = bodies[-1].split(b"\n", header_lines)[-1]
    by_position = {str(position): dtype for position, dtype in enumerate(schema.values())}
    try:
        table = pl.read_csv(f"{','.join(by_position)}\n".encode() + rows, schema=by_position)
    except pl.exceptions.PolarsError:  # Its message would quote the rows.
        raise ClusterError(f"H2O sent the frame {key} in a form that is not the CSV of its columns.") from None
    table.columns = list(schema)
    return table


def download(key: str, names: list[str] | None = None, deadline: Deadline | None = None) -> pl.DataFrame:
    """Numbers as Float64, times as Datetime and categories as text. Large frames come in parts, to watch the time."""
    frame = rest.describe_frame(key)
    assert frame
    types = {column["label"]: column["type"] for column in frame["columns"]}
    names, height = names or list(types), frame["rows"]
    schema = {name: pl.Float64 if types.get(name) in ("int", "real", "time") else pl.String for name in names}
    step, parts = CELLS_PER_REQUEST // len(names) + 1, []
    if names == list(types) and height <= step:
        parts.append(_fetch(key, schema))
    else:
        for start in range(0, max(height, 1), step):
            (deadline or Deadline()).check()
            with rest.temporary("part") as part:
                rest.assign(
                    part, selection(key, names, range(start, min(start + step, height)) if height > step else None)
                )
                parts.append(_fetch(part, schema))
    times = [name for name in names if types[name] == "time"]
    return pl.concat(parts).with_columns(
        pl.nth(names.index(name)).cast(pl.Int64).cast(pl.Datetime("ms")) for name in times
    )


@rest.quiet()
def table_of(rows: Any, names: list[str]) -> pl.DataFrame:
    """These columns of an H2OFrame, or all of any other frame."""
    return download(rows.frame_id, names) if isinstance(rows, h2o.H2OFrame) else as_table(rows)


def all_keys() -> set[str]:
    with rest.temporary("keys") as key:
        rest.assign(key, "(ls)")
        return set(download(key).to_series())


def link_power(glm: Any) -> float:
    """The power of the mean that a GLM's linear part predicts, where 0 stands for the logarithm."""
    params = glm.actual_params
    return float(
        {"identity": 1, "log": 0, "inverse": -1, "tweedie": params["tweedie_link_power"]}[params["link"].lower()]
    )


def inverse_link(glm: Any, linear: np.ndarray) -> np.ndarray:
    power = link_power(glm)
    return np.asarray(linear ** (1 / power) if power else np.exp(linear))


def _constant(model: Any) -> float | None:
    """The prediction of a GLM that kept only its intercept. H2O fails to score one on a frame without the target."""
    model = model.metalearner() if model.algo == "stackedensemble" else model
    if model.algo != "glm":
        return None
    slopes = dict(model.coef())
    intercept = slopes.pop("Intercept")
    return None if any(slopes.values()) else float(inverse_link(model, np.array(intercept)))


@rest.quiet()
def predict(model: Any, expression: str, deadline: Deadline) -> np.ndarray:
    """`expression` must leave out the target, or H2O stores scores on the model."""
    with rest.temporary("rows") as rows, rest.temporary("predictions") as predictions:
        rest.assign(rows, expression)
        if (constant := _constant(model)) is not None:
            return np.full(h2o.get_frame(rows).nrows, constant)
        request = f"POST /4/Predictions/models/{model.model_id}/frames/{rows}"
        rest.finish(h2o.api(request, data={"predictions_frame": predictions}), deadline)
        return _fetch(predictions, {"predict": pl.Float64}).to_series().to_numpy()


def predict_table(models: dict[str, Any], features: pl.DataFrame) -> dict[str, np.ndarray]:
    with rest.temporary("table") as key:
        upload(features, key)
        return {name: predict(model, key, Deadline()) for name, model in models.items()}
