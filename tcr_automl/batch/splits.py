"""How a batch divides a dataset into training and test rows."""

import itertools

import numpy as np
import polars as pl

from tcr_automl.batch.config import DatasetConfig
from tcr_automl.boosting.splits import Split, latest, random_folds, stratified_folds
from tcr_automl.data.arrays import level_codes
from tcr_automl.problem.problem import moments

AUTOML_FOLDS = 5  # It is H2O's own default.
TEST_PARTS = 5  # One row in five is a test row.


def held_out_split(table: pl.DataFrame, config: DatasetConfig, given_test: int, number: int) -> Split:
    """The split of this number. The last `given_test` rows, if there are any, came from a test file."""
    rows, splits, group_column = np.arange(table.height), config.splits, config.retrofit.group_column
    groups = level_codes(table[group_column]) if group_column else None
    if given_test:
        return Split(rows[:-given_test], rows[-given_test:])
    if time_column := config.retrofit.time_column:
        return latest(rows, moments(table[time_column]), groups, 1 / TEST_PARTS)
    (repeat, fold), count = divmod(number, splits.folds or 1), splits.folds or TEST_PARTS
    y, seed = table[str(config.target)].to_numpy(), splits.seed + repeat
    folds = stratified_folds(y, count, seed) if groups is None else random_folds(groups, count, seed)
    return Split(rows[folds != fold], rows[folds == fold])


def group_folds(table: pl.DataFrame, config: DatasetConfig) -> pl.Series | None:
    """Folds for AutoML that keep the groups whole, so that its leader need not be trained again for the verdict."""
    options, count = config.retrofit, config.automl.get("nfolds", -1)
    if not options.group_column or options.time_column or count == 0:
        return None
    folds = random_folds(level_codes(table[options.group_column]), count if count > 1 else AUTOML_FOLDS, options.seed)
    name = next(name for number in itertools.count(1) if (name := f"tcr_fold_{number}") not in table.columns)
    return pl.Series(name, folds).cast(pl.String)
