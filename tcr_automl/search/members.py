"""Tries the members beside the challenger. Unlike models are worth more to a stack than further tuning is."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tcr_automl.boosting.recipe import SQUARED_ERROR, Recipe
from tcr_automl.boosting.splits import Split, some
from tcr_automl.clock import Deadline
from tcr_automl.networks.network import Network
from tcr_automl.networks.ramps import Ramps, heavy_tailed
from tcr_automl.networks.training import Design, NetworkFit, train_network
from tcr_automl.problem.problem import Problem
from tcr_automl.search.mix import choose_mix
from tcr_automl.search.plan import SearchRows
from tcr_automl.search.study import FIT_ERRORS, Trial, evaluate
from tcr_automl.search.trainer import Candidate, Trainer
from tcr_automl.verdict.confirmation import sample_of

CHALLENGER, LINEAR, LOG_LINK, OTHER_DEPTH = "challenger", "linear with trees", "log link", "other depth"
# The first follows smooth interactions, and the second can also bend sharply along each column.
NETWORKS = {"smooth network": Design(1, (64, 64, 64), 1500), "stepwise network": Design(8, (96, 48), 4500)}
MARGINS = {LINEAR: 0.003}  # A linear part can mislead where rows are few, so it has to be clearly useful.
TWEEDIE_POWER = 1.5  # It lies midway between counts and amounts, and allows zeros.
FEW_LEAVES, MANY_LEAVES, SHALLOW, DEEP = 8, 96, 4, 9  # They lie at the two ends of the usual sizes.
TRIAL_EPOCHS, LONGER_EPOCHS = 60, 300  # A trial shows whether a network helps, and no more.
MOST_NETWORK_ROWS = 200_000  # A network cannot go through more in the time that it gets.
TRIAL_SHARE = 0.55  # The rest of the members' time goes to the networks that earned a place.


@dataclass(frozen=True)
class TreeMember:
    trial: Trial

    @property
    def predictions(self) -> np.ndarray:
        return self.trial.predictions


@dataclass(frozen=True)
class NetworkMember:
    design: Design
    weighting: Candidate
    fits: tuple[NetworkFit, ...]  # There is one for each validation split, and the first is trained further.
    predictions: np.ndarray


Member = TreeMember | NetworkMember


@dataclass(frozen=True)
class Selection:
    """The challenger, which may have no share, and the other members of the mix."""

    members: dict[str, Member]
    shares: dict[str, float]


@dataclass(frozen=True)
class Inputs:
    """The ramps of the members that suit this problem. They depend on no target, so all searches share them."""

    linear: Ramps | None
    networks: dict[str, Ramps]

    @classmethod
    def of(cls, problem: Problem, recipe: Recipe) -> Inputs:
        """These members know no link and no constraint, so they stay away from whatever has one."""
        if recipe.has_log_link:
            return cls(None, {})
        table, encoding, positions = problem.training.features, problem.encoding, set(recipe.monotone_positions)
        monotone = [name for name, span in encoding.spans.items() if positions.intersection(span)]
        linear = Ramps.of(table, encoding, 1, without=[*monotone, *heavy_tailed(table, encoding)])
        constrained = monotone or recipe.params.get("interaction_constraints")
        networks = {} if constrained else {kind: Ramps.of(table, encoding, one.steps) for kind, one in NETWORKS.items()}
        return cls(linear if linear.width else None, {kind: ramps for kind, ramps in networks.items() if ramps.width})


def _log_link(recipe: Recipe, mean: float) -> Recipe:
    """Under this objective a row's hessian is a power of the target, and the settings in its units follow it."""
    hessian = mean ** (2 - TWEEDIE_POWER)
    scaled = {name: recipe.params[name] * hessian for name in ("min_child_weight", "lambda") if name in recipe.params}
    return recipe.with_params(objective="reg:tweedie", tweedie_variance_power=TWEEDIE_POWER, alpha=0.0, **scaled)


def _other_depth(recipe: Recipe) -> Recipe:
    if leaves := recipe.params.get("max_leaves"):
        return recipe.with_params(max_leaves=FEW_LEAVES if leaves**2 > FEW_LEAVES * MANY_LEAVES else MANY_LEAVES)
    return recipe.with_params(max_depth=SHALLOW if 2 * recipe.params["max_depth"] > SHALLOW + DEEP else DEEP)


def _tree_candidates(like: Candidate, inputs: Inputs, y: np.ndarray) -> dict[str, Candidate]:
    candidates, is_squared = {}, like.recipe.params["objective"] == SQUARED_ERROR
    if is_squared and inputs.linear:
        candidates[LINEAR] = replace(like, linear=inputs.linear)
    if is_squared and y.min() >= 0 and y.any():
        candidates[LOG_LINK] = replace(like, recipe=_log_link(like.recipe, float(y.mean())))
    if not inputs.networks:
        candidates[OTHER_DEPTH] = replace(like, recipe=_other_depth(like.recipe))
    return candidates


def fit_network(
    trainer: Trainer,
    start: Ramps | Network,
    design: Design,
    weighting: Candidate,
    rows: np.ndarray,
    epochs: float,
    deadline: Deadline,
    stop_by: Callable[[Network], float] | None = None,
) -> NetworkFit:
    weighted = trainer.weighted_rows(weighting, rows, deadline)
    weighted = weighted[some(np.arange(len(rows)), MOST_NETWORK_ROWS, trainer.seed)]
    loss, seed = trainer.problem.loss, trainer.seed + len(rows)
    return train_network(start, design, weighted, loss, epochs=epochs, seed=seed, deadline=deadline, stop_by=stop_by)


def shares_of(
    problem: Problem, rows: SearchRows, members: dict[str, Member], leader: np.ndarray | None
) -> dict[str, float]:
    """The members' shares in the best mix on the validation rows, beside the leader if its predictions are given."""
    predictions = {kind: member.predictions for kind, member in members.items() if len(member.predictions)}
    if not predictions:
        return {CHALLENGER: 1.0}
    return choose_mix(sample_of(problem, rows.validation_rows), predictions, leader, MARGINS)


@dataclass(frozen=True)
class MemberSearch:
    trainer: Trainer
    rows: SearchRows
    inputs: Inputs
    leader: np.ndarray | None  # These are its out-of-fold predictions for the validation rows.
    earlier: dict[str, Member] = field(default_factory=dict)  # The networks among them go on learning.

    def _starts(self, kind: str, ramps: Ramps) -> list[Ramps | Network]:
        member = self.earlier.get(kind)
        if isinstance(member, NetworkMember) and not member.fits[0].overfits:
            return [fit.network for fit in member.fits]
        return [ramps] * len(self.rows.validation)

    def _network(
        self,
        design: Design,
        starts: list[Ramps | Network],
        like: Candidate,
        epochs: float,
        seconds: float,
        end: Deadline,
    ) -> NetworkMember | None:
        trainer, splits, features = self.trainer, self.rows.validation, self.trainer.problem.rows.features

        def fit(start: Ramps | Network, split: Split) -> NetworkFit:
            held_out = features[split.test]
            return fit_network(
                *(trainer, start, design, like, split.train, epochs, end.within(seconds / len(splits))),
                stop_by=lambda network: trainer.score(split.test, network.predict(held_out)),
            )

        with suppress(*FIT_ERRORS):
            end.check()
            fits = tuple(map(fit, starts, splits, strict=True))
            parts = [one.network.predict(features[split.test]) for one, split in zip(fits, splits, strict=True)]
            if np.isfinite(predictions := np.concatenate(parts)).all():
                return NetworkMember(design, like, fits, predictions)
        return None

    def _trees(self, candidate: Candidate, seconds: float, end: Deadline) -> TreeMember | None:
        trial = evaluate(self.trainer, candidate, self.rows.for_trials, end, seconds)
        return TreeMember(trial) if trial.status == "ok" else None

    def _mix(self, members: dict[str, Member]) -> dict[str, float]:
        return shares_of(self.trainer.problem, self.rows, members, self.leader)

    def _in_lanes(
        self, jobs: dict[str, Callable[[float, Deadline], Member | None]], end: Deadline
    ) -> dict[str, Member]:
        seconds = end.left / math.ceil(max(len(jobs), 1) / self.trainer.lanes)
        done = self.trainer.pool.map(lambda job: job(seconds, end), jobs.values())
        return {kind: member for kind, member in zip(jobs, done, strict=True) if member}

    def _trained_longer(self, members: dict[str, Member], deadline: Deadline) -> dict[str, Member]:
        """The networks among these members that are still learning, where more epochs made them better."""
        jobs: dict[str, Callable[[float, Deadline], Member | None]] = {}
        for kind, member in members.items():
            if isinstance(member, NetworkMember) and not member.fits[0].overfits:
                starts: list[Ramps | Network] = [fit.network for fit in member.fits]
                epochs = LONGER_EPOCHS if deadline.limited else TRIAL_EPOCHS
                jobs[kind] = partial(self._network, member.design, starts, member.weighting, epochs)
        score = partial(self.trainer.score, self.rows.validation_rows)
        longer = self._in_lanes(jobs, deadline)
        return {kind: one for kind, one in longer.items() if score(one.predictions) < score(members[kind].predictions)}

    def run(self, challenger: TreeMember, like: Candidate, deadline: Deadline) -> Selection:
        """The other members take their weighting, and the trees among them their settings, from `like`."""
        jobs: dict[str, Callable[[float, Deadline], Member | None]] = {
            kind: partial(self._network, NETWORKS[kind], self._starts(kind, ramps), like, TRIAL_EPOCHS)
            for kind, ramps in self.inputs.networks.items()
        }
        for kind, candidate in _tree_candidates(like, self.inputs, self.trainer.problem.training.y).items():
            jobs[kind] = partial(self._trees, candidate)
        trials_end = deadline.share(TRIAL_SHARE if self.inputs.networks else 1)
        members = {CHALLENGER: challenger, **self._in_lanes(jobs, trials_end)}
        members |= self._trained_longer({kind: members[kind] for kind in self._mix(members)}, deadline)
        shares = self._mix(members)
        return Selection({kind: members[kind] for kind in (CHALLENGER, *shares)}, shares)
