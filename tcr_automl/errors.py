"""The errors that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class TcrError(ValueError):
    """Base of every error caused by the user's input. The message names the cause and the remedy.

    Example:
        >>> from tcr_automl import dense_weights
        >>> dense_weights([1, 2, 3], alpha=-1)
        Traceback (most recent call last):
        tcr_automl.errors.TcrError: denseweight's alpha must be a number from 0 to 10; got -1.
    """


class NotApplicable(TcrError):
    """A method has nothing to work with on these rows."""


class OutOfTime(Exception):
    """A deadline passed. The pipeline turns this into a status or a verdict, so callers never see it."""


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
