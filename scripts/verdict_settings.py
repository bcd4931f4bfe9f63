"""Seven kinds of table in which a verdict could be fooled. Each seed draws another signal and another noise level."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

FEATURES, FRESH_ROWS = 5, 20_000
H2O_DEFAULTS = {"keep_cross_validation_predictions": False}  # A batch would keep them, which also rules out blending.
SINGLE = H2O_DEFAULTS | {"include_algos": ["XGBoost", "GBM"], "max_models": 2, "nfolds": 3}
ENSEMBLE = H2O_DEFAULTS | {"include_algos": ["XGBoost", "GLM", "StackedEnsemble"], "max_models": 2, "nfolds": 3}


@dataclass(frozen=True)
class Case:
    train: pl.DataFrame
    fresh: pl.DataFrame  # The truth is measured on these rows.
    automl: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)


class World:
    """A target that is a line, a curve and a step in random amounts, so that some leaders are hard to beat."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.line, self.curve, self.step = self.random.dirichlet([0.6] * 3) ** 0.5
        self.noise = float(np.exp(self.random.uniform(np.log(0.5), np.log(3))))

    def features(self, rows: int) -> np.ndarray:
        return self.random.uniform(-1, 1, (rows, FEATURES))

    def signal(self, x: np.ndarray) -> np.ndarray:
        line, curve = 1.2 * (x[:, 0] + x[:, 1]), 1.6 * np.sin(3 * x[:, 1] * x[:, 2] + x[:, 3])
        return self.line * line + self.curve * curve + self.step * 2.2 * ((x[:, 3] > 0.2) & (x[:, 4] < 0.4))

    def table(self, x: np.ndarray, mean: np.ndarray, **others: np.ndarray) -> pl.DataFrame:
        y = mean + self.random.normal(0, self.noise, len(x))
        return pl.DataFrame({f"x{at}": column for at, column in enumerate(x.T)} | others | {"y": y})

    def rows(self, count: int) -> pl.DataFrame:
        x = self.features(count)
        return self.table(x, self.signal(x))

    def size(self) -> int:
        return int(self.random.choice([800, 2500]))


def plain(world: World) -> Case:
    return Case(world.rows(world.size()), world.rows(FRESH_ROWS), SINGLE)


def ensemble(world: World) -> Case:
    return Case(world.rows(world.size()), world.rows(FRESH_ROWS), ENSEMBLE)


def blending(world: World) -> Case:
    """So many rows for so short a time make AutoML choose blending by itself."""
    automl = H2O_DEFAULTS | {"include_algos": ENSEMBLE["include_algos"], "max_runtime_secs": 2}
    return Case(world.rows(5000), world.rows(FRESH_ROWS), automl)


def groups(world: World) -> Case:
    """People have a level of their own, and two columns by which a model can recognise them."""

    def people(count: int, visits: int) -> pl.DataFrame:
        person = np.repeat(np.arange(count), visits)
        x = world.features(len(person))
        x[:, :2] = world.features(count)[person, :2]
        return world.table(x, world.signal(x) + world.random.normal(0, 1, count)[person], person=person)

    return Case(people(250, 10), people(FRESH_ROWS, 1), SINGLE, {"group_column": "person"})


def drift(world: World) -> Case:
    """The level and one slope wander from day to day. The fresh rows are those of the next 12 days."""
    level, slope = np.cumsum(world.random.normal(0, 0.06, (2, 112)), axis=1)

    def days(day: np.ndarray) -> pl.DataFrame:
        x = world.features(len(day))
        return world.table(x, world.signal(x) + level[day] + slope[day] * x[:, 0], day=day)

    later = world.random.integers(100, 112, FRESH_ROWS)
    return Case(days(np.arange(2500) // 25), days(later), SINGLE, {"time_column": "day"})


def repeated(world: World) -> Case:
    twice = pl.concat([world.rows(1100)] * 2).sample(fraction=1, shuffle=True, seed=0)
    return Case(twice, world.rows(FRESH_ROWS), SINGLE)


def tweedie(world: World) -> Case:
    """Claims: about nine rows in ten have none."""

    def policies(count: int) -> pl.DataFrame:
        x = world.features(count)
        claims = world.random.poisson(0.08 * np.exp(0.7 * world.signal(x)))
        return world.table(x, np.zeros(count)).with_columns(y=world.random.gamma(2.0 * claims, 50))

    return Case(policies(2500), policies(5 * FRESH_ROWS), SINGLE | {"distribution": "tweedie"})


SETTINGS: dict[str, Callable[[World], Case]] = {
    one.__name__: one for one in (plain, ensemble, blending, groups, drift, repeated, tweedie)
}
