"""How well `tcr-automl audit` finds corrupted labels, against out-of-fold residuals and cleanlab's regression scores.

Figures are average precision, with 3% of the labels corrupted in each of three ways.
"""

from functools import partial

import common
import numpy as np
import polars as pl
from cleanlab.regression.learn import CleanLearning
from cleanlab.regression.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from xgboost import XGBRegressor

import tcr_automl
from tcr_automl.labels.suspects import rank_labels

SHARE = 0.03
MOST_ROWS = 6000  # cleanlab's OUTRE takes memory with the square of the rows.


def shifted(y: np.ndarray, wrong: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    return y[wrong] + generator.choice([-1, 1], len(wrong)) * generator.uniform(1, 3, len(wrong)) * y.std()


def swapped(y: np.ndarray, wrong: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    return np.roll(y[wrong], 1)


def in_other_units(y: np.ndarray, wrong: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Pounds for kilograms, miles for kilometres, or a slipped decimal point, either way round."""
    return y[wrong] * generator.choice([2.2, 1.6, 10], len(wrong)) ** generator.choice([-1, 1], len(wrong))


CORRUPTIONS = {"shifts": shifted, "swaps": swapped, "units": in_other_units}


def doubts(features: pl.DataFrame, y: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Each contender's score for each row. A higher one is more doubtful."""
    ours = rank_labels(features, y, tcr_automl.robustness_scores(features, y)).sort("row")
    X = features.to_dummies(pl.selectors.exclude(pl.selectors.numeric())).to_numpy()
    model = XGBRegressor(n_estimators=200, learning_rate=0.08, subsample=0.8, min_child_weight=5, max_bin=128)
    predicted = cross_val_predict(model, X, y, cv=KFold(5, shuffle=True, random_state=seed))
    # CleanLearning fits its model about 80 times, so it gets one with fewer and larger steps.
    learner = CleanLearning(model.set_params(n_estimators=40, learning_rate=0.25, max_bin=64), seed=seed)
    return {
        "audit": ours["score"].to_numpy(),
        "residuals": np.abs(y - predicted),
        "OUTRE": -get_label_quality_scores(y, predicted),
        "CleanLearning": -learner.find_label_issues(X, y)["label_quality"].to_numpy(),
    }


def precisions(table: pl.DataFrame, corruption: str, seed: int) -> dict[str, float]:
    table, generator = table.sample(min(MOST_ROWS, table.height), seed=seed), np.random.default_rng(seed)
    clean = table[:, -1].cast(pl.Float64).to_numpy()
    y, wrong = clean.copy(), generator.permutation(len(clean))[: int(SHARE * len(clean))]
    y[wrong] = CORRUPTIONS[corruption](clean, wrong, generator)
    scores = doubts(table[:, :-1], y, seed)
    return {name: float(average_precision_score(y != clean, score)) for name, score in scores.items()}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--seed", type=int, default=601, help="development used 0")
    options = parser.parse_args()
    sets = {name: table for name, table in common.datasets(options).items() if table.height >= common.SMALL_ROWS}
    found = pl.DataFrame(
        {"set": name, "corruption": kind}
        | common.cached(options.cache, f"{name}.{options.seed}.{kind}", partial(precisions, table, kind, options.seed))
        for name, table in sets.items()
        for kind in CORRUPTIONS
    )
    scores = pl.col(pl.Float64)
    is_best = pl.col("audit") > pl.max_horizontal("residuals", "OUTRE", "CleanLearning")
    by_set = found.group_by("set", maintain_order=True).agg(scores.mean()).with_columns(best=is_best)
    by_corruption = found.group_by("corruption", maintain_order=True).agg(scores.mean(), best=is_best.sum())
    for table in (by_set, by_corruption):
        common.show(table.with_columns(scores.round(3)))


if __name__ == "__main__":
    main()
