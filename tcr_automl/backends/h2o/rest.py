"""Calls to H2O's REST API, which leave no keys behind and can stop at a deadline."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import h2o
from h2o.exceptions import H2OResponseError

from tcr_automl.backends.h2o.failures import first_line
from tcr_automl.backends.h2o.link import SILENCE_SECONDS
from tcr_automl.backends.h2o.link import quiet as quiet
from tcr_automl.clock import Deadline
from tcr_automl.errors import ClusterError, OutOfTime

UNDER_WAY = ("CREATED", "RUNNING", "CANCEL_PENDING")
FIRST_PAUSE, LONGEST_PAUSE = 0.004, 0.05  # Most jobs end within a few polls, and the time budget pays for each pause.


def new_key(purpose: str) -> str:
    return f"tcr_{purpose}_{secrets.token_hex(6)}"


def key_of(reference: Any) -> str | None:
    """The name in one of H2O's references to a key."""
    return reference["name"] if isinstance(reference, dict) else reference


def remove(key: str) -> None:
    # A cluster that is gone holds nothing, and must not hide the error that we may be handling.
    with suppress(ClusterError), quiet():
        h2o.api(f"DELETE /3/DKV/{key}")


@contextmanager
def temporary(purpose: str) -> Iterator[str]:
    key = new_key(purpose)
    try:
        yield key
    finally:
        remove(key)


@quiet()
def describe_frame(key: str | None) -> dict[str, Any] | None:
    """`rows` and `columns` of a frame, or None when there is none under the key."""
    if key is None:
        return None
    try:
        frame: dict[str, Any] = h2o.api(f"GET /3/Frames/{key}/light", data={"row_count": 1})["frames"][0]
    except H2OResponseError:
        return None
    # A frame that shared its columns with a removed one stays listed, but has lost them.
    return frame if all(frame["columns"]) else None


@quiet()
def assign(key: str, expression: str) -> None:
    """Stores the frame that a Rapids expression gives. It shares no data with the frames that it came from."""
    h2o.rapids(f"(assign {key} {expression})")


def _ended(key: str, deadline: Deadline) -> dict[str, Any]:
    """The job's last state."""
    pause = FIRST_PAUSE
    while True:
        time.sleep(pause := min(pause * 1.3, LONGEST_PAUSE))
        job: dict[str, Any] = h2o.api(f"GET /3/Jobs/{key}")["jobs"][0]
        if job["status"] not in UNDER_WAY:
            return job
        deadline.check()


def cancel(job: dict[str, Any]) -> None:
    """Cancels a job and sees it to its end, since the keys of one that still runs cannot be removed."""
    with suppress(ClusterError, OutOfTime), quiet():
        h2o.api(f"POST /3/Jobs/{job['key']['name']}/cancel")
        _ended(job["key"]["name"], Deadline.after(SILENCE_SECONDS))


@quiet()
def finish(job: dict[str, Any], deadline: Deadline) -> None:
    """Waits for a job. One that outlasts the deadline, or is interrupted, is cancelled."""
    try:
        job = _ended(job["key"]["name"], deadline)
    except BaseException:
        cancel(job)
        raise
    if job["status"] != "DONE":
        raise ClusterError(
            f"H2O could not finish '{job['description']}': {first_line(job['exception'] or job['status'])}."
        )
