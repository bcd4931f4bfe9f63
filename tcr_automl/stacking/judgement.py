"""Takes the verdict's decision, and makes the model that it names."""

from dataclasses import dataclass, replace

import numpy as np

from tcr_automl.boosting.losses import estimates_mean
from tcr_automl.clock import Deadline
from tcr_automl.errors import NotApplicable
from tcr_automl.problem.models import Baseline, Stack, Term
from tcr_automl.problem.options import Options
from tcr_automl.problem.protocols import Loaded, Setup
from tcr_automl.stacking.baselines import Baselines
from tcr_automl.stacking.final_fits import FinalFits
from tcr_automl.stacking.finalists import PATIENCE
from tcr_automl.verdict.decision import WALK, WALK_FROM_PARTS, Decision, Evidence, decide
from tcr_automl.verdict.looks import Look
from tcr_automl.verdict.paired_test import Sample


@dataclass(frozen=True)
class Judgement:
    decision: Decision | None = None  # There is none if the leader, or every member, could not be measured.
    stack: Stack | None = None
    notes: tuple[str, ...] = ()


def stack_terms(
    summands: tuple[Term, ...], members: dict[str, tuple[Term, ...]], shares: dict[str, float], step: float
) -> tuple[Term, ...]:
    kept = [term.times(1 - step) for term in summands if step < 1]
    return (*kept, *(term.times(step * share) for kind, share in shares.items() for term in members[kind]))


def _steps(leader: Baseline) -> tuple[float, ...]:
    if leader.is_kept_whole:
        return WALK
    return WALK_FROM_PARTS if leader.summands else (1.0,)


def _register(setup: Setup, loaded: Loaded, fits: FinalFits, step: float, deadline: Deadline) -> Stack:
    members = {kind: model.terms for kind, model in fits.built.items()}
    terms = stack_terms(setup.leader.summands, members, fits.shares, step)
    expected = step * np.sum([share * fits.built[kind].probed for kind, share in fits.shares.items()], axis=0)
    if step < 1:
        expected += (1 - step) * loaded.measurer.predict(setup.leader, fits.probed_rows, deadline).summed
    return loaded.builder.stack(terms, fits.probed_rows, expected, deadline)


def judge(
    setup: Setup,
    loaded: Loaded,
    sample: Sample,
    with_copies: Sample | None,
    baselines: Baselines,
    fits: FinalFits,
    options: Options,
    look: Look,
    deadline: Deadline,
) -> Judgement:
    mix = fits.mix if options.stack else None
    if baselines.leader is None or (fits.challenger is None and mix is None):
        return Judgement()
    evidence = Evidence(
        sample,
        baselines.leader.whole,
        fits.challenger,
        mix,
        summands=baselines.leader.summed,
        steps=_steps(setup.leader),
        luck=baselines.luck,
        estimates_mean=estimates_mean(setup.recipe.params),
        with_copies=with_copies,
        level=look.level,
    )
    decision = decide(evidence, options.min_gain)
    if not decision.promoted or decision.contender.step is None:
        return Judgement(decision)
    try:
        return Judgement(decision, _register(setup, loaded, fits, decision.contender.step, deadline.at_least(PATIENCE)))
    except NotApplicable as error:
        alone = None if fits.challenger is None else decide(replace(evidence, mix=None), options.min_gain)
        return Judgement(alone, notes=(f"A stack proved a gain, but could not be registered: {error}",))
