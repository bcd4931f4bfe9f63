"""Chooses between the outcome of a search and that of its continuation."""

from dataclasses import replace

import polars as pl

from tcr_automl.outcome.outcome import Outcome
from tcr_automl.verdict.looks import Look

NO_BETTER = "Going on found no better model, so the earlier one stands."
TOO_SHORT = "The time was too short to go on, so the earlier result stands."


def _merit(outcome: Outcome) -> float:
    """A model that was promoted comes before a verdict that kept the leader, and that before no verdict."""
    if outcome.decision is None:
        return -1.0
    return outcome.decision.contender.merit if outcome.promoted else 0.0


def _stricter_test(look: Look) -> str:
    return (
        f"These rows had judged an earlier attempt, so this one had to pass a stricter test, at {1 - look.level:.2%} "
        "confidence."
    )


def continued(earlier: Outcome, later: Outcome) -> Outcome:
    """The later outcome, unless the earlier one has the better model. Either way it holds all trials."""
    if earlier.history is None:
        return later
    if later.history is None:
        return replace(earlier, notes=(*earlier.notes, TOO_SHORT))
    trials = later.trials.with_columns(pl.col("ended") + earlier.history.seconds)
    if _merit(earlier) > _merit(later):
        notes = tuple(dict.fromkeys((*earlier.notes, NO_BETTER)))
        return replace(earlier, trials=trials, history=later.history, seconds=later.seconds, notes=notes)
    if later.decision and not later.promoted and earlier.history.next_look != Look():
        later = replace(later, verdict=f"{later.verdict} {_stricter_test(earlier.history.next_look)}")
    return replace(later, trials=trials)
