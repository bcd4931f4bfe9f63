"""One native fit, which watches its deadline between rounds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xgboost as xgb

from tcr_automl.boosting.encoding import Matrix
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.clock import Deadline, now

SCORE_EVERY = 10  # Scoring each round would cost as much as training it.
EARLY_ROUNDS, SCORE_EARLY_EVERY = 40, 4  # Small tables are at their best within a few rounds.
PROGRESS = 3e-4  # A smaller relative improvement does not put off early stopping.
SHORTEST_FIT = 1e-4  # A coarse clock can read no time at all, and paces are divided by.
SLOWEST_RATE = 1e-30  # XGBoost refuses a rate that single precision cannot hold.
PATIENCE = 30  # A fit stops after this many rounds without progress, plus a tenth of those that made some.


@dataclass(frozen=True)
class Fit:
    predictions: np.ndarray
    rounds: int  # The predictions are those after this many.
    seconds_per_round: float
    complete: bool  # It is False if the deadline ended it, or the round limit did while the score still fell.
    booster: xgb.Booster
    test: xgb.DMatrix
    offset: np.ndarray | float = 0.0  # The trees were fitted to what this leaves of the target.

    def after(self, rounds: int) -> np.ndarray:
        """The predictions of at most the first `rounds` rounds."""
        if rounds >= self.rounds:
            return self.predictions
        trees = self.booster.predict(self.test, iteration_range=(0, rounds), validate_features=False)
        return trees.astype(float) + self.offset


def bins_of(recipe: Recipe) -> int | None:
    """The bins of a quantised matrix for this recipe, or None when it needs the raw values."""
    quantised = recipe.params.get("tree_method", "hist") == "hist" and recipe.params.get("booster") != "gblinear"
    return int(recipe.params.get("max_bin", 256)) if quantised else None


def to_dmatrix(
    matrix: Matrix, y: np.ndarray | None, types: list[str] | None, threads: int, bins: int | None = None
) -> xgb.DMatrix:
    if bins:
        return xgb.QuantileDMatrix(
            matrix, y, feature_types=types, enable_categorical=True, nthread=threads, max_bin=bins
        )
    return xgb.DMatrix(matrix, y, feature_types=types, enable_categorical=True, nthread=threads)


def boost(
    recipe: Recipe,
    train: xgb.DMatrix,
    test: xgb.DMatrix,
    *,
    seed: int,
    threads: int,
    deadline: Deadline,
    stop_by: Callable[[np.ndarray], float] | None = None,
    offset: np.ndarray | float = 0.0,
) -> Fit:
    """Trains and predicts `test`. With `stop_by`, a score of the predictions, it keeps the best round."""
    deadline.check()
    params = recipe.scaled_params | {"seed": seed, "nthread": threads, "verbosity": 0, "validate_parameters": False}
    # The quantile objective refuses any matrix without labels, even one that it only predicts.
    test.set_label(np.zeros(test.num_row()))
    booster = xgb.Booster(params, [train, test])
    start = now()
    best: tuple[float, int, np.ndarray] | None = None
    mark, marked_at, stalled = np.inf, 0, False
    for done in range(1, recipe.rounds + 1):
        if recipe.annealing < 1:
            booster.set_param({"eta": max(recipe.params["eta"] * recipe.annealing ** (done - 1), SLOWEST_RATE)})
        booster.update(train, done - 1)
        last = done == recipe.rounds or not deadline.left
        if last or (stop_by and done % (SCORE_EVERY if done > EARLY_ROUNDS else SCORE_EARLY_EVERY) == 0):
            predictions = booster.predict(test, validate_features=False).astype(float) + offset
            score = stop_by(predictions) if stop_by else 0.0
            if best is None or score < best[0]:
                best = (score, done, predictions)
            if score < mark * (1 - PROGRESS):
                mark, marked_at = score, done
            stalled = done - marked_at >= PATIENCE + marked_at // 10
        if last or stalled:
            break
    assert best
    complete = stalled if stop_by else done == recipe.rounds
    return Fit(best[2], best[1], max(now() - start, SHORTEST_FIT) / done, complete, booster, test, offset)
