"""Pictures of robustness and residuals. Each draws a bounded number of points, whatever the row count."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from tcr_automl.report.canvas import BLUE, GREY, ORANGE, chart, short

MARKS = (5, 10, 20)
POINTS, BINS, RANGES = 600, 40, 5
Series = dict[str, np.ndarray]
PARTS, MODELS = (BLUE, ORANGE), (GREY, BLUE)


def _histograms(axes: Axes, series: Series, colours: tuple[str, ...], trim: float) -> None:
    low, high = np.quantile(np.concatenate(list(series.values())), [trim, 1 - trim])
    edges = np.linspace(low, max(high, low + 1e-9 * max(abs(low), 1)), BINS + 1)
    for (label, values), colour in zip(series.items(), colours, strict=False):
        axes.stairs(100 * np.histogram(values, edges)[0] / len(values), edges, color=colour, label=label, linewidth=1.4)
    axes.set_ylabel("% of rows")
    axes.legend(loc="best")


@chart("Sorted robustness")
def robustness_curve(axes: Axes, series: Series) -> None:
    places = np.linspace(0, 100, 401)
    for (label, values), colour in zip(series.items(), PARTS, strict=False):
        axes.plot(places, np.percentile(values, places), color=colour, label=label)
    for mark in MARKS:
        axes.axvline(mark, color=GREY, linestyle=":", linewidth=1)
    axes.set_xticks([*MARKS, 50, 100])
    axes.set(xlabel="% of rows, least robust first", ylabel="Robustness")
    axes.legend(loc="lower right")


@chart("Histogram of robustness")
def robustness_histogram(axes: Axes, series: Series) -> None:
    _histograms(axes, series, PARTS, 0)
    for value in np.percentile(next(iter(series.values())), MARKS):
        axes.axvline(value, color=GREY, linestyle=":", linewidth=1)
    axes.set_xlabel("Robustness")


@chart("Residuals against the prediction")
def residual_scatter(axes: Axes, y: np.ndarray, predictions: Series, target: str) -> None:
    some = np.random.default_rng(0).permutation(len(y))[:POINTS]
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
    axes.set(xlabel=f"Predicted {target}", ylabel="Residual")
    axes.legend(loc="upper left", markerscale=3)


@chart("Histogram of residuals")
def residual_histogram(axes: Axes, y: np.ndarray, predictions: Series) -> None:
    _histograms(axes, {label: y - predicted for label, predicted in predictions.items()}, MODELS, 0.005)
    axes.set_xlabel("Residual (the central 99%)")


@chart("Normal Q-Q plot of residuals")
def normal_quantiles(axes: Axes, y: np.ndarray, predictions: Series) -> None:
    shares = (np.arange(len(y)) + 0.5) / len(y)
    normal = ndtri(shares)
    picked = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], 80)).clip(max=len(y) - 1))
    for (label, predicted), colour in zip(predictions.items(), MODELS, strict=False):
        axes.plot(normal[picked], np.sort(residuals := y - predicted)[picked], ".", color=colour, label=label)
    axes.plot(normal[[0, -1]], residuals.mean() + residuals.std() * normal[[0, -1]], color="black", linewidth=0.8)
    axes.set(xlabel="Normal quantile", ylabel="Residual")
    axes.legend(loc="upper left")


@chart("Mean absolute error by range of the target", bottom=0.24)
def error_by_range(axes: Axes, y: np.ndarray, predictions: Series, target: str) -> None:
    tops = np.unique(np.quantile(y, np.arange(1, RANGES + 1) / RANGES, method="lower"))
    ranges = [np.searchsorted(tops, y) == number for number in range(len(tops))]
    for side, ((label, predicted), colour) in enumerate(zip(predictions.items(), MODELS, strict=False)):
        heights = [np.abs(y - predicted)[rows].mean() for rows in ranges]
        axes.bar(np.arange(len(tops)) + 0.4 * side - 0.2, heights, 0.38, color=colour, label=label)
    ends = [[short(float(f"{end:.3g}")) for end in (y[rows].min(), y[rows].max())] for rows in ranges]
    axes.set_xticks(range(len(tops)), [low if low == high else f"{low} to\n{high}" for low, high in ends])
    axes.set(xlabel=target, ylabel="MAE")
    axes.margins(y=0.25)
    axes.legend(loc="upper left", ncols=2)
