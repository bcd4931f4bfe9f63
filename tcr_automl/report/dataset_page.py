"""The report on one dataset. Its figures come from the summary, and its charts from the findings."""

from collections import defaultdict
from typing import Any

from tcr_automl.analysis.misalignment import LABELS
from tcr_automl.boosting.losses import Pinball, estimates_mean
from tcr_automl.outcome.comparison import FULL_CONTROL
from tcr_automl.report import data_rows, glossary, row_charts, search_charts
from tcr_automl.report.findings import Findings
from tcr_automl.report.html import cell, page

USUAL_ERRORS = {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}


def _search(findings: Findings, titles: dict[str, str]) -> dict[str, Any]:
    outcome, label = findings.outcome, findings.outcome.loss.label
    tcr, dense = (search_charts.trial_gains(outcome.trials, method) for method in ("tcr", "denseweight"))
    finished = outcome.trials.filter(status="ok")
    found: dict[str, Any] = {
        "tcr": {(row["factor"], row["fraction"]): row["gain"] for row in tcr.iter_rows(named=True)},
        "alpha_curve": dense.height and search_charts.alpha_curve(dense, label),
        "best_over_time": finished.height and search_charts.best_over_time(finished, label),
        "has_tuning": finished["refining"].any(),
        "boxes": {},
    }
    if outcome.sample and findings.weighting_effects:
        compared = {
            titles.get(name, name): outcome.predictions[name] for name in ("placebo", *findings.weighting_effects)
        }
        blocks = search_charts.blocks_of(outcome.sample)
        differences = search_charts.paired_differences(outcome.sample, blocks, compared, outcome.predictions["control"])
        found["boxes"] = {measure: search_charts.boxes(own, measure) for measure, own in differences.items()}
        found["blocks"] = len(blocks)
    return found


def _robustness(findings: Findings) -> dict[str, Any] | None:
    if findings.outcome.robustness is None:
        return None
    series = {"training rows": findings.outcome.robustness["robustness"].to_numpy()}
    if findings.test_robustness is not None:
        series["test rows" if findings.batch else "holdout rows"] = findings.test_robustness
    charts = {"curve": row_charts.robustness_curve(series), "histogram": row_charts.robustness_histogram(series)}
    return charts | {"has_unseen": len(series) > 1}


def _errors(
    findings: Findings, summary: dict[str, Any], titles: dict[str, str], *, rows: bool
) -> dict[str, Any] | None:
    """Charts in which a point is one of the user's rows are drawn only if `rows` allows it."""
    if (unseen := findings.unseen) is None:
        return None
    outcome, counted = findings.outcome, unseen.sample.weights > 0
    y, target, loss = unseen.sample.y[counted], cell(outcome.setup.target), outcome.loss
    series = {titles[name]: predicted[counted] for name, predicted in unseen.predictions.items()}
    deciles = {titles[name]: own["groups"] for name, own in summary["deciles"]["models"].items()}
    quantile = loss.quantile if isinstance(loss, Pinball) else None
    return {
        "quantile": quantile,
        "estimates_mean": estimates_mean(outcome.setup.recipe.params),
        "is_weighted": (unseen.sample.weights[counted] != 1).any(),
        "deciles": row_charts.quantile_coverage(deciles, quantile)
        if quantile
        else row_charts.calibration(deciles, target),
        "histogram": row_charts.residual_histogram(y, series),
        "by_range": row_charts.error_by_range(y, series, target),
        "scatter": rows and row_charts.residual_scatter(y, series, target),
        "normal": rows and row_charts.normal_quantiles(y, series),
        "points": row_charts.POINTS,
    }


def _by_kind(members: list[dict[str, Any]]) -> dict[str, float]:
    coefficients: dict[str, float] = defaultdict(float)
    for member in members:
        coefficients[member["kind"]] += member["coefficient"]
    return coefficients


def render(findings: Findings, summary: dict[str, Any], params: dict[str, dict[str, Any]], *, rows: bool) -> str:
    """Without `rows`, the page holds no cell of the user's rows."""
    outcome, setup = findings.outcome, findings.outcome.setup
    titles, names = glossary.titles(outcome), [setup.target, *summary["data"]["columns"]]
    compared = {row["method"]: row for row in summary["comparison"]}
    weightings = [name for name in compared if name in ("control", "placebo", *outcome.options.grids)]
    repeated = (FULL_CONTROL, "source") if setup.source.name == setup.leader.name else (FULL_CONTROL,)
    return page(
        "dataset.html",
        run=summary,
        metric=outcome.loss.label,
        other_errors={name: label for name, label in USUAL_ERRORS.items() if name != outcome.loss.name},
        titles=titles,
        glossary=glossary,
        compared=compared,
        models=[name for name in compared if name not in (*weightings, *repeated)],
        weightings=weightings,
        members=_by_kind(summary["members"]),
        leader_notes=[note for note in setup.notes if setup.leader.name in note],
        notes=[note if rows else data_rows.without_cells(note, names) for note in summary["notes"]],
        in_batch=findings.batch is not None,
        is_nested=bool(outcome.confirmation and outcome.confirmation.nested),
        search=_search(findings, titles),
        robustness=_robustness(findings),
        errors=_errors(findings, summary, titles, rows=rows),
        data_rows=data_rows.shown_rows(findings) if rows else None,
        params=params,
        subsets=LABELS,
    )
