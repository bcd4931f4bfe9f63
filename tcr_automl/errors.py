"""The errors that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class TcrError(ValueError):
    """Base of every error caused by the user's input. The message names the cause and the remedy."""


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
