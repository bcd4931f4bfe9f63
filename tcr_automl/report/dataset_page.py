"""The report on one dataset."""

from typing import Any

import numpy as np
import polars as pl

from tcr_automl.analysis.misalignment import LABELS
from tcr_automl.report import row_charts, search_charts
from tcr_automl.report.findings import Findings
from tcr_automl.report.html import cell, page

ROWS_SHOWN, COLUMNS_SHOWN = 8, 40


def _search(findings: Findings, summary: dict[str, Any]) -> dict[str, Any]:
    outcome, label = findings.outcome, findings.outcome.loss.label
    tcr, dense = (search_charts.trial_gains(outcome.trials, method) for method in ("tcr", "denseweight"))
    start = search_charts.first_step(summary)
    found: dict[str, Any] = {
        "gain_steps": start and search_charts.gain_steps(summary, label, *start),
        "steps_from": start and start[0],
        "tcr": {(row["factor"], row["fraction"]): row["gain"] for row in tcr.iter_rows(named=True)},
        "alpha_curve": dense.height and search_charts.alpha_curve(dense, label),
        "best_over_time": outcome.trials["score"].count() and search_charts.best_over_time(outcome.trials, label),
        "boxes": [],
    }
    if outcome.sample and "control" in outcome.predictions:
        differences = search_charts.paired_differences(outcome.sample, outcome.predictions)
        found["boxes"] = [search_charts.boxes(own, measure) for measure, own in differences.items() if own]
    return found


def _robustness(findings: Findings) -> list[Any]:
    if findings.outcome.robustness is None:
        return []
    series = {"training rows": findings.outcome.robustness["robustness"].to_numpy()}
    if findings.test_robustness is not None:
        series["test rows" if findings.batch else "holdout rows"] = findings.test_robustness
    return [row_charts.robustness_curve(series), row_charts.robustness_histogram(series)]


def _residuals(findings: Findings) -> dict[str, Any] | None:
    outcome, target = findings.outcome, cell(findings.outcome.setup.target)
    if findings.batch:
        y, known, where = findings.batch.test.y, findings.batch.test_predictions, "test rows"
    elif outcome.sample:
        y, known, where = outcome.sample.y, outcome.predictions, "confirmation rows"
    else:
        return None
    pair = "leader" if "leader" in known else "control", "stack" if outcome.stack else "challenger"
    names = [name for name in pair if name in known]
    if not (series := {name: np.atleast_2d(known[name])[0] for name in names}):
        return None
    charts = [
        row_charts.residual_scatter(y, series, target),
        row_charts.residual_histogram(y, series),
        row_charts.normal_quantiles(y, series),
        row_charts.error_by_range(y, series, target),
    ]
    return {"charts": charts, "where": f"{len(y):,} {where}", "names": names}


def _data_rows(findings: Findings) -> dict[str, Any] | None:
    outcome = findings.outcome
    if outcome.problem is None:
        return None
    features, y = outcome.problem.rows.features[:, :COLUMNS_SHOWN], outcome.problem.rows.y

    def row(at: int) -> dict[str, Any]:
        return {"position": int(findings.positions[at]), "y": float(y[at]), "cells": features.row(at)}

    pairs: dict[frozenset[int], dict[str, Any]] = {}
    if outcome.robustness is not None:
        least = outcome.robustness.with_row_index().sort("robustness", "index").head(2 * ROWS_SHOWN)
        for at, robustness, partner in least.select(pl.col("index", "robustness", "partner")).iter_rows():
            pairs.setdefault(
                frozenset((at, partner)), {"robustness": robustness, "row": row(at), "partner": row(partner)}
            )
    residuals = np.full(1, np.nan) if outcome.residuals is None else outcome.residuals
    largest = [int(at) for at in np.argsort(-np.abs(residuals))[:ROWS_SHOWN] if not np.isnan(residuals[at])]
    return {
        "columns": features.columns,
        "hidden": outcome.problem.rows.features.width - features.width,
        "pairs": list(pairs.values())[:ROWS_SHOWN],
        "missed": [row(at) | {"residual": float(residuals[at])} for at in largest],
        "covered": int(np.count_nonzero(~np.isnan(residuals))),
    }


def render(findings: Findings, summary: dict[str, Any], params: dict[str, dict[str, Any]], *, rows: bool) -> str:
    return page(
        "dataset.html",
        run=summary,
        metric=findings.outcome.loss.label,
        search=_search(findings, summary),
        robustness=_robustness(findings),
        residuals=_residuals(findings),
        data_rows=_data_rows(findings) if rows else None,
        params=params,
        subsets=LABELS,
    )
