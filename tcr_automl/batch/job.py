"""One split of one dataset: AutoML, the retrofit, then the test rows. It runs here or on a Dask worker."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tcr_automl import logs, pipeline, scratch
from tcr_automl.analysis.baselines import baseline_predictions
from tcr_automl.api import retrofit
from tcr_automl.backends.h2o import all_rows, automl, frames, rest, session
from tcr_automl.backends.h2o.backend import H2OBackend
from tcr_automl.backends.h2o.board import read_board
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.batch.prepare import Prepared
from tcr_automl.batch.splits import group_folds
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline, now
from tcr_automl.errors import NotApplicable
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import LEADER, Term
from tcr_automl.problem.problem import moments
from tcr_automl.report.findings import BatchRun
from tcr_automl.report.summary import plain, scores_on, versions
from tcr_automl.result import folder
from tcr_automl.result.deployed import Deployed, weight_columns
from tcr_automl.result.result import Result
from tcr_automl.search.members import CHALLENGER
from tcr_automl.stacking.judgement import stack_terms
from tcr_automl.verdict.paired_test import Sample


@dataclass(frozen=True)
class Job:
    data: Prepared
    number: int
    is_remote: bool = False  # A worker outlives the batch and never learns of its end, so it keeps no H2O running.


@dataclass(frozen=True)
class Done:
    """Files travel as bytes, since a worker may share no disk with us."""

    name: str
    number: int
    files: dict[str, bytes] = field(default_factory=dict)
    error: str | None = None
    trace: str = ""  # It is the traceback of the error, for the log.


def _baselines(data: Prepared, split: Split) -> dict[str, np.ndarray]:
    report, found = data.config.report, {}
    for name in report.baselines:
        with suppress(*([] if report.baselines_only else [NotApplicable])):  # the comparison gives the reason
            found[name] = baseline_predictions(name, data.rows(split.train), data.rows(split.test).features, report.tau)
    return found


def _with_folds(data: Prepared, table: pl.DataFrame) -> tuple[pl.DataFrame, str | None]:
    """The table with the folds that AutoML is to use, and the name of their column."""
    if name := data.config.fold_column:
        return table.with_columns(table[name].fill_null(strategy="forward")), name
    folds = group_folds(table, data.config)
    return (table, None) if folds is None else (table.with_columns(folds), folds.name)


def _automl(data: Prepared, table: pl.DataFrame) -> Any:
    config, (table, fold_column) = data.config, _with_folds(data, table)
    settings = {"seed": config.retrofit.seed} | config.automl
    columns = {"weights_column": config.weights_column, "fold_column": fold_column}
    return automl.trained(table, data.target, data.predictors, settings, **columns)


def _winner_again(data: Prepared, run: Any, outcome: Outcome, cleanup: ExitStack) -> Deployed:
    frame = frames.upload(_with_folds(data, data.table)[0], cleanup.enter_context(rest.temporary("all_rows")))
    backend = H2OBackend(run, outcome.options, cleanup.enter_context(Workshop()), training_frame=frame)
    loaded, measurer = backend.load_for_training(Deadline())
    step = outcome.decision and outcome.decision.contender.step
    kinds = outcome.shares if step else [CHALLENGER]
    members = pipeline.refit(loaded, outcome.options, {kind: outcome.finalists[kind] for kind in kinds})
    if not step:
        terms = members[CHALLENGER]
        return Deployed(terms[0].model, terms, weight_columns(loaded.problem, terms, is_stack=False))
    summands = outcome.setup.leader.summands if step < 1 else ()
    terms = stack_terms(all_rows.leader_again(summands, measurer), members, outcome.shares, step)
    stack = all_rows.stack_again(terms, (1 - step) * all_rows.intercept_of(summands), loaded.builder, loaded.problem.n)
    return Deployed(stack.model, terms, weight_columns(loaded.problem, terms, is_stack=True))


def _leader_again(data: Prepared, outcome: Outcome, cleanup: ExitStack) -> Deployed:
    leader = read_board(cleanup.enter_context(_automl(data, data.table)), outcome.options.metric).leader
    weights = pl.DataFrame({"weight": data.rows(np.arange(data.table.height)).weights})
    return Deployed(leader, (Term(leader.model_id, LEADER, leader),), weights)


def _refitted(data: Prepared, run: Any, result: Result, cleanup: ExitStack) -> Deployed:
    """The winner on all rows. For a kept leader, AutoML runs again."""
    outcome = result.outcome
    again = _winner_again(data, run, outcome, cleanup) if result.promoted else _leader_again(data, outcome, cleanup)
    searched = result.deployed().rows.drop(pl.selectors.starts_with("weight"))
    rows = pl.DataFrame({"row": data.row_numbers}).hstack(again.rows).join(searched, on="row", how="left").sort("row")
    return replace(again, rows=rows)


def _tested(job: Job, split: Split, outcome: Outcome) -> BatchRun:
    data, setup, test = job.data, outcome.setup, job.data.rows(split.test)
    groups, time_column = data.groups, data.config.retrofit.time_column
    times = moments(data.table[time_column][split.test]) if time_column and not data.given_test else None
    units = split.test if groups is None else groups[split.test]
    sample = Sample.clustered(outcome.loss, test.y, test.weights, units, times)
    models = {"leader": setup.leader, "source": setup.source, "challenger": outcome.challenger, "stack": outcome.stack}
    predictions = frames.predict_table({name: one.model for name, one in models.items() if one}, test.features)
    title, provenance = str(data.config.name), data.provenance(job.number)
    predictions |= _baselines(data, split)
    row_numbers, places = data.row_numbers[split.train], data.places(split.train)
    return BatchRun(title, provenance, row_numbers, test, sample, predictions, places)


def _retrofit(job: Job, split: Split, draft: Path) -> None:
    data, config = job.data, job.data.config
    with session.cluster(**dict(config.h2o)), ExitStack() as cleanup:
        start = now()
        run = cleanup.enter_context(_automl(data, data.table[split.train]))
        seconds = {"automl": now() - start}
        outcome = retrofit(run, progress=False, **dict(config.retrofit)).outcome
        finished, notes = now(), [*data.notes, *outcome.notes]
        for model in outcome.new_models:
            cleanup.callback(rest.remove, model.name)
        if config.refit and not job.number:
            notes.append(
                f"The saved model was trained again on all {data.table.height:,} rows, so the test scores are not "
                "its own."
            )
        outcome = replace(outcome, notes=tuple(notes), seconds=outcome.seconds | seconds)
        result = Result(outcome, _tested(job, split, outcome))
        result.add_baselines(config.report.baselines, tau=config.report.tau)
        if job.number:
            folder.write_json(draft / folder.SUMMARY, result.summary())
        else:
            result.analyse(*config.report.analyses)
            deployed = _refitted(data, run, result, cleanup) if config.refit else result.deployed()
            result.write(draft, deployed, rows=config.report.rows, since=finished)


def run_job(_: None, job: Job) -> Done:
    data, name = job.data, str(job.data.config.name)
    try:
        with scratch.folder() as parent:
            draft, split = parent / "draft", data.split(job.number)
            draft.mkdir()
            if data.config.report.baselines_only:
                scores = {"test": scores_on(data.rows(split.test), _baselines(data, split)), "versions": versions()}
                folder.write_json(
                    draft / folder.SUMMARY,
                    plain({"format_version": folder.FORMAT} | scores | data.provenance(job.number)),
                )
            else:
                _retrofit(job, split, draft)
            return Done(name, job.number, folder.read_files(draft))
    except Exception as error:  # whatever one dataset does, the others go on
        return Done(name, job.number, error=logs.describe(error), trace=logs.trace(error))
    finally:
        if job.is_remote:
            session.stop_when_idle()
