"""Shares the 5% of false promotions among all the looks that a continued search takes at one set of rows."""

from dataclasses import dataclass

from tcr_automl.verdict.paired_test import LEVEL

FIRST_LEVEL = 0.04  # Most searches are never continued, so the first look gets most of the share.


@dataclass(frozen=True)
class Look:
    """The level of one look's test, and what is kept back for later ones."""

    level: float = FIRST_LEVEL
    reserve: float = LEVEL - FIRST_LEVEL

    def next(self, *, promoted: bool) -> Look:
        """A promotion passes its level on: either it was right, or the error has been made already.

        A look that promotes nothing has spent its level, and the next gets half of the reserve.

        >>> round(Look().next(promoted=False).level, 3)
        0.005
        """
        return self if promoted else Look(self.reserve / 2, self.reserve / 2)
