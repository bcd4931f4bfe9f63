"""The tables that say what was tried."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.boosting.losses import summary
from tcr_automl.problem.models import Baseline, Term
from tcr_automl.search.remeasure import Measured, chosen
from tcr_automl.search.study import Trial
from tcr_automl.search.trainer import CONTROL, Candidate
from tcr_automl.verdict.paired_test import Sample

FULL_CONTROL = "control on all rows"  # It has a row where the weightings, and their control, had only a sample.
NUMBERS = ("score", "mae", "rmse", "r2", "gain", "gain_low", "gain_high", "gain_over_leader", "seconds")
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


def scored(
    sample: Sample, predictions: np.ndarray, control: np.ndarray | None, leader: np.ndarray | None
) -> dict[str, Any]:
    """The run's own score, the usual errors, and the gains over the control and over the leader."""
    row = {"score": sample.score(predictions)} | summary(sample.y, predictions, sample.weights)
    if control is not None:
        row |= sample.gain(predictions, control).as_dict()
    if leader is not None:
        row["gain_over_leader"] = sample.gain(predictions, leader).value
    return row


def baseline_row(role: str, baseline: Baseline, measured: dict[str, Any] | None = None) -> dict[str, Any]:
    if measured:
        return {"method": role, "setting": baseline.name} | measured
    scores = {name: baseline.scores.get(name) for name in ("mae", "rmse")}
    reason = (
        "AutoML's own scores, from other rows than the rest" if any(scores.values()) else "not measured on these rows"
    )
    return {"method": role, "setting": baseline.name, "reason": reason} | scores


def _scored_setting(searches: list[list[Trial]], method: str) -> str:
    """The setting behind a method's score. Under nested cross-validation, each fold has chosen its own."""
    scored_searches = searches[1:] or searches
    labels = Counter(best.label for trials in scored_searches if (best := chosen(trials, method)))
    if len(labels) <= 1:
        return next(iter(labels), "")
    counted = (f"{label} ({count} of {len(scored_searches)})" for label, count in labels.most_common())
    return f"each fold's own best: {'; '.join(counted)}"


def method_row(
    method: str, measured: Measured, searches: list[list[Trial]], planned: int, scores: dict[str, Any] | None, note: str
) -> dict[str, Any]:
    """A weighting, the control or the placebo. `planned` is the number of settings that it had to try."""
    own = [[one for one in trials if one.candidate.method == method and not one.refining] for trials in searches]
    done = sum(trial.status == "ok" for trial in own[0])
    seconds = measured.seconds + sum(trial.seconds for trials in own for trial in trials)
    row = {"method": method, "setting": _scored_setting(searches, method), "trials": done, "seconds": seconds}
    if scores is None:
        return row | {"status": measured.status, "reason": measured.reason}
    short = f"the budget allowed {done} of its {planned} settings" if done < planned else ""
    return row | scores | {"reason": "; ".join(filter(None, (short, note)))}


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
