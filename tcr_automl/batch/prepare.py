"""Reads and checks a dataset, and divides it into training and test rows."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.batch.config import DatasetConfig
from tcr_automl.batch.splits import held_out_split
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import Split
from tcr_automl.data import sources
from tcr_automl.data.arrays import digest, level_codes
from tcr_automl.data.closing_rows import data_rows
from tcr_automl.data.dataset import Dataset, conform, labelled, levels_of
from tcr_automl.data.formats import Format
from tcr_automl.data.overview import ColumnOverview, overview
from tcr_automl.data.raw import Raw
from tcr_automl.data.settings import find_column
from tcr_automl.errors import TcrError
from tcr_automl.problem.problem import MIN_ROWS

# From here on, each part of a stratified split is large and is like the whole, so the check need not draw one.
PLENTY_OF_ROWS = 10_000


@dataclass(frozen=True)
class Prepared:
    config: DatasetConfig  # with column names as the file spells them
    table: pl.DataFrame  # a test file's rows come last
    predictors: list[str]
    row_numbers: np.ndarray  # in the file; a test file's continue the count
    given_test: int  # rows from a test file
    notes: list[str]
    sha256: str
    formats: dict[str, Format] = field(default_factory=dict)  # how each column of `table` was written
    lines: np.ndarray | None = None  # each row's line in its own file, or its row in a sheet, counted from 1
    overview: list[ColumnOverview] = field(default_factory=list)  # only if `prepare` was asked for it
    line_word: str = "line"  # a sheet or a Parquet file has rows instead
    files: pl.Series | None = None  # each training row's file, where there are several

    @property
    def target(self) -> str:
        return str(self.config.target)

    @property
    def fingerprint(self) -> str:
        """Changes with the data and with any setting that bears on the result."""
        settings = self.config.model_dump(mode="json", exclude={"h2o", "path", "test"})
        # Runs of format 1 stored their fingerprint without this option, and must not be done again for its default.
        if self.config.retrofit.stack:
            del settings["retrofit"]["stack"]
        # Those runs also had `report.rows` on by default.
        if "rows" not in self.config.report.model_fields_set:
            settings["report"]["rows"] = True
        return hashlib.sha256(json.dumps([settings, self.sha256], sort_keys=True).encode()).hexdigest()[:20]

    def rows(self, which: np.ndarray) -> Rows:
        part, weights = self.table[which], self.config.weights_column
        own = part[weights].fill_null(0).to_numpy() if weights else np.ones(part.height)
        return Rows(part[self.predictors], part[self.target].to_numpy(), own)

    def places(self, which: np.ndarray) -> pl.Series:
        """Where the user finds these training rows, such as 'line 12' or 'line 12 of may.csv'."""
        lines = self.row_numbers + 1 if self.lines is None else self.lines
        places = f"{self.line_word} " + pl.Series(lines[which]).cast(pl.String)
        return places if self.files is None else places + " of " + self.files[which]

    @property
    def groups(self) -> np.ndarray | None:
        column = self.config.retrofit.group_column
        return level_codes(self.table[column]) if column else None

    def split(self, number: int) -> Split:
        return held_out_split(self.table, self.config, self.given_test, number)

    def provenance(self, split: int) -> dict[str, Any]:
        """What result.json records about where the rows of one split came from."""
        config = self.config.model_dump(mode="json", exclude={"h2o": {"url"}})
        return {
            "config": config,
            "fingerprint": self.fingerprint,
            "split": split,
            "data_sha256": self.sha256,
            "formats": {name: format.model_dump(exclude_none=True) for name, format in self.formats.items()},
        }


def _training_targets(prepared: Prepared) -> pl.Series:
    """The first split's, once both of its parts are known to have enough rows."""
    config, y = prepared.config, prepared.table[prepared.target]
    is_stratified = not (prepared.given_test or config.retrofit.group_column or config.retrofit.time_column)
    if is_stratified and len(y) >= PLENTY_OF_ROWS:
        return y
    split = prepared.split(0)
    if len(split.train) < MIN_ROWS or len(split.test) < 2:
        raise TcrError(
            f"Too few rows: {len(split.train)} to train on and {len(split.test)} to test on; "
            f"{MIN_ROWS} and 2 are needed."
        )
    return y[split.train]


def _check(prepared: Prepared) -> None:
    config, table, y = prepared.config, prepared.table, _training_targets(prepared)
    if y.min() == y.max():
        raise TcrError(f"The target {prepared.target!r} is constant, so there is nothing to learn. Check it.")
    if (name := config.weights_column) and (table[name].dtype != pl.Float64 or (table[name].fill_null(-1) < 0).any()):
        raise TcrError(f"weights_column {name!r} must hold a number of 0 or more in every row.")
    if (name := config.fold_column) and table[name].head(table.height - prepared.given_test).null_count():
        raise TcrError(f"fold_column {name!r} must have a value in every row.")
    if config.retrofit.time_column and config.splits.count > 1:
        raise TcrError("With a time_column the latest rows are the one test set, so set splits: 1 for this dataset.")


def _read(config: DatasetConfig, folder: Path) -> Raw:
    if config.path:
        return sources.read_files(Path(config.path), config, [str(config.target)], folder, parse_numbers=True)
    if config.sklearn:
        return sources.from_sklearn(config.sklearn)
    return sources.from_openml(config.openml or 0, config.target)


@dataclass(frozen=True)
class _TestRows:
    table: pl.DataFrame
    positions: np.ndarray  # among the test file's data rows
    lines: np.ndarray
    notes: list[str]


def _test_rows(config: DatasetConfig, folder: Path, dataset: Dataset, formats: dict[str, Format]) -> _TestRows:
    """The test file's rows that have a target, read as the training rows were."""
    raw = sources.read_files(Path(str(config.test)), config, [dataset.target], folder)
    raw = data_rows(raw, levels_of(formats))
    try:
        labels = conform(raw, config, {dataset.target: formats[dataset.target]})[0]
        has_label = labels.to_series().is_not_null()
        table, notes = conform(raw.filter(has_label), config, formats)
    except TcrError as error:
        raise TcrError(f"Test file {config.test}: {error}") from error
    if not table.height:
        raise TcrError(f"No row of the test file has a value of the target {dataset.target!r}.")
    notes = [f"Test file: {note}" for note in notes]
    if unlabelled := raw.table.height - table.height:
        notes.append(f"{unlabelled:,} rows of the test file have no target, and are left out.")
    positions = has_label.arg_true().to_numpy().astype(np.int64)
    return _TestRows(table, positions, raw.lines.filter(has_label).to_numpy(), notes)


def prepare(config: DatasetConfig, folder: Path, *, with_overview: bool = False) -> Prepared:
    """Paths are relative to `folder`."""
    raw = _read(config, folder)

    def spelled(holder: object, *keys: str) -> dict[str, str]:
        return {key: find_column(name, raw.table.columns, key) for key in keys if (name := getattr(holder, key))}

    own = spelled(config, "weights_column", "fold_column")
    searching = spelled(config.retrofit, "group_column", "time_column")
    jobs = own | searching
    roles = [name for key, name in jobs.items() if key != "time_column"]
    dataset = labelled(
        raw, config, config.target, ignore=config.ignore, features=config.features, roles=roles, needed=jobs.values()
    )
    names = list(dict.fromkeys([*dataset.predictors, *jobs.values(), dataset.target]))
    formats = {name: dataset.formats[name] for name in names}
    table, notes, given = dataset.table[names], dataset.notes, 0
    numbers, lines = dataset.rows.to_numpy(), dataset.raw.lines.to_numpy()
    if config.test:
        needed = {name: format for name, format in formats.items() if name != own.get("fold_column")}
        test = _test_rows(config, folder, dataset, needed)
        table, notes, given = pl.concat([table, test.table], how="diagonal"), notes + test.notes, test.table.height
        numbers = np.concatenate([numbers, dataset.file_rows + test.positions])
        lines = np.concatenate([lines, test.lines])
    if fold := own.get("fold_column"):
        table = table.with_columns(table[fold].cast(pl.String))
    resolved = own | {"target": dataset.target, "retrofit": config.retrofit.model_copy(update=searching)}
    prepared = Prepared(
        config=config.model_copy(update=resolved),
        table=table,
        predictors=dataset.predictors,
        row_numbers=numbers,
        given_test=given,
        notes=notes,
        sha256=digest(table),
        formats=formats,
        lines=lines,
        overview=overview(dataset, {name: key for key, name in jobs.items()}) if with_overview else [],
        line_word=dataset.raw.line_word,
        files=dataset.raw.files,
    )
    _check(prepared)
    return prepared
