"""Helper models that predict each row without having seen it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import xgboost as xgb

from tcr_automl.boosting.encoding import Matrix
from tcr_automl.boosting.fit import bins_of, to_dmatrix
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split, by_fold, random_folds, some
from tcr_automl.parallel import core_count

MOST_TRAIN_ROWS = 100_000  # A helper learns little from more, and its time then stops growing with the table.


@dataclass(frozen=True, eq=False)
class Helper:
    """Fits small boosters to one matrix."""

    matrix: Matrix
    types: list[str] | None
    seed: int = 0

    def beside(self, column: np.ndarray) -> Helper:
        """With one more feature. The matrix must be a dense one."""
        types = None if self.types is None else [*self.types, "q"]
        return replace(self, matrix=np.column_stack([self.matrix, column.astype(np.float32)]), types=types)

    def fit(
        self, recipe: Recipe, y: np.ndarray, rows: np.ndarray, weights: np.ndarray | None = None, threads: int = 1
    ) -> xgb.Booster:
        rows = some(rows, MOST_TRAIN_ROWS, self.seed)
        train = to_dmatrix(self.matrix[rows], y[rows], self.types, threads, bins_of(recipe))
        if weights is not None:
            train.set_weight(weights[rows])
        return xgb.train(recipe.params | {"seed": self.seed, "nthread": threads}, train, recipe.rounds)

    def predict(self, booster: xgb.Booster, rows: np.ndarray | slice = slice(None), threads: int = 1) -> np.ndarray:
        return booster.predict(to_dmatrix(self.matrix[rows], None, self.types, threads)).astype(float)

    def out_of_fold(
        self, recipe: Recipe, y: np.ndarray, units: np.ndarray, folds: int, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows of one unit share a fold, and there must be two units at least."""
        splits, predictions = by_fold(np.arange(len(y)), random_folds(units, folds, self.seed)), np.empty(len(y))
        lanes = min(core_count(), len(splits))
        threads = core_count() // lanes

        def predict(split: Split) -> None:
            booster = self.fit(recipe, y, split.train, weights, threads)
            predictions[split.test] = self.predict(booster, split.test, threads)

        with ThreadPoolExecutor(lanes) as pool:
            list(pool.map(predict, splits))
        return predictions
