"""The package's log, in the terminal and in a batch's folder, and errors in words that quote no row."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tcr_automl.errors import TcrError, writing_to

FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
LONGEST_MESSAGE = 300

_package = logging.getLogger("tcr_automl")


@contextmanager
def _handled_by(handler: logging.Handler, level: int) -> Iterator[None]:
    before = _package.level
    handler.setLevel(level)
    _package.setLevel(logging.INFO)
    _package.addHandler(handler)
    try:
        yield
    finally:
        _package.removeHandler(handler)
        _package.setLevel(before)


@contextmanager
def in_terminal(*, verbose: bool) -> Iterator[None]:
    """Shows warnings on standard error, or with `verbose` the whole log."""
    handler = logging.StreamHandler()
    handler.setFormatter(FORMAT if verbose else None)
    with _handled_by(handler, logging.INFO if verbose else logging.WARNING):
        yield


@contextmanager
def in_file(file: Path) -> Iterator[None]:
    """Adds the log to the end of a file."""
    with writing_to(file), closing(logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")) as handler:
        handler.setFormatter(FORMAT)
        with _handled_by(handler, logging.INFO):
            yield


def describe(error: BaseException) -> str:
    """Our own errors in full. Libraries quote data after the first line of a message, and Polars within it."""
    if isinstance(error, TcrError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0][:LONGEST_MESSAGE]
    is_shown = first_line and not type(error).__module__.startswith("polars")
    return f"{type(error).__name__}: {first_line}" if is_shown else type(error).__name__


def trace(error: BaseException) -> str:
    """The traceback of an error and of those that led to it, with each message as `describe` gives it."""
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    own = f"Traceback (most recent call last):\n{''.join(traceback.format_tb(error.__traceback__))}{describe(error)}"
    return f"{trace(earlier)}\n\nThat led to:\n\n{own}" if earlier else own
