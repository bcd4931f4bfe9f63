"""How each column of a dataset was read, in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from tcr_automl.data.dataset import Dataset
from tcr_automl.data.dates import ORDERS
from tcr_automl.data.formats import Format

SHOWN_LEVELS = 4
SHOWN_CHARACTERS = 20  # Of each level.


@dataclass(frozen=True)
class ColumnOverview:
    name: str
    use: str  # Its job, or why it is left out.
    type: str = "not read"
    values: str = ""  # Its levels or its range.
    missing_share: float | None = None


def _type(format: Format, column: pl.Series) -> str:
    has_fractions = column.dtype == pl.Float64 and (column % 1 != 0).any()
    details = [
        format.unit and f"in {format.unit}",
        format.decimal == "," and has_fractions and "decimal comma",
        format.date_order and ORDERS[format.date_order],
    ]
    return ", ".join([format.kind, *(detail for detail in details if detail)])


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def _values(column: pl.Series) -> str:
    if not column.count():
        return ""
    if column.dtype != pl.String:
        return f"{_shown(column.min())} to {_shown(column.max())}"
    counts = column.drop_nulls().alias("level").value_counts().sort("count", "level", descending=[True, False])
    commonest = [repr(level[:SHOWN_CHARACTERS]) for level in counts["level"].head(SHOWN_LEVELS)]
    more = ["..."] if counts.height > SHOWN_LEVELS else []
    return f"{counts.height:,} level{'s' * (counts.height > 1)}: {', '.join(commonest + more)}"


def overview(dataset: Dataset, jobs: Mapping[str, str]) -> list[ColumnOverview]:
    """Every column, in the file's order. `jobs` says what some of them are for, besides predicting."""
    columns = []
    for name in dataset.raw.table.columns:
        uses = [
            name == dataset.target and "target",
            name in dataset.predictors and "predictor",
            jobs.get(name),
            name in dataset.left_out and f"left out: {dataset.left_out[name]}",
        ]
        use = ", ".join(one for one in uses if one)
        if name in dataset.formats:
            column = dataset.table[name]
            missing_share = column.null_count() / len(column)
            columns.append(
                ColumnOverview(name, use, _type(dataset.formats[name], column), _values(column), missing_share)
            )
        else:
            columns.append(ColumnOverview(name, use))
    return columns
