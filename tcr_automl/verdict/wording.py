"""The verdict in plain words that agree with its test."""

from collections.abc import Iterable

from tcr_automl.problem.protocols import Setup
from tcr_automl.verdict.attribution import WeightingEffect
from tcr_automl.verdict.confirmation import Confirmation
from tcr_automl.verdict.decision import WORTHWHILE, Decision
from tcr_automl.verdict.paired_test import Sample

AUTOML_MARK = "_AutoML_"  # AutoML puts this in the name of each model that it trains.
WEIGHTING_TITLES = {
    "tcr": "TCR",
    "denseweight": "DenseWeight",
    "axil": "AXIL",
    "residual": "residual weighting",
    "smogn": "SMOGN",
}


def percent(share: float) -> str:
    return f"{share:,.1%}" if abs(share) >= 0.001 else f"{share:.2%}"


def change(gain: float) -> str:
    """What a gain does to an error. It has no sign to misread.

    >>> change(0.032), change(-0.1), change(1e-9)
    ('3.2% lower', '10.0% higher', 'the same')
    """
    size = percent(abs(gain))
    return "the same" if size == percent(0) else f"{size} {'lower' if gain > 0 else 'higher'}"


def change_between(low: float, high: float) -> str:
    """The same for an interval of gains.

    >>> change_between(-0.133, -0.068), change_between(-0.01, 0.05)
    ('6.8% to 13.3% higher', '1.0% higher to 5.0% lower')
    """
    if low < 0 < high:
        return f"{percent(-low)} higher to {percent(high)} lower"
    near, far = sorted((abs(low), abs(high)))
    return f"{percent(near)} to {percent(far)} {'lower' if high > 0 else 'higher'}"


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def leader_title(setup: Setup) -> str:
    """What the user calls the model to beat."""
    return "AutoML's best model" if AUTOML_MARK in setup.leader.name else "your original model"


def weighting_title(method: str) -> str:
    return WEIGHTING_TITLES.get(method, method)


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
    refitted = ", with both models trained again without them" if confirmation.leader_evidence == "refit" else ""
    return f"measured on {rows}{refitted}"


def _totals(sample: Sample, decision: Decision, leader: str, leader_bias: float) -> str:
    size = abs(sample.y) @ sample.weights / sample.weights.sum()
    ours, leaders = sample.bias(decision.contender.predictions) / size, leader_bias / size
    return f"its predicted total is off by {ours:+.0%}, against {leaders:+.0%} for {leader}"


def sentence(
    decision: Decision,
    sample: Sample,
    *,
    engine: str,
    place: str,
    min_gain: float,
    leader_bias: float,
    leader: str = "the leader",
) -> str:
    gain, loss = decision.contender.gain, sample.loss.label
    model = f"the new model, {'a stacked ensemble' if decision.contender.is_stack else f'a retrofitted {engine}'}"
    if decision.promoted:
        return (
            f"Promoted {model}: its {loss} is {change(gain.value)} than that of {leader} "
            f"(at least {percent(gain.least)} lower, at 95% confidence), {place}."
        )
    match decision.objection:
        case "total":
            reason = f", but {_totals(sample, decision, leader, leader_bias)}"
        case "small":
            reason = f", and a gain under {percent(WORTHWHILE)} is not worth a new model"
        case "copies":
            reason = ", but it does worse once the rows that repeat training rows are counted"
        case _ if gain.value <= 0 or change(gain.value) == change(0):
            reason = ""
        case _ if min_gain:
            reason = f", which does not prove a gain above {percent(min_gain)}"
        case _:
            reason = ", but that could be chance"
    return f"Kept {leader}: the {loss} of {model}, is {change(gain.value)} ({place}){reason}."


def weighting_sentence(effects: dict[str, WeightingEffect], tried: Iterable[str], loss: str) -> str:
    """Whether reweighting the rows helped. `effects` has those of the `tried` methods that could be tested."""
    titles = {method: weighting_title(method) for method in tried}
    if not titles:
        return "No reweighting of the rows was tried."
    helpful = [method for method, effect in effects.items() if effect.finding == "helped"]
    others = [titles[method] for method in effects if method not in helpful]
    clauses = []
    if helpful:
        best = max(helpful, key=lambda method: effects[method].gain)
        whose = "" if len(helpful) == 1 else f" with {titles[best]}"
        clauses.append(
            f"{listed(titles[method] for method in helpful)} helped, beating shuffled weights (a placebo) too: the "
            f"{loss}{whose} is {change(effects[best].gain)} than that of the same model without weights"
        )
    if others:
        basis = "" if helpful else ", compared with no weights and with shuffled weights (a placebo)"
        clauses.append(f"{listed(others)} did not clearly help{basis}")
    if untested := [title for method, title in titles.items() if method not in effects]:
        clauses.append(f"{listed(untested)} could not be tested in this run")
    return f"{capitalised('; '.join(clauses))}."


def same_period(date_column: str) -> str:
    return (
        "This holds for rows from the same period as the training rows; to judge on later ones, pass "
        f"time_column={date_column!r}."
    )


def unmeasured(leader: str, needed_budget: float) -> str:
    return (
        f"Kept {leader}: a fair test needs rows that it never saw, and the time budget was too short to train it again "
        f"without some. A holdout would settle it, or time_budget={needed_budget:g}."
    )


def unjudged(leader: str, notes: Iterable[str]) -> str:
    return " ".join([f"Kept {leader}: no new model could be judged.", *notes])


def out_of_time(leader: str, budget: float, needed_budget: float) -> str:
    return (
        f"Kept {leader}: a time budget of {budget:g} s is too short to read these rows and train one model on "
        f"them; time_budget={needed_budget:g} would do."
    )
