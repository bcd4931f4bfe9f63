"""Calls to H2O's REST API, which leave no keys behind and can stop at a deadline."""

import secrets
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import h2o
from h2o.exceptions import H2OError, H2OResponseError
from h2o.job import H2OJob

from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime, TcrError


def new_key(purpose: str) -> str:
    return f"tcr_{purpose}_{secrets.token_hex(6)}"


def key_of(reference: Any) -> str | None:
    """The name in one of H2O's references to a key."""
    return reference["name"] if isinstance(reference, dict) else reference


def remove(key: str) -> None:
    with suppress(
        H2OError
    ):  # a cluster that is gone holds nothing, and must not hide the error that we may be handling
        h2o.api(f"DELETE /3/DKV/{key}")


@contextmanager
def temporary(purpose: str) -> Iterator[str]:
    key = new_key(purpose)
    try:
        yield key
    finally:
        remove(key)


def describe_frame(key: str | None) -> dict[str, Any] | None:
    """`rows` and `columns` of a frame, or None when there is none under the key."""
    if key is None:
        return None
    try:
        frame: dict[str, Any] = h2o.api(f"GET /3/Frames/{key}/light", data={"row_count": 1})["frames"][0]
    except H2OResponseError:
        return None
    return frame


def assign(key: str, expression: str) -> None:
    """Stores the frame that a Rapids expression gives. It shares no data with the frames that it came from."""
    h2o.rapids(f"(assign {key} {expression})")


def finish(job: dict[str, Any], deadline: Deadline) -> None:
    """Waits for a job. One that outlasts the deadline, or is interrupted, is cancelled and seen to its end."""
    key, pause = job["key"]["name"], 0.004

    def state() -> dict[str, Any]:
        nonlocal pause
        time.sleep(pause := min(pause * 1.3, 0.05))
        found: dict[str, Any] = h2o.api(f"GET /3/Jobs/{key}")["jobs"][0]
        return found

    try:
        while (job := state())["status"] in ("CREATED", "RUNNING"):
            deadline.check()
    except (OutOfTime, KeyboardInterrupt):
        h2o.api(f"POST /3/Jobs/{key}/cancel")
        while state()["status"] in ("CREATED", "RUNNING", "CANCEL_PENDING"):
            pass
        raise
    if job["status"] != "DONE":
        raise TcrError(f"H2O could not finish '{job['description']}': {job['exception'] or job['status']}")


@contextmanager
def quiet() -> Iterator[None]:
    """Without H2O's progress bars and warnings. The user's setting comes back afterwards."""
    shown = H2OJob.__PROGRESS_BAR__
    H2OJob.__PROGRESS_BAR__ = False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"h2o\.")
            yield
    finally:
        H2OJob.__PROGRESS_BAR__ = shown
