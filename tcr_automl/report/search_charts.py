"""Pictures of the search and its verdict."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from tcr_automl.boosting.losses import MAE, MSE, RMSE, Loss
from tcr_automl.report.canvas import BLUE, GREEN, GREY, ORANGE, chart
from tcr_automl.verdict.paired_test import Sample

STEPS = {
    "refit": "Refitting",
    "refinement": "Refinement",
    "weighting": "Weighting",
    "registration": "Registration",
    "stack": "Stacking",
}
BLOCKS = 10


def first_step(summary: dict[str, Any]) -> tuple[str, float] | None:
    """The model that the steps start from, and the gain over it. It is the control if the source was not measured."""
    if not (evidence := summary["evidence"]):
        return None
    if evidence["gain_over_source"] is not None:
        return "source", evidence["gain_over_source"]
    over_control = next(row["gain"] for row in summary["comparison"] if row["method"] == evidence["model"])
    return None if over_control is None else ("control", over_control)


@chart("Where the gain came from", left=0.23, bottom=0.17)
def gain_steps(axes: Axes, summary: dict[str, Any], metric: str, start: str, total: float) -> None:
    evidence, shares = summary["evidence"], summary["attribution"]
    labels: list[str] = []
    left = 1.0
    for name, label in STEPS.items():
        if (share := shares.get(name)) is not None:
            axes.barh(
                len(labels), 100 * left * share, left=100 * (1 - left), color=BLUE if share >= 0 else ORANGE, height=0.6
            )
            labels.append(f"{label}\n{share:+.1%}")
            left *= 1 - share
    leader = 1 - (1 - total) / (1 - evidence["gain"]) if evidence["gain"] < 1 else 0.0
    for label, gain, colour in ((evidence["model"].capitalize(), total, GREEN), ("Leader", leader, GREY)):
        axes.barh(len(labels), 100 * gain, color=colour, height=0.6)
        labels.append(f"{label}\n{gain:+.1%}")
    if noise := shares.get("seed_noise"):
        axes.axvspan(-100 * noise, 100 * noise, color=GREY, alpha=0.2, linewidth=0, zorder=0)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.set_xlabel(f"% less {metric} than the {start}")


def paired_differences(sample: Sample, predictions: dict[str, np.ndarray]) -> dict[str, dict[str, list[float]]]:
    """By measure and method: the gain over the control in each of ten blocks of the confirmation rows."""
    clusters = np.where(sample.weights > 0, sample.clusterings[0] % BLOCKS, BLOCKS)
    blocks = [rows for block in range(BLOCKS) if len(rows := np.flatnonzero(clusters == block))]
    variance = np.cov(sample.y, aweights=sample.weights, ddof=0) or 1

    def errors(loss: Loss, predicted: np.ndarray) -> np.ndarray:
        return np.array([loss.score(sample.y[rows], predicted[:, rows], sample.weights[rows]) for rows in blocks])

    found: dict[str, dict[str, list[float]]] = {"MAE": {}, "RMSE": {}, "R2": {}}
    for method, predicted in predictions.items():
        if method not in ("leader", "source", "control", "challenger", "stack"):
            pair = predicted, predictions["control"][: len(predicted)]
            for measure, loss, unit in (("MAE", MAE, 1), ("RMSE", RMSE, 1), ("R2", MSE, variance)):
                found[measure][method] = ((errors(loss, pair[1]) - errors(loss, pair[0])) / unit).tolist()
    return found


@chart("Paired differences from the control", left=0.24, height=2.5, bottom=0.2)
def boxes(axes: Axes, differences: dict[str, list[float]], measure: str) -> None:
    places = np.arange(len(differences))
    low, first, median, third, high = np.quantile(list(differences.values()), [0, 0.25, 0.5, 0.75, 1], axis=1)
    axes.hlines(places, low, high, color=GREY, linewidth=1, zorder=0)
    axes.barh(places, third - first, left=first, height=0.55, color="#cfe2f3", edgecolor=BLUE)
    axes.vlines(median, places - 0.27, places + 0.27, color=BLUE, linewidth=2)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.set_yticks(places, list(differences))
    axes.invert_yaxis()
    axes.set_xlabel(f"Improvement in {measure} over the control")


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
    axes.set(xlabel="alpha (0 is the control)", ylabel=f"% less {metric}")


@chart("Best validation error against time")
def best_over_time(axes: Axes, trials: pl.DataFrame, metric: str) -> None:
    done = trials.filter(status="ok").sort("ended")
    for refining, label, colour in ((False, "weighting trial", GREY), (True, "refining trial", BLUE)):
        if (some := done.filter(refining=refining)).height:
            axes.plot(some["ended"], some["score"], ".", color=colour, label=label)
    axes.step(done["ended"], done["score"].cum_min(), where="post", color=GREEN, label="best so far")
    axes.set(xlabel="Seconds", ylabel=f"Validation {metric}")
    axes.legend(loc="best")
