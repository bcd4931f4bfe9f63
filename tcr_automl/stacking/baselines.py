"""Measures the leader and the source on the confirmation rows. Nothing is inferred from another model."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.problem.models import Baseline, Predicted
from tcr_automl.problem.protocols import Measurer
from tcr_automl.search.plan import LEADER_REFIT_SHARE, Plan
from tcr_automl.stacking.finalists import PATIENCE
from tcr_automl.verdict.confirmation import sample_of
from tcr_automl.verdict.luck import Luck, variance_between_fits

REFIT_PATIENCE = 2  # A refit may take this multiple of its share, since a short search is better than no verdict.
SOURCE_REFIT_SHARE = 0.04  # The source serves the attribution alone, so it gets little time.


@dataclass(frozen=True)
class Baselines:
    """Predictions for the confirmation rows. None could not be afforded."""

    leader: Predicted | None
    source: np.ndarray | None
    luck: Luck | None
    leader_out_of_fold: np.ndarray | None  # They cover all training rows, and are given only if they can be trusted.


def _refitted(measurer: Measurer, baseline: Baseline, plan: Plan, share: float, deadline: Deadline) -> Predicted | None:
    splits, until = plan.confirmation.splits, deadline.share(share * REFIT_PATIENCE)
    if measurer.refit_seconds(baseline) * len(splits) <= until.left:
        with suppress(OutOfTime):
            pool = plan.costs.trainer.pool
            return Predicted.joined(list(pool.map(lambda split: measurer.refit(baseline, split, until), splits)))
    return None


def _luck(plan: Plan, leader: Predicted | None, source: Predicted | None) -> Luck | None:
    """`leader` and `source` are out-of-fold predictions, whose folds show how much one fit differs from the next."""
    problem, splits = plan.costs.trainer.problem, plan.confirmation.splits
    if problem.holdout:
        return None
    variance = 0.0
    if leader and source and problem.folds is not None:
        sample = sample_of(problem, np.arange(problem.n))
        variance = variance_between_fits(sample, problem.folds, leader.whole, source.whole)
    fits = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    is_deployed = plan.confirmation.leader_evidence == "itself"
    share = 1.0 if is_deployed else float(np.mean([len(split.train) for split in splits])) / problem.n
    return Luck(fits, problem.n, share, variance)


def measure_baselines(measurer: Measurer, plan: Plan, recorded: Predicted | None, deadline: Deadline) -> Baselines:
    """`recorded` are the leader's out-of-fold predictions."""
    setup, rows, evidence = plan.costs.setup, plan.confirmation.rows, plan.confirmation.leader_evidence
    same = setup.leader.name == setup.source.name
    if evidence == "out of fold":
        assert recorded
        source = recorded if same else measurer.out_of_fold(setup.source, deadline.at_least(PATIENCE))
        luck, for_mix = _luck(plan, recorded, source), recorded.summed if setup.leader.summands else None
        return Baselines(recorded[rows], source.whole[rows] if source else None, luck, for_mix)
    leader: Predicted | None
    if evidence == "itself":
        leader = measurer.predict(setup.leader, rows, deadline.at_least(PATIENCE))
        source = leader if same else measurer.predict(setup.source, rows, deadline.at_least(PATIENCE))
    else:
        leader = _refitted(measurer, setup.leader, plan, LEADER_REFIT_SHARE, deadline)
        source = leader if same else _refitted(measurer, setup.source, plan, SOURCE_REFIT_SHARE, deadline)
    return Baselines(leader, source.whole if source else None, _luck(plan, None, None), None)
