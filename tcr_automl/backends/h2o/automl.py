"""Runs AutoML on a table, and afterwards removes all that it made and nothing else."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import h2o
import polars as pl
from h2o.automl import H2OAutoML
from h2o.exceptions import H2OResponseError, H2OTypeError, H2OValueError

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.errors import ClusterError, TcrError

DEFAULT_SECONDS = 60


def automl_keys() -> set[str]:
    """The settings of H2OAutoML that a config may give."""
    return set(inspect.signature(H2OAutoML.__init__).parameters) - {"self", "kwargs", "project_name"}


def _forget(project: str, run: Any) -> None:
    """Every key of the run holds its project's name, or the id that AutoML gave to it."""
    with suppress(ClusterError), rest.quiet():
        for job in h2o.api("GET /3/Jobs")["jobs"]:
            if job["status"] in rest.UNDER_WAY and project in (rest.key_of(job["dest"]) or ""):
                rest.cancel(job)
        marks = [project]
        with suppress(H2OResponseError):
            state = h2o.api(f"GET /99/AutoML/{run.key}")
            marks += re.findall(r"^AutoML_\d+_\d{8}_\d+(?=_)", rest.key_of(state["training_frame"]) or "")
            h2o.api(f"DELETE /3/DKV/{run.key}", data={"cascade": True})
        for key in frames.all_keys():
            if any(mark in key for mark in marks):
                rest.remove(key)


@contextmanager
def trained(
    table: pl.DataFrame, target: str, predictors: list[str], settings: dict[str, Any], **columns: str | None
) -> Iterator[Any]:
    """`columns` are `weights_column` and `fold_column`."""
    project = rest.new_key("run")
    limited = "max_runtime_secs" in settings or "max_models" in settings
    defaults = {"keep_cross_validation_predictions": True, "verbosity": None}
    defaults |= {} if limited else {"max_runtime_secs": DEFAULT_SECONDS}  # type: ignore[dict-item]
    try:
        run = H2OAutoML(project_name=project, **defaults | settings)
    except (H2OTypeError, H2OValueError, AssertionError) as error:
        raise TcrError(f"H2OAutoML refuses the automl settings: {error}") from error
    try:
        with rest.quiet():
            frame = frames.upload(table, f"{project}_rows")
            run.train(x=predictors, y=target, training_frame=frame, **columns)
            yield run
    finally:
        _forget(project, run)
