"""The TCR paper's smaller studies: toy functions, what features and targets do to robustness, and proxies at scale."""

import argparse
from pathlib import Path

import common
import numpy as np
import xgboost as xgb
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes

import tcr_automl
from tcr_automl.weightings.tcr import from_sensitivity

TOYS = {
    "chirp": lambda x: np.sin(25 * x**2),
    "steps": lambda x: np.floor(5 * x) % 2 + x,
    "bowl": lambda x: 6 * (x - 0.4) ** 2,
    "spike": lambda x: x + 2 * np.exp(-((40 * (x - 0.6)) ** 2)),
}
FACTORS, RUNS, ROWS, NOISE = (0.9, 0.7, 0.5, 0.3, 0.1), 50, 200, 0.15
GRID = np.linspace(0, 1, 400)


def _fitted(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    booster = xgb.train({"max_depth": 4, "nthread": 1}, xgb.DMatrix(x[:, None], y, weight=weights), 30)
    return booster.inplace_predict(GRID[:, None])


def toys(file: Path) -> None:
    figure, rows = Figure(figsize=(11, 9), layout="constrained"), []
    for (name, function), (left, middle, right) in zip(TOYS.items(), figure.subplots(len(TOYS), 3), strict=True):
        curves, errors = [], []
        for seed in range(RUNS):
            generator = np.random.default_rng(seed)
            x = generator.random(ROWS)
            y = function(x) + generator.normal(scale=NOISE, size=ROWS)
            scores = tcr_automl.robustness_scores(x[:, None], y)
            weights = [from_sensitivity(scores["sensitivity"].to_numpy(), factor, 0.1) for factor in (1, *FACTORS)]
            curves.append(np.array([_fitted(x, y, own) for own in (*weights, generator.permutation(weights[-1]))]))
            errors.append(
                np.abs(curves[-1] - function(GRID) - generator.normal(scale=NOISE, size=len(GRID))).mean(axis=1)
            )
        gains, labels = 100 * (1 - np.array(errors)[:, 1:] / np.array(errors)[:, :1]), [*map(str, FACTORS), "placebo"]
        left.scatter(x, y, c=np.where(weights[-1] < 1, "#d9730d", "#aab1b9"), s=9)
        left.set_title(f"{name}: the least robust 10% in orange")
        middle.plot(GRID, function(GRID), "k", linewidth=0.8, label="function")
        middle.plot(GRID, np.mean(curves, axis=0)[[0, 4]].T, label=["no weights", "factor 0.3"])
        middle.set_title("mean fit")
        middle.legend(fontsize=8)
        right.boxplot(gains, tick_labels=labels)
        right.axhline(0, color="black", linewidth=0.8)
        right.set_title("% less test MAE, by factor")
        means, spreads = gains.mean(axis=0), 2 * gains.std(axis=0, ddof=1) / RUNS**0.5
        rows.append(
            {"function": name}
            | {label: f"{mean:+.2f} ± {spread:.2f}" for label, mean, spread in zip(labels, means, spreads, strict=True)}
        )
    figure.savefig(file, dpi=80)
    common.show(rows)


def physics() -> None:
    (X, y), generator = load_diabetes(return_X_y=True, scaled=False), np.random.default_rng(0)
    variants = {"as it is": (X, y), "first 5 features": (X[:, :5], y)}
    for kind, draw in (("uniform", generator.random), ("normal", generator.standard_normal)):
        variants |= {f"{count} {kind} dummies": (np.hstack([X, draw((len(y), count))]), y) for count in (5, 20)}
    for count in (50, 10, 3):
        variants[f"target in {count} bins"] = X, np.digitize(y, np.linspace(y.min(), y.max(), count + 1)[1:-1])
    variants["target jittered to 442 values"] = X, y + generator.uniform(-0.5, 0.5, len(y))
    values = {name: tcr_automl.robustness_scores(*data)["robustness"].to_numpy() for name, data in variants.items()}
    ranks, reference = {name: np.argsort(np.argsort(own)) for name, own in values.items()}, values["as it is"]
    least = ranks["as it is"] < len(y) // 10
    common.show(
        [
            {
                "diabetes": name,
                "median robustness": float(np.median(own)),
                "% of rows less robust": 100 * float((own < reference).mean()),
            }
            | {"mean rank shift of the least robust 10%": float(np.abs(ranks[name] - ranks["as it is"])[least].mean())}
            for name, own in values.items()
        ]
    )


def proxies() -> None:
    flights = common.flights()
    common.show(tcr_automl.compare_proxies(flights[:, :-1], flights[:, -1]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, default=Path("docs/toy-functions.png"))
    toys(parser.parse_args().figure)
    physics()
    proxies()
