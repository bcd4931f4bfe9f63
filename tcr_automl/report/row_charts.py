"""Pictures of robustness, predictions and residuals. Each draws a bounded number of points, whatever the row count."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from tcr_automl.report.canvas import BLUE, GREY, ORANGE, chart, legend_above

MARKS = (5, 10, 20)
POINTS, LARGEST_MISSES, BINS, RANGES = 600, 20, 40, 5
Series = dict[str, np.ndarray]
Deciles = dict[str, list[dict[str, float]]]
PARTS, MODELS = (BLUE, ORANGE), (GREY, BLUE)


def _histograms(axes: Axes, series: Series, colours: tuple[str, ...], trim: float) -> None:
    low, high = np.quantile(np.concatenate(list(series.values())), [trim, 1 - trim])
    edges = np.linspace(low, max(high, low + 1e-9 * max(abs(low), 1)), BINS + 1)
    for (label, values), colour in zip(series.items(), colours, strict=False):
        axes.stairs(100 * np.histogram(values, edges)[0] / len(values), edges, color=colour, label=label, linewidth=1.4)
    axes.set_ylabel("% of rows")
    legend_above(axes)


@chart("Sorted robustness")
def robustness_curve(axes: Axes, series: Series) -> None:
    places = np.linspace(0, 100, 401)
    for (label, values), colour in zip(series.items(), PARTS, strict=False):
        axes.plot(places, np.percentile(values, places), color=colour, label=label)
    for mark in MARKS:
        axes.axvline(mark, color=GREY, linestyle=":", linewidth=1)
    axes.set_xticks([*MARKS, 50, 100])
    axes.set(xlabel="% of rows, least robust first", ylabel="Robustness")
    legend_above(axes)


@chart("Histogram of robustness")
def robustness_histogram(axes: Axes, series: Series) -> None:
    _histograms(axes, series, PARTS, 0)
    for value in np.percentile(next(iter(series.values())), MARKS):
        axes.axvline(value, color=GREY, linestyle=":", linewidth=1)
    axes.set_xlabel("Robustness")


@chart("Mean actual against mean predicted value, by decile of the prediction")
def calibration(axes: Axes, deciles: Deciles, target: str) -> None:
    for (label, groups), colour in zip(deciles.items(), MODELS, strict=False):
        predicted, actual = ([group[key] for group in groups] for key in ("predicted", "actual"))
        axes.plot(predicted, actual, "o-", color=colour, label=label, markersize=4, linewidth=1)
    axes.axline((predicted[0], predicted[0]), slope=1, color="black", linewidth=0.8, linestyle=":")
    axes.set(xlabel=f"Mean predicted {target}", ylabel="Mean actual")
    legend_above(axes)


@chart("Share of actual values at or below the prediction, by decile of the prediction")
def quantile_coverage(axes: Axes, deciles: Deciles, quantile: float) -> None:
    for (label, groups), colour in zip(deciles.items(), MODELS, strict=False):
        places, shares = range(1, len(groups) + 1), [100 * group["share_below"] for group in groups]
        axes.plot(places, shares, "o-", color=colour, label=label, markersize=4, linewidth=1)
    axes.axhline(100 * quantile, color="black", linewidth=0.8, linestyle=":")
    axes.set(xlabel="Group, lowest predictions first", ylabel="% at or below the prediction", xticks=places)
    axes.margins(y=0.3)
    legend_above(axes)


def scattered_rows(y: np.ndarray, predictions: Series) -> np.ndarray:
    """The largest misses, which a random sample would lose, and then rows at random."""
    order = np.argsort(-np.max([np.abs(y - predicted) for predicted in predictions.values()], axis=0))
    others = np.random.default_rng(0).permutation(order[LARGEST_MISSES:])
    return np.concatenate([order[:LARGEST_MISSES], others])[:POINTS]


@chart("Residuals against the prediction")
def residual_scatter(axes: Axes, y: np.ndarray, predictions: Series, target: str) -> None:
    some = scattered_rows(y, predictions)
    for (label, predicted), colour in zip(predictions.items(), MODELS, strict=False):
        axes.plot(
            predicted[some],
            (y - predicted)[some],
            ".",
            color=colour,
            alpha=0.55,
            markersize=4,
            markeredgewidth=0,
            label=label,
        )
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel=f"Predicted {target}", ylabel="Actual minus predicted")
    legend_above(axes)


@chart("Histogram of residuals")
def residual_histogram(axes: Axes, y: np.ndarray, predictions: Series) -> None:
    _histograms(axes, {label: y - predicted for label, predicted in predictions.items()}, MODELS, 0.005)
    axes.set_xlabel("Actual minus predicted")


@chart("Normal Q-Q plot of residuals")
def normal_quantiles(axes: Axes, y: np.ndarray, predictions: Series) -> None:
    shares = (np.arange(len(y)) + 0.5) / len(y)
    normal = ndtri(shares)
    picked = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], 80)).clip(max=len(y) - 1))
    for (label, predicted), colour in zip(predictions.items(), MODELS, strict=False):
        axes.plot(normal[picked], np.sort(residuals := y - predicted)[picked], ".", color=colour, label=label)
    axes.plot(normal[[0, -1]], residuals.mean() + residuals.std() * normal[[0, -1]], color="black", linewidth=0.8)
    axes.set(xlabel="Normal quantile", ylabel="Actual minus predicted")
    legend_above(axes)


@chart("Mean absolute error by range of the target")
def error_by_range(axes: Axes, y: np.ndarray, predictions: Series, target: str) -> None:
    tops = np.unique(np.quantile(y, np.arange(1, RANGES + 1) / RANGES, method="lower"))
    ranges = [np.searchsorted(tops, y) == number for number in range(len(tops))]
    for side, ((label, predicted), colour) in enumerate(zip(predictions.items(), MODELS, strict=False)):
        heights = [np.abs(y - predicted)[rows].mean() for rows in ranges]
        axes.bar(np.arange(len(tops)) + 0.4 * side - 0.2, heights, 0.38, color=colour, label=label)
    shares = np.cumsum([0, *(100 * rows.mean() for rows in ranges)])
    axes.set_xticks(range(len(tops)), [f"{low:.0f}\N{EN DASH}{high:.0f}" for low, high in pairwise(shares)])
    axes.set(xlabel=f"Percentiles of {target}", ylabel="MAE")
    legend_above(axes)
