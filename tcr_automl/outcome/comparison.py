"""The tables that say what was tried."""

from typing import Any

import numpy as np
import polars as pl

from tcr_automl.boosting.losses import summary
from tcr_automl.problem.models import Baseline, Term
from tcr_automl.search.remeasure import Measured, chosen
from tcr_automl.search.study import Trial
from tcr_automl.search.trainer import CONTROL, Candidate
from tcr_automl.verdict.paired_test import Sample

NUMBERS = ("mae", "rmse", "r2", "gain", "gain_low", "gain_high", "seconds")
SCHEMA: dict[str, Any] = {
    "method": pl.String,
    "setting": pl.String,
    **dict.fromkeys(NUMBERS, pl.Float64),
    "trials": pl.Int64,
    "status": pl.String,
    "reason": pl.String,
    "winner": pl.Boolean,
}
TRIAL_SCHEMA: dict[str, Any] = {
    "method": pl.String,
    "setting": pl.String,
    "refining": pl.Boolean,
    "status": pl.String,
    **dict.fromkeys(("score", "mae", "rmse", "r2", "seconds", "ended", "factor", "fraction", "alpha"), pl.Float64),
}


def table(rows: list[dict[str, Any]], winner: str) -> pl.DataFrame:
    blank = {"setting": "", "status": "ok", "reason": ""}
    return pl.DataFrame([blank | row | {"winner": row["method"] == winner} for row in rows], schema=SCHEMA)


def scored(sample: Sample, predictions: np.ndarray, control: np.ndarray | None) -> dict[str, Any]:
    """Errors, and the gain over the control on the seeds that both have."""
    row = summary(sample.y, predictions, sample.weights)
    if control is None:
        return row
    seeds = len(predictions) if predictions.ndim == 2 else None
    return row | sample.gain(predictions, np.atleast_2d(control)[:seeds]).as_dict()


def baseline_row(role: str, baseline: Baseline, measured: dict[str, Any] | None = None) -> dict[str, Any]:
    if measured:
        return {"method": role, "setting": baseline.name} | measured
    scores = {name: baseline.scores.get(name) for name in ("mae", "rmse")}
    reason = (
        "AutoML's own scores, from other rows than the rest" if any(scores.values()) else "not measured on these rows"
    )
    return {"method": role, "setting": baseline.name, "reason": reason} | scores


def method_rows(
    sample: Sample, measured: dict[str, Measured], searches: list[list[Trial]], planned: dict[str, int], note: str
) -> list[dict[str, Any]]:
    control = np.array(measured[CONTROL].predictions) if measured[CONTROL].predictions else None
    rows = []
    for method in sorted(measured, key=lambda name: (name != CONTROL, name != "placebo")):
        own = [[one for one in trials if one.candidate.method == method and not one.refining] for trials in searches]
        best, outcome = chosen(searches[0], method), measured[method]
        done = sum(trial.status == "ok" for trial in own[0])
        row: dict[str, Any] = {"method": method, "setting": best.label if best else "", "trials": done}
        row |= {"seconds": outcome.seconds + sum(trial.seconds for trials in own for trial in trials)}
        if outcome.predictions:
            short = (
                f"the budget allowed {done} of its {planned[method]} settings" if done < planned.get(method, 0) else ""
            )
            row |= scored(sample, np.array(outcome.predictions), control) | {
                "reason": "; ".join(filter(None, (short, note)))
            }
        else:
            row |= {"status": outcome.status, "reason": outcome.reason}
        rows.append(row)
    return rows


def describe(candidate: Candidate, rounds: int) -> str:
    params = candidate.recipe.params
    weighting = "unweighted" if candidate.method == CONTROL else f"{candidate.method} {candidate.label}".strip()
    size = f"{params['max_leaves']} leaves" if params.get("max_leaves") else f"depth {params.get('max_depth', 0)}"
    return f"{rounds} rounds at rate {params['eta']:.3g}, {size}, {weighting}"


def describe_stack(terms: tuple[Term, ...]) -> str:
    by_kind = {term.kind: sum(one.coefficient for one in terms if one.kind == term.kind) for term in terms}
    return " + ".join(f"{coefficient:.2f} {kind}" for kind, coefficient in by_kind.items())


def trials_table(trials: list[Trial], validation: Sample, start: float) -> pl.DataFrame:
    """Scores on the search's validation rows. They chose the settings, so the best of them are optimistic."""
    records = [
        {"method": trial.candidate.method, "setting": trial.candidate.label, "refining": trial.refining}
        | {"status": trial.status, "seconds": trial.seconds, "ended": trial.ended - start}
        | (
            {"score": trial.score} | summary(validation.y, trial.predictions, validation.weights)
            if trial.status == "ok"
            else {}
        )
        | trial.candidate.setting
        for trial in trials
    ]
    return pl.DataFrame(records, schema=TRIAL_SCHEMA)
