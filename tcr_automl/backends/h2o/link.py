"""The one place that treats the cluster as remote and fallible.

The h2o package sends each request through `H2OConnection.request`, which waits for ever and has no hook. While any
thread is within `quiet`, that method is replaced by one that guards this thread's requests and passes on all others.
"""

import copy
import logging
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import h2o
from h2o.backend import H2OConnection
from h2o.exceptions import H2OError, H2OJobCancelled, H2OResponseError
from h2o.job import H2OJob
from requests import RequestException

from tcr_automl.backends.h2o import failures
from tcr_automl.errors import ClusterError

SILENCE_SECONDS = 60  # This outlasts a long garbage collection. The connection's own `timeout_interval` overrides it.
POLL_SHARE = 0.2  # A poll gets this share of that time, so that one which is lost on the way can be sent again.
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
POLL = "GET /3/Jobs/"
# Any other request starts a job, and may have done so even if its answer was lost.
REPEATABLE = re.compile(r"GET |DELETE |POST /\d+/(Rapids|PostFile|ParseSetup|sessions|Jobs/)")
FAILED_JOB = re.compile(r"Job with key \S+ failed with an exception: (.*)")

log = logging.getLogger(__name__)


@dataclass
class _Call:
    cancelled_a_job: bool = False


_call: ContextVar[_Call | None] = ContextVar("call", default=None)
_lost: dict[str, str] = {}  # By address, why a cluster was given up. Cleaning up must not wait for it all over again.
_unguarded_request = H2OConnection.request


def is_on_this_machine(connection: Any) -> bool:
    return urlsplit(connection.base_url).hostname in ("127.0.0.1", "localhost")


def _give_up(connection: Any, message: str) -> ClusterError:
    _lost[connection.base_url] = message
    return ClusterError(message)


def _guarded_request(connection: Any, endpoint: str, *arguments: Any, **options: Any) -> Any:
    """Has a timeout, and is sent again for as long as the cluster may yet answer."""
    url, patience = connection.base_url, connection.timeout_interval or SILENCE_SECONDS
    if url in _lost:
        raise ClusterError(_lost[url])
    timed = copy.copy(connection)  # The user's connection keeps its own timeout.
    timed.timeout_interval = patience * POLL_SHARE if endpoint.startswith(POLL) else patience
    end, pause = time.monotonic() + patience, FIRST_PAUSE
    while True:
        try:
            return _unguarded_request(timed, endpoint, *arguments, **options)
        except H2OResponseError:
            raise  # This is H2O's own answer, such as that a key does not exist.
        except (H2OError, RequestException) as error:
            cause = failures.cause(error)
            log.info("%s failed: %s.", endpoint, cause)
            if failures.is_refused(error) and is_on_this_machine(connection):
                raise _give_up(connection, f"H2O is not running at {url}: {cause}.") from None
            if failures.may_pass(error) and time.monotonic() + pause > end:
                raise _give_up(connection, f"H2O at {url} gave no answer for {patience:g} s: {cause}.") from None
            if not (failures.may_pass(error) and REPEATABLE.match(endpoint)):
                raise ClusterError(f"A request to H2O at {url} failed: {cause}.") from None
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def _request(connection: Any, endpoint: str, *arguments: Any, **options: Any) -> Any:
    if (call := _call.get()) is None:
        return _unguarded_request(connection, endpoint, *arguments, **options)
    call.cancelled_a_job |= endpoint.endswith("/cancel")
    return _guarded_request(connection, endpoint, *arguments, **options)


class _SharedState:
    """What belongs to the whole process. The first call to enter changes it, and the last to leave puts it back."""

    def __init__(self) -> None:
        self._lock, self._calls, self._undo = Lock(), 0, ExitStack()

    def _replace(self, owner: type, name: str, value: Any) -> None:
        self._undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._replace(H2OConnection, "request", _request)
                self._replace(H2OJob, "__PROGRESS_BAR__", False)
                self._undo.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module=r"h2o\.")
                self._undo.callback(_lost.clear)
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._undo.close()


_shared_state = _SharedState()


@contextmanager
def quiet() -> Iterator[None]:
    """This thread's requests have timeouts and retries, and H2O's errors leave as a `ClusterError` of one sentence.

    H2O shows no progress bars and no warnings meanwhile. It also serves as a decorator, and may be nested.
    """
    with _shared_state:
        outer = _call.set(call := _Call())
        try:
            yield
        except H2OJobCancelled:
            if call.cancelled_a_job:  # The h2o package catches Ctrl-C, and cancels the job that it was waiting for.
                raise KeyboardInterrupt from None
            raise ClusterError("The job was cancelled in the H2O cluster.") from None
        except H2OError as error:
            raise ClusterError(f"H2O reports an error: {failures.cause(error)}.") from None
        except OSError as error:
            if failed := FAILED_JOB.match(str(error)):
                raise ClusterError(f"H2O could not finish a job: {failures.first_line(failed[1])}.") from None
            raise
        finally:
            _call.reset(outer)


def raise_if_lost() -> None:
    """For work that goes on without a model that failed, and so may have passed over the loss of the cluster."""
    if (connection := h2o.connection()) and connection.base_url in _lost:
        raise ClusterError(_lost[connection.base_url])
