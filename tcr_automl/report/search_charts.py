"""Pictures of the search and of the weightings."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from tcr_automl.boosting.losses import MAE, MSE, RMSE, Loss
from tcr_automl.report.canvas import BLUE, GREY, ORANGE, chart, legend_above
from tcr_automl.verdict.paired_test import Sample

BLOCKS = 10


def blocks_of(sample: Sample) -> list[np.ndarray]:
    """The rows that have a weight, in up to ten blocks that keep their clusters whole."""
    numbers = np.where(sample.weights > 0, sample.clusterings[0] % BLOCKS, BLOCKS)
    return [rows for block in range(BLOCKS) if len(rows := np.flatnonzero(numbers == block))]


def paired_differences(
    sample: Sample, blocks: list[np.ndarray], predictions: dict[str, np.ndarray], control: np.ndarray
) -> dict[str, dict[str, np.ndarray]]:
    """By measure and method: the improvement over the control in each block."""
    variance = np.cov(sample.y, aweights=sample.weights, ddof=0) or 1

    def errors(loss: Loss, predicted: np.ndarray) -> np.ndarray:
        return np.array([loss.score(sample.y[rows], predicted[:, rows], sample.weights[rows]) for rows in blocks])

    return {
        measure: {method: (errors(loss, control) - errors(loss, own)) / unit for method, own in predictions.items()}
        for measure, loss, unit in (("RMSE", RMSE, 1), ("MAE", MAE, 1), ("R²", MSE, variance))
    }


@chart("Paired differences from the control", left=0.3, height=2.5, bottom=0.2)
def boxes(axes: Axes, differences: dict[str, np.ndarray], measure: str) -> None:
    places = np.arange(len(differences))
    low, first, median, third, high = np.quantile(list(differences.values()), [0, 0.25, 0.5, 0.75, 1], axis=1)
    axes.hlines(places, low, high, color=GREY, linewidth=1, zorder=0)
    axes.barh(places, third - first, left=first, height=0.55, color="#cfe2f3", edgecolor=BLUE)
    axes.vlines(median, places - 0.27, places + 0.27, color=BLUE, linewidth=2)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.set_yticks(places, list(differences))
    axes.invert_yaxis()
    axes.set_xlabel(f"Improvement in {measure} over no weights")


def trial_gains(trials: pl.DataFrame, method: str) -> pl.DataFrame:
    """A method's full trials at the source's hyperparameters, with their % gain over the control."""
    plain = trials.filter(~pl.col("refining"), status="ok")
    control = plain.filter(method="control")["score"].first()
    return (
        plain.filter(method=method).with_columns(gain=100 * (1 - pl.col("score") / control))
        if control
        else plain.clear()
    )


@chart("DenseWeight's gain by alpha")
def alpha_curve(axes: Axes, gains: pl.DataFrame, metric: str) -> None:
    gains = gains.sort("alpha")
    axes.plot([0, *gains["alpha"]], [0, *gains["gain"]], "o-", color=BLUE)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="alpha (0 is no weights)", ylabel=f"% less {metric} than no weights")


@chart("Best validation error against time")
def best_over_time(axes: Axes, finished: pl.DataFrame, metric: str) -> None:
    done = finished.sort("ended")
    for refining, label, colour in ((False, "weighting trial", GREY), (True, "tuning trial", BLUE)):
        if (some := done.filter(refining=refining)).height:
            axes.plot(some["ended"], some["score"], ".", color=colour, label=label)
    axes.step(done["ended"], done["score"].cum_min(), where="post", color=ORANGE, label="best so far")
    axes.set(xlabel="Seconds", ylabel=f"Validation {metric}")
    legend_above(axes)
