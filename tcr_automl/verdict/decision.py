"""Decides, from predictions for the confirmation rows alone, which model to hand back."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Literal

import numpy as np

from tcr_automl.verdict.looks import FIRST_LEVEL
from tcr_automl.verdict.luck import Luck
from tcr_automl.verdict.paired_test import Gain, Sample

WALK = tuple(np.arange(1, 21) / 20)
# Where a stack cannot hold the whole leader, a small step is no small change from it, so the walk starts further out.
WALK_FROM_PARTS = (0.6, 0.8, 1.0)
WORTHWHILE = 0.002  # A smaller gain does not pay for a new or a larger model.
TOTAL_TOLERANCE = 0.03  # A predicted total may be this share of the actual one further off than the leader's.

Objection = Literal["unproven", "small", "total", "copies"]


@dataclass(frozen=True)
class Evidence:
    """Predictions for the confirmation rows, by models that never saw them."""

    sample: Sample
    leader: np.ndarray
    challenger: np.ndarray | None
    mix: np.ndarray | None = None  # It is the mix of our members that the search chose.
    summands: np.ndarray | None = None  # It is the part of the leader that a stack may keep.
    steps: tuple[float, ...] = WALK
    luck: Luck | None = None  # There is none when the deployed models are themselves judged.
    estimates_mean: bool = True
    with_copies: Sample | None = None  # It also counts the rows whose copy was trained on, as new rows may repeat too.
    level: float = FIRST_LEVEL


@dataclass(frozen=True)
class Contender:
    """The challenger alone, or the stack that goes `step` of the way from the leader to the mix."""

    step: float | None
    predictions: np.ndarray = field(repr=False)
    gain: Gain
    keeps_total: bool
    log_ratio_with_copies: float

    @property
    def is_stack(self) -> bool:
        return self.step is not None

    @property
    def merit(self) -> float:
        """Its gain as a log ratio, whether or not new rows will repeat the training rows."""
        return min(self.gain.log_ratio, self.log_ratio_with_copies)


@dataclass(frozen=True)
class Decision:
    contender: Contender  # It is the winner, or else the model whose case the verdict reports.
    objection: Objection | None
    challenger_is_proven: bool  # It would be promoted if there were no stack.

    @property
    def promoted(self) -> bool:
        return self.objection is None


def keeps_total(sample: Sample, new: np.ndarray, old: np.ndarray) -> bool:
    """Whether the `new` predictions add up to the actual total about as well as the `old` do."""
    size = np.average(np.abs(sample.y), weights=sample.weights)
    return bool(abs(sample.bias(new)) - abs(sample.bias(old)) <= TOTAL_TOLERANCE * size)


def _contender(evidence: Evidence, predictions: np.ndarray, step: float | None) -> Contender:
    sample, leader, luck = evidence.sample, evidence.leader, evidence.luck
    gain = luck.allowed_for(sample, predictions, leader, step or 1.0) if luck else sample.gain(predictions, leader)
    total_is_kept = not evidence.estimates_mean or keeps_total(sample, predictions, leader)
    with_copies = evidence.with_copies.gain(predictions, leader) if evidence.with_copies else gain
    return Contender(step, predictions, replace(gain, level=evidence.level), total_is_kept, with_copies.log_ratio)


def _stacks(evidence: Evidence) -> Iterator[Contender]:
    if evidence.mix is not None:
        start = evidence.leader if evidence.summands is None else evidence.summands
        for step in evidence.steps:
            yield _contender(evidence, start + step * (evidence.mix - start), float(step))


def _objection(contender: Contender, min_gain: float) -> Objection | None:
    if not contender.keeps_total and contender.gain.value > 0:
        return "total"
    if not contender.gain.least > min_gain:
        return "unproven"
    if contender.gain.value < WORTHWHILE:
        return "small"
    return "copies" if contender.merit <= 0 else None


def decide(evidence: Evidence, min_gain: float = 0.0) -> Decision:
    """Walks from the leader towards the mix until a step proves no gain, and takes the best step that proved one.

    The steps are tested in a fixed order and the first failure ends the walk, so their number does not raise the rate
    of false promotions. The challenger alone is preferred when it is as good.
    """
    challenger = None if evidence.challenger is None else _contender(evidence, evidence.challenger, None)
    walked = list(takewhile(lambda stack: stack.gain.least > 0 and stack.keeps_total, _stacks(evidence)))
    acceptable = [stack for stack in walked if not _objection(stack, min_gain)]
    best = max(acceptable or walked, key=lambda stack: stack.merit, default=None)
    challenger_is_proven = challenger is not None and not _objection(challenger, min_gain)
    if challenger and challenger_is_proven:
        stack_is_better = acceptable and best and best.merit > challenger.merit + WORTHWHILE
        best = best if stack_is_better else challenger
    reported = best or challenger or next(_stacks(evidence))
    return Decision(reported, _objection(reported, min_gain), challenger_is_proven)
