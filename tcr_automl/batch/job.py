"""One split of one dataset: AutoML, the retrofit, then the test rows. It runs here or on a Dask worker."""

import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl import pipeline
from tcr_automl.analysis.baselines import baseline_predictions
from tcr_automl.api import retrofit
from tcr_automl.backends.h2o import automl, frames, rest, session
from tcr_automl.backends.h2o.backend import H2OBackend
from tcr_automl.backends.h2o.board import read_board
from tcr_automl.batch.prepare import Prepared
from tcr_automl.boosting.splits import Split
from tcr_automl.errors import NotApplicable, TcrError
from tcr_automl.report.summary import plain, scores_on, versions
from tcr_automl.result import folder
from tcr_automl.result.result import Deployed, Result, row_weights


@dataclass(frozen=True)
class Job:
    data: Prepared
    number: int


@dataclass(frozen=True)
class Done:
    """Files travel as bytes, since a worker may share no disk with us."""

    name: str
    number: int
    files: dict[str, bytes] = field(default_factory=dict)
    error: str | None = None


def _baselines(data: Prepared, split: Split) -> dict[str, np.ndarray]:
    report, found = data.config.report, {}
    for name in report.baselines:
        with suppress(*([] if report.baselines_only else [NotApplicable])):  # the comparison gives the reason
            found[name] = baseline_predictions(name, data.rows(split.train), data.rows(split.test).features, report.tau)
    return found


def _automl(data: Prepared, table: pl.DataFrame) -> Any:
    config = data.config
    settings = {"seed": config.retrofit.seed} | config.automl
    columns = {"weights_column": config.weights_column, "fold_column": config.fold_column}
    return automl.trained(table, data.target, data.predictors, settings, **columns)


def _refitted(data: Prepared, run: Any, result: Result, cleanup: ExitStack) -> Deployed:
    """The winner on all rows. A kept leader may be an ensemble, which only AutoML itself can train again."""
    outcome, table = result.outcome, data.table
    if fold := data.config.fold_column:
        table = table.with_columns(table[fold].fill_null(strategy="forward"))
    if result.promoted and outcome.finalist and outcome.challenger:
        frame = frames.upload(table, cleanup.enter_context(rest.temporary("all_rows")))
        backend = cleanup.enter_context(H2OBackend(run, outcome.options, training_frame=frame))
        trained, weighted, problem = pipeline.refit(
            backend, outcome.options, replace(outcome.finalist, recipe=outcome.challenger.recipe)
        )
        model, scale = trained.model, trained.recipe.weight_scale
        weights = row_weights(problem, weighted, scale)
    else:
        model = read_board(cleanup.enter_context(_automl(data, table)), outcome.options.metric).leader
        weighted, scale, weights = None, 1.0, data.rows(np.arange(table.height)).weights
    result.notes.append(
        f"The saved model was trained again on all {table.height:,} rows, so the test scores are not its own."
    )
    searched = result.deployed().rows.drop("weight", strict=False)
    rows = pl.DataFrame({"row": data.row_numbers, "weight": weights}).join(searched, on="row", how="left").sort("row")
    return Deployed(model, rows, weighted, scale)


def _score(result: Result, data: Prepared, split: Split) -> None:
    findings, backend, groups = result.findings, result.outcome.backend, data.groups
    findings.test = data.rows(split.test)
    findings.test_clusters = np.unique(split.test if groups is None else groups[split.test], return_inverse=True)[1]
    models = {"leader": backend.leader.model, "source": backend.source.model, "challenger": result.challenger}
    known = {name: model for name, model in models.items() if model is not None}
    findings.test_predictions = frames.predict_table(known, findings.test.features) | _baselines(data, split)


def _retrofit(job: Job, split: Split, draft: Path) -> None:
    data, config = job.data, job.data.config
    with session.cluster(config.h2o.url, config.h2o.memory, config.h2o.threads), ExitStack() as cleanup:
        start = time.monotonic()
        run = cleanup.enter_context(_automl(data, data.table[split.train]))
        automl_seconds = time.monotonic() - start
        result = retrofit(run, progress=False, **dict(config.retrofit))
        if result.challenger is not None:
            cleanup.callback(rest.remove, result.challenger.model_id)
        result.outcome.seconds["automl"] = automl_seconds
        result.notes[:0] = data.notes
        result.findings.title, result.findings.run = str(config.name), data.provenance(job.number)
        result.findings.row_numbers = data.row_numbers[split.train]
        _score(result, data, split)
        result.add_baselines(config.report.baselines, tau=config.report.tau)
        if job.number:
            folder.write_json(draft / folder.SUMMARY, result.summary())
        else:
            result.analyse(*config.report.analyses)
            deployed = _refitted(data, run, result, cleanup) if config.refit else result.deployed()
            result.write(draft, deployed, rows=config.report.rows)


def describe(error: Exception) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return str(error) if isinstance(error, TcrError) else f"{type(error).__name__}: {' '.join(lines[:2])[:500]}"


def run_job(_: None, job: Job) -> Done:
    data, name = job.data, str(job.data.config.name)
    try:
        with tempfile.TemporaryDirectory(prefix="tcr-run-") as scratch:
            draft, split = Path(scratch), data.split(job.number)
            if data.config.report.baselines_only:
                scores = {"test": scores_on(data.rows(split.test), _baselines(data, split)), "versions": versions()}
                folder.write_json(
                    draft / folder.SUMMARY,
                    plain({"format_version": folder.FORMAT} | scores | data.provenance(job.number)),
                )
            else:
                _retrofit(job, split, draft)
            return Done(name, job.number, {file.name: file.read_bytes() for file in draft.iterdir()})
    except Exception as error:  # whatever one dataset does, the others go on
        return Done(name, job.number, error=describe(error))
