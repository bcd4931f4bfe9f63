"""The chosen members, sized to the time that is left, and how each kind is built and confirmed."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.networks.network import Network
from tcr_automl.portable.model import NativeMember
from tcr_automl.problem.models import Term
from tcr_automl.problem.protocols import Builder
from tcr_automl.search.budget import LEAST_ROUNDS, Costs, with_fewer_rounds
from tcr_automl.search.members import CHALLENGER, Member, NetworkMember, Selection, fit_network
from tcr_automl.search.refinement import slowed
from tcr_automl.search.remeasure import FRESH
from tcr_automl.search.trainer import Candidate, Trainer

LINEAR_PART, ON_RESIDUALS = "linear", "trees on residuals"
PATIENCE = 120  # A backend that takes longer than this over a small request has stopped answering.
LEAST_CHALLENGER_SHARE = 0.3  # The challenger is handed over in any case, so it always gets this claim on the time.
FURTHER_EPOCHS = 0.5  # On the final rows, a network goes on for this share of the epochs that it had.
NETWORK_OVERHEAD = 0.4  # Registering a network takes about these seconds.
FINAL_JOBS = 3  # Cores are shared as if so many final fits ran at once.


@dataclass(frozen=True, eq=False)
class StandIn:
    """A member's predictions for a split's test rows, by a fit that never saw them."""

    predictions: np.ndarray
    members: tuple[NativeMember, ...] = ()  # Their sum made the predictions, unless a model of the backend's did.


Confirmed = Callable[[float], StandIn]  # It takes the share of its rounds that the deployed model got.


@dataclass(frozen=True)
class Native:
    """The seed and the threads of the final native fits."""

    trainer: Trainer

    @property
    def seed(self) -> int:
        return self.trainer.seed + FRESH

    @property
    def threads(self) -> int:
        return max(1, self.trainer.cores // min(self.trainer.lanes, FINAL_JOBS))


@dataclass(frozen=True)
class Fitter(Native):
    builder: Builder
    matches_native: bool

    def predict(self, terms: tuple[Term, ...], rows: np.ndarray, deadline: Deadline) -> np.ndarray:
        total = np.zeros(len(rows))
        for term in terms:
            total += term.coefficient * self.builder.predict(term.model, rows, deadline.at_least(PATIENCE))
        return total


@dataclass(frozen=True)
class TreeFinalist:
    kind: str
    candidate: Candidate

    def build(self, fitter: Fitter, rows: np.ndarray, deadline: Deadline) -> tuple[Term, ...]:
        trainer, builder, candidate = fitter.trainer, fitter.builder, self.candidate
        weighted, factors = trainer.weigh(candidate, rows, deadline), np.zeros(trainer.problem.n)
        factors[rows] = weighted.factors
        linear = trainer.ridge(candidate.linear, rows) if candidate.linear else None
        trees = builder.trees(
            candidate.recipe,
            replace(weighted, factors=factors),
            offset=linear.predict(trainer.problem.training.features) if linear else None,
            seed=fitter.seed,
            threads=fitter.threads,
            deadline=deadline,
        )
        if linear is None:
            return (replace(trees, kind=self.kind),)
        base = replace(builder.network(linear, deadline.at_least(PATIENCE)), kind=LINEAR_PART)
        return replace(trees, kind=ON_RESIDUALS, residuals_of=base.name), base

    def share_built(self, terms: tuple[Term, ...]) -> float:
        assert terms[0].recipe
        return terms[0].recipe.rounds / self.candidate.recipe.rounds

    def confirm_natively(self, fitter: Native, split: Split, deadline: Deadline) -> Confirmed:
        """A fit that the deadline cuts short still speaks for the whole, and errs on the modest side."""
        trainer, ramps = fitter.trainer, self.candidate.linear
        fit = trainer.fit(self.candidate, split, fitter.seed, deadline, threads=fitter.threads)

        def stand_in(share: float) -> StandIn:
            rounds = math.ceil(share * self.candidate.recipe.rounds)
            trees = fit.booster[:rounds] if rounds < fit.rounds else fit.booster
            if ramps is None:
                return StandIn(fit.after(rounds), (NativeMember(self.kind, trees),))
            linear = NativeMember(LINEAR_PART, trainer.ridge(ramps, split.train))
            return StandIn(fit.after(rounds), (NativeMember(ON_RESIDUALS, trees), linear))

        return stand_in

    def confirm(self, fitter: Fitter, split: Split, deadline: Deadline) -> Confirmed:
        if fitter.matches_native:
            return self.confirm_natively(fitter, split, deadline)
        terms = self.build(fitter, split.train, deadline)
        predictions = fitter.predict(terms, split.test, deadline)
        for term in terms:
            fitter.builder.discard(term.model)
        return lambda _: StandIn(predictions)


@dataclass(frozen=True)
class NetworkFinalist:
    kind: str
    member: NetworkMember
    seconds: float  # Each fit may take this long.

    def _trained_further(self, fitter: Native, rows: np.ndarray, deadline: Deadline) -> Network:
        """With no time left, the search's network is used as it is."""
        member, fit = self.member, self.member.fits[0]
        epochs, until = FURTHER_EPOCHS * fit.epochs, deadline.within(self.seconds)
        with suppress(OutOfTime):
            until.check()
            return fit_network(
                fitter.trainer, fit.network, member.design, member.weighting, rows, epochs, until
            ).network
        return fit.network

    def build(self, fitter: Fitter, rows: np.ndarray, deadline: Deadline) -> tuple[Term, ...]:
        network = self._trained_further(fitter, rows, deadline)
        return (replace(fitter.builder.network(network, deadline.at_least(PATIENCE)), kind=self.kind),)

    def share_built(self, terms: tuple[Term, ...]) -> float:
        return 1.0

    def confirm_natively(self, fitter: Native, split: Split, deadline: Deadline) -> Confirmed:
        network = self._trained_further(fitter, split.train, deadline)
        predictions = network.predict(fitter.trainer.problem.rows.features[split.test])
        return lambda _: StandIn(predictions, (NativeMember(self.kind, network),))

    confirm = confirm_natively  # A network is registered with its weights, so it is the same in every backend.


Finalist = TreeFinalist | NetworkFinalist


@dataclass(frozen=True)
class Sizer:
    costs: Costs
    wall_seconds: float
    max_trees: int
    pace: float  # Rounds on all rows take this multiple of what the trials suggest.

    def _sized(self, kind: str, member: Member, lane_seconds: float, rows: int) -> tuple[Finalist, float]:
        """The member within these lane seconds, and how many of them it needs."""
        costs, problem = self.costs, self.costs.trainer.problem
        if isinstance(member, NetworkMember):
            fits, fit = 1 + (0 if problem.holdout else costs.confirmations), member.fits[0]
            wanted = 2 * FURTHER_EPOCHS * fit.epochs * fit.seconds_per_row * problem.n
            seconds = max(lane_seconds - NETWORK_OVERHEAD, lane_seconds / 2) / fits
            needed = NETWORK_OVERHEAD + fits * min(seconds, wanted / 2)
            return NetworkFinalist(kind, member, seconds if math.isinf(seconds) else min(seconds, wanted)), needed
        trial = member.trial
        round_seconds = self.pace * trial.round_seconds * problem.n or costs.control_round_seconds
        rounds = costs.affordable_native(trial.candidate, lane_seconds, self.wall_seconds) / round_seconds
        if trial.refining:
            candidate = slowed(trial, rows, min(max(rounds, LEAST_ROUNDS), self.max_trees))
        else:
            candidate = replace(trial.candidate, recipe=with_fewer_rounds(trial.candidate.recipe, rounds))
        jobs = costs.jobs(candidate, candidate.recipe.rounds * round_seconds)
        return TreeFinalist(kind, candidate), sum(jobs)

    def finalists(self, selection: Selection, rows: int) -> dict[str, Finalist]:
        """Each member's claim on the time is its share. What the cheap ones leave goes to the others."""
        claims = selection.shares | {CHALLENGER: max(selection.shares.get(CHALLENGER, 0), LEAST_CHALLENGER_SHARE)}
        left = self.wall_seconds * self.costs.trainer.lanes
        wanted = {kind: self._sized(kind, member, left, rows)[1] for kind, member in selection.members.items()}
        sized: dict[str, Finalist] = {}
        for kind in sorted(wanted, key=lambda kind: wanted[kind] / claims[kind]):
            share = claims[kind] / sum(claim for other, claim in claims.items() if other not in sized)
            sized[kind], needed = self._sized(kind, selection.members[kind], share * left, rows)
            left = max(left - needed, 0)
        return {kind: sized[kind] for kind in selection.members}
