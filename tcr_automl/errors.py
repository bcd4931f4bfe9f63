"""The errors that users can act on."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class TcrError(ValueError):
    """Base of every error that the user can act on. The message names the cause and the remedy.

    Example:
        >>> from tcr_automl import dense_weights
        >>> dense_weights([1, 2, 3], alpha=-1)
        Traceback (most recent call last):
        tcr_automl.errors.TcrError: denseweight's alpha must be a number from 0 to 10; got -1.
    """


class NotApplicable(TcrError):
    """A method has nothing to work with on these rows."""


class ClusterError(TcrError):
    """H2O or Dask failed, or cannot be reached. The input may well be sound, so the same call may work later."""


class OutOfTime(Exception):
    """A deadline passed. The pipeline turns this into a status or a verdict, so callers never see it."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Names the place that has no room left, which the system's own error does not."""
    try:
        yield
    except TcrError:
        raise
    except Exception as error:
        # Polars gives the system's number in its message alone.
        in_message = re.search(r"\(os error (\d+)\)", str(error))
        number = int(in_message[1]) if in_message else getattr(error, "errno", None)
        if number not in NO_ROOM:
            raise
        raise TcrError(f"Cannot write to {path}: {os.strerror(number)}. Make room there, and try again.") from error


def suggestion(name: object, valid: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the nearest valid one.

    >>> suggestion("Prise", ["area", "price"])
    "Did you mean 'price'?"
    """
    by_case = {candidate.casefold(): candidate for candidate in valid}
    if nearest := get_close_matches(str(name).casefold(), by_case, n=1):
        return f"Did you mean {by_case[nearest[0]]!r}?"
    shown = ", ".join(map(repr, list(by_case.values())[:20]))
    return f"Choose from {shown}{', ...' if len(by_case) > 20 else ''}."
