"""The verdict in words that agree with its test."""

from tcr_automl.verdict.confirmation import Confirmation
from tcr_automl.verdict.decision import WORTHWHILE, Decision
from tcr_automl.verdict.paired_test import Sample


def percent(share: float) -> str:
    return f"{share:.1%}" if abs(share) >= 0.001 else f"{share:.2%}"


def where(confirmation: Confirmation, count: int, holdout_name: str = "", holdout_rows: int = 0) -> str:
    """`count` is the number of confirmation rows that had no copy in training."""
    splits = len(confirmation.splits)
    match confirmation.basis:
        case "holdout":
            rows = f"{f'{count:,} of ' if count < holdout_rows else ''}the {holdout_rows:,} rows of {holdout_name}"
        case "unseen":
            rows = f"{count:,} rows that AutoML and the search held out"
        case "time":
            rows = f"the latest {count:,} rows{f' in {splits} stretches' if splits > 1 else ''}"
        case "groups":
            rows = f"{count:,} rows of held-out groups"
        case _:
            rows = f"{count:,} rows by nested cross-validation" if splits > 1 else f"a held-out fold of {count:,} rows"
    refitted = ", with the leader trained again without them" if confirmation.leader_evidence == "refit" else ""
    return f"measured on {rows}{refitted}"


def _totals(sample: Sample, decision: Decision, leader_bias: float) -> str:
    size = abs(sample.y) @ sample.weights / sample.weights.sum()
    ours, leaders = sample.bias(decision.contender.predictions) / size, leader_bias / size
    return f"its predicted total is off by {ours:+.0%}, and the leader's by {leaders:+.0%}"


def sentence(
    decision: Decision, sample: Sample, *, engine: str, place: str, min_gain: float, leader_bias: float
) -> str:
    gain, loss = decision.contender.gain, sample.loss.label
    model = "the stack" if decision.contender.is_stack else f"the retrofitted {engine}"
    size = f"{percent(abs(gain.value))} {'below' if gain.value >= 0 else 'above'} the leader's"
    if decision.promoted:
        return f"Promoted {model}: its {loss} is {size} (at least {percent(gain.least)}, at 95% confidence), {place}."
    match decision.objection:
        case "total":
            reason = f", but {_totals(sample, decision, leader_bias)}"
        case "small":
            reason = f", and a gain under {percent(WORTHWHILE)} is not worth a new model"
        case "copies":
            reason = ", but it does worse once the rows that repeat training rows are counted"
        case _ if gain.value > 0:
            reason = f", which does not prove a gain{f' above {percent(min_gain)}' if min_gain else ''}"
        case _:
            reason = ""
    return f"Kept the leader: {model}'s {loss} is {size}, {place}{reason}."


def same_period(date_column: str) -> str:
    return (
        "This speaks of rows from the same period as the training rows; to judge on later ones, pass "
        f"time_column={date_column!r}."
    )


def unmeasured(needed_budget: float) -> str:
    return (
        "Kept the leader: it has seen the confirmation rows, and the budget has no room to train it again without "
        f"them. A holdout would settle it, or time_budget={needed_budget:g}."
    )


def out_of_time(budget: float, needed_budget: float) -> str:
    return (
        f"Kept the leader: a time budget of {budget:g} s cannot fit reading these rows and training one model on "
        f"them; time_budget={needed_budget:g} would do."
    )
