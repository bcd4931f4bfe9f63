"""A run as plain data: the content of result.json, and of every page and table."""

import math
import platform
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.analysis.deciles import by_decile
from tcr_automl.analysis.factor_guide import traits
from tcr_automl.boosting.losses import summary as errors
from tcr_automl.boosting.rows import Rows
from tcr_automl.data.arrays import digest
from tcr_automl.outcome.comparison import FULL_CONTROL
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.report.findings import Findings
from tcr_automl.verdict import wording

PACKAGES = ("tcr-automl", "h2o", "numpy", "polars", "optuna", "scikit-learn")
# Each step of the attribution, with the name of the predictions that it leads to.
STEPS = {"refinement": "unweighted", "weighting": "native", "registration": "challenger"}


def plain(value: Any) -> Any:
    """JSON's types alone, with None for what is not finite."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | set | np.ndarray):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def versions() -> dict[str, str]:
    import xgboost

    found = {"python": platform.python_version(), "xgboost": xgboost.__version__}
    for package in PACKAGES:
        try:
            found[package] = version(package)
        except PackageNotFoundError:
            continue
    return found


def scores_on(rows: Rows, predictions: dict[str, np.ndarray]) -> dict[str, Any]:
    return {"rows": len(rows), "scores": {name: errors(rows.y, one, rows.weights) for name, one in predictions.items()}}


def _test(findings: Findings) -> dict[str, Any] | None:
    """The gain is the stack's if there is one, and else the challenger's."""
    if (batch := findings.batch) is None:
        return None
    found, predictions = scores_on(batch.test, batch.test_predictions), batch.test_predictions
    for name, own in found["scores"].items():
        own["score"] = batch.test_sample.score(predictions[name])
    if (ours := predictions.get("stack", predictions.get("challenger"))) is not None:
        found |= batch.test_sample.gain(ours, predictions["leader"]).as_dict()
    return found


def _evidence(outcome: Outcome) -> dict[str, Any] | None:
    if outcome.decision is None or outcome.sample is None or outcome.confirmation is None:
        return None
    contender, source = outcome.decision.contender, outcome.predictions.get("source")
    return contender.gain.as_dict() | {
        "model": "stack" if contender.is_stack else "challenger",
        "error": outcome.sample.score(contender.predictions),
        "leader_error": outcome.sample.score(outcome.predictions["leader"]),
        "rows": np.count_nonzero(outcome.sample.weights),
        "objection": outcome.decision.objection,
        "least_gain": contender.gain.least,
        "p_value": contender.gain.p_value(outcome.options.min_gain),
        "where": outcome.where,
        "leader_measured_by": outcome.confirmation.leader_evidence,
        "gain_over_source": None if source is None else outcome.sample.gain(contender.predictions, source).value,
    }


def _steps(outcome: Outcome) -> list[dict[str, Any]]:
    """The error after each step from the source to the new model, and its gain over the step before.

    Where the control or the unweighted challenger was not measured, all steps up to the challenger count as one.
    """
    sample, known, shares = outcome.sample, outcome.predictions, outcome.attribution
    if sample is None:
        return []
    names = {"source": "source", "challenger": "challenger"}
    if shares["refinement"] is not None:
        names = {"source": "source", "refit": FULL_CONTROL if FULL_CONTROL in known else "control"}
        names |= {step: name for step, name in STEPS.items() if shares[step] is not None}
    names |= {"stack": "stack"} if outcome.stack else {}
    steps = {step: known[name] for step, name in names.items() if name in known}
    gains = [None, *(sample.gain(after, before).value for before, after in pairwise(steps.values()))]
    return [
        {"step": step, "error": sample.score(predictions), "gain": gain}
        for (step, predictions), gain in zip(steps.items(), gains, strict=False)
    ]


def _weightings(findings: Findings) -> dict[str, Any]:
    outcome, effects = findings.outcome, findings.weighting_effects
    return {
        "sentence": wording.weighting_sentence(effects, outcome.options.grids, outcome.loss.label),
        "effects": {method: asdict(effect) for method, effect in effects.items()},
    }


def _deciles(findings: Findings) -> dict[str, Any] | None:
    if (unseen := findings.unseen) is None:
        return None
    models = {role: by_decile(unseen.sample, predicted) for role, predicted in unseen.predictions.items()}
    return {"on": unseen.name, "models": models}


def _data(outcome: Outcome) -> dict[str, Any]:
    setup = outcome.setup
    found: dict[str, Any] = {"target": setup.target, "columns": setup.kinds}
    if outcome.problem:
        rows = outcome.problem.training
        labelled = rows.features.with_columns(pl.Series(setup.target, rows.y))
        found |= traits(rows.y, rows.features.width) | {"sha256": digest(labelled)}
    return found


def summarise(findings: Findings) -> dict[str, Any]:
    outcome = findings.outcome
    setup = outcome.setup
    found: dict[str, Any] = plain(
        {
            "title": findings.title,
            "verdict": outcome.verdict,
            "advice": findings.advice,
            "promoted": outcome.promoted,
            "metric": outcome.loss.name,
            "engine": setup.engine.name,
            "leader": setup.leader.name,
            "source": setup.source.name,
            "challenger": outcome.challenger and outcome.challenger.name,
            "leader_title": wording.leader_title(setup),
            "members": outcome.members.to_dicts(),
            "evidence": _evidence(outcome),
            "needed_budget": outcome.needed_budget,
            "attribution": outcome.attribution,
            "steps": _steps(outcome),
            "weightings": _weightings(findings),
            "deciles": _deciles(findings),
            "importance": findings.importance,
            "costs": findings.costs,
            "comparison": findings.comparison.to_dicts(),
            "trials": outcome.trials.filter(~pl.col("refining")).drop("refining").to_dicts(),
            "test": _test(findings),
            "analyses": findings.analyses,
            "exact_robustness": outcome.exact_robustness,
            "data": _data(outcome),
            "notes": outcome.notes,
            "seconds": outcome.seconds,
            "seed": outcome.options.seed,
            "options": dict(outcome.options),
            "versions": versions(),
        }
        | (findings.batch.provenance if findings.batch else {})
    )
    return found
