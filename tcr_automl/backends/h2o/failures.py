"""Tells what went wrong with a request to H2O: whether it may pass, and its cause in a few words."""

import re
from collections.abc import Iterator

from h2o.exceptions import H2OServerError
from requests.exceptions import RequestException, SSLError, Timeout

from tcr_automl.errors import TcrError

BUSY = (429, 502, 503, 504)  # A proxy gives these statuses while the cluster behind it is slow or out of reach.
NOT_ALLOWED = (401, 403)
LONGEST_CAUSE = 300


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then those that led to it."""
    # Python also links an error to one that was being handled at the time, such as ours during a cleanup.
    while error and not isinstance(error, TcrError):
        yield error
        error = error.__cause__ or error.__context__


def _has(error: BaseException, kind: type[BaseException]) -> bool:
    return any(isinstance(one, kind) for one in _chain(error))


def _status(error: BaseException) -> int | None:
    found = re.match(r"HTTP (\d+)", str(error)) if isinstance(error, H2OServerError) else None
    return int(found[1]) if found else None


def is_refused(error: BaseException) -> bool:
    """Whether nothing listens at the address."""
    return _has(error, ConnectionRefusedError)


def may_pass(error: BaseException) -> bool:
    """Whether the fault lies on the way to H2O, so that the same request may get through later."""
    return _status(error) in BUSY or (_has(error, RequestException) and not _has(error, SSLError))


def first_line(message: object) -> str:
    """H2O's messages go on with a stack trace, the request, and sometimes the rows that it could not read."""
    return str(message).strip().partition("\n")[0][:LONGEST_CAUSE].rstrip(".: ")


def cause(error: BaseException) -> str:
    if _has(error, SSLError):
        reason = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "no HTTPS connection was made"
        return f"{reason} (REQUESTS_CA_BUNDLE can name a file of certificates to trust)"
    if _has(error, Timeout) or _has(error, TimeoutError):
        return "the request timed out"
    if is_refused(error):
        return "the connection was refused"
    if _has(error, RequestException):
        system_errors = [one.strerror for one in _chain(error) if isinstance(one, OSError) and one.strerror]
        return f"the connection failed ({system_errors[0]})" if system_errors else "the connection was dropped"
    if _status(error) in NOT_ALLOWED:
        return f"it refuses the user name or the password ({first_line(error)})"
    if refused_setting := re.search(r"ERRR on field: _?(.+)", str(error)):
        return first_line(refused_setting[1])
    if reported := re.search(r"^\s*Error: (.+)", str(error), re.MULTILINE):
        return first_line(reported[1])
    return first_line(error)
