"""Reads and checks a dataset, and divides it into training and test rows."""

import hashlib
import json
from dataclasses import dataclass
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
from tcr_automl.data.columns import kind_of
from tcr_automl.data.dataset import conform, labelled, with_known_levels
from tcr_automl.data.settings import find_column
from tcr_automl.errors import TcrError
from tcr_automl.problem.problem import MIN_ROWS


@dataclass(frozen=True)
class Prepared:
    config: DatasetConfig  # with column names as the file spells them
    table: pl.DataFrame  # a test file's rows come last
    predictors: list[str]
    row_numbers: np.ndarray  # in the file; a test file's continue the count
    given_test: int  # rows from a test file
    notes: list[str]
    sha256: str

    @property
    def target(self) -> str:
        return str(self.config.target)

    @property
    def fingerprint(self) -> str:
        """Changes with the data and with any setting that bears on the result."""
        settings = self.config.model_dump(mode="json", exclude={"h2o", "path", "test"})
        return hashlib.sha256(json.dumps([settings, self.sha256], sort_keys=True).encode()).hexdigest()[:20]

    def rows(self, which: np.ndarray) -> Rows:
        part, weights = self.table[which], self.config.weights_column
        own = part[weights].fill_null(0).to_numpy() if weights else np.ones(part.height)
        return Rows(part[self.predictors], part[self.target].to_numpy(), own)

    @property
    def groups(self) -> np.ndarray | None:
        column = self.config.retrofit.group_column
        return level_codes(self.table[column]) if column else None

    def split(self, number: int) -> Split:
        return held_out_split(self.table, self.config, self.given_test, number)

    def provenance(self, split: int) -> dict[str, Any]:
        """What result.json records about where the rows of one split came from."""
        config = self.config.model_dump(mode="json", exclude={"h2o": {"url"}})
        return {"config": config, "fingerprint": self.fingerprint, "split": split, "data_sha256": self.sha256}


def _check(prepared: Prepared) -> None:
    config, split, table = prepared.config, prepared.split(0), prepared.table
    if len(split.train) < MIN_ROWS or len(split.test) < 2:
        raise TcrError(
            f"Too few rows: {len(split.train)} to train on and {len(split.test)} to test on; "
            f"{MIN_ROWS} and 2 are needed."
        )
    if table[prepared.target][split.train].n_unique() == 1:
        raise TcrError(f"The target {prepared.target!r} is constant, so there is nothing to learn. Check it.")
    if (name := config.weights_column) and (table[name].dtype != pl.Float64 or (table[name].fill_null(-1) < 0).any()):
        raise TcrError(f"weights_column {name!r} must hold a number of 0 or more in every row.")
    if (name := config.fold_column) and table[name][split.train].null_count():
        raise TcrError(f"fold_column {name!r} must have a value in every row.")
    if config.retrofit.time_column and config.splits.count > 1:
        raise TcrError("With a time_column the latest rows are the one test set, so set splits: 1 for this dataset.")


def prepare(config: DatasetConfig, folder: Path) -> Prepared:
    """Paths are relative to `folder`."""
    if config.path:
        raw = sources.read_files(Path(config.path), config, [str(config.target)], folder)
    else:
        raw = sources.from_sklearn(config.sklearn) if config.sklearn else sources.from_openml(config.openml or 0)

    def spelled(holder: object, *keys: str) -> dict[str, str]:
        return {key: find_column(name, raw.table.columns, key) for key in keys if (name := getattr(holder, key))}

    own, searching = (
        spelled(config, "weights_column", "fold_column"),
        spelled(config.retrofit, "group_column", "time_column"),
    )
    roles = [*own.values(), *(name for key, name in searching.items() if key == "group_column")]
    dataset = labelled(raw, config, config.target, ignore=config.ignore, features=config.features, roles=roles)
    if (when := searching.get("time_column")) and when not in dataset.predictors:
        dataset = labelled(raw, config, config.target, features=dataset.predictors, roles=[*roles, when])
    names = list(dict.fromkeys([*dataset.predictors, *own.values(), *searching.values(), dataset.target]))
    table, numbers, notes, given = dataset.table[names], dataset.rows.to_numpy(), dataset.notes, 0
    if config.test:
        needed = {name: kind_of(table[name].dtype) for name in names if name != own.get("fold_column")}
        test = conform(sources.read_files(Path(config.test), config, [dataset.target], folder), config, needed)[1]
        categories = [name for name in dataset.predictors if needed[name] == "category"]
        test, unknown = with_known_levels(
            test, {name: table[name].drop_nulls().unique().to_list() for name in categories}
        )
        notes += [f"Test file: {note}" for note in unknown]
        known = test[dataset.target].is_not_null()
        if not (given := int(known.sum())):
            raise TcrError(f"No row of the test file has a value of the target {dataset.target!r}.")
        notes += [f"{test.height - given:,} rows of the test file have no target, and are left out."] * (
            given < test.height
        )
        table = pl.concat([table, test.filter(known)], how="diagonal")
        numbers = np.concatenate([numbers, raw.table.height + known.arg_true().to_numpy().astype(np.int64)])
    if fold := own.get("fold_column"):
        table = table.with_columns(table[fold].cast(pl.String))
    resolved = own | {"target": dataset.target, "retrofit": config.retrofit.model_copy(update=searching)}
    prepared = Prepared(
        config.model_copy(update=resolved), table, dataset.predictors, numbers, given, notes, digest(table)
    )
    _check(prepared)
    return prepared
