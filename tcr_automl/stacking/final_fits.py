"""Builds each finalist in the backend and, beside it, the fits that confirm it.

A member that misses the deadline is left out of the mix, and the verdict rests on the others. The challenger starts
first and always gets a little time, so that there is a verdict.
"""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tcr_automl.boosting.splits import Split, some
from tcr_automl.clock import Deadline
from tcr_automl.errors import TcrError
from tcr_automl.problem.models import Term
from tcr_automl.search.budget import round_seconds
from tcr_automl.search.members import CHALLENGER, Selection, TreeMember
from tcr_automl.search.plan import OVERTIME, WORTH_SAMPLING, Plan
from tcr_automl.search.study import FIT_ERRORS, failure
from tcr_automl.search.trainer import CONTROL, Candidate
from tcr_automl.stacking.finalists import Confirmed, Finalist, Fitter, Sizer, StandIn, TreeFinalist
from tcr_automl.stacking.native_mix import SplitFits

PLANNED_SHARE = 0.88  # Jobs never fill the lanes exactly, and their times are estimates.
PROBED_ROWS = 300  # So many confirmation rows, and as many others, check the built models.
UNFAITHFUL = 1.1  # A model that does this much worse on its own training rows than its stand-in did is not its like.
CONTROL_SHARE = 0.15  # The control is fitted on all rows for the attribution if it takes less than this of the time.


@dataclass(frozen=True)
class Built:
    terms: tuple[Term, ...]
    probed: np.ndarray  # These are its predictions for the probed rows.
    held_out: np.ndarray | None


@dataclass(frozen=True)
class FinalFits:
    """Predictions are for the confirmation rows, by models that never saw them."""

    finalists: dict[str, Finalist]
    built: dict[str, Built]  # It holds the members that were both built and confirmed.
    shares: dict[str, float]  # They are those members' shares in the mix.
    probed_rows: np.ndarray
    challenger: np.ndarray | None
    mix: np.ndarray | None
    native: np.ndarray | None  # These come from the challenger in native XGBoost, where another fit was judged.
    unweighted: np.ndarray | None
    control: np.ndarray | None  # They are given where the search's control had fewer rows.
    notes: tuple[str, ...]
    by_split: tuple[SplitFits, ...]


def _pace(plan: Plan, selection: Selection, deadline: Deadline) -> float:
    """A sample misleads about the cost of all rows, above all with many levels, so a few rounds are timed on them."""
    challenger, trainer = selection.members[CHALLENGER], plan.costs.trainer
    assert isinstance(challenger, TreeMember)
    trial, split = challenger.trial, plan.confirmation.splits[-1]
    if not deadline.limited or not 0 < trial.train_rows < WORTH_SAMPLING**2 * len(split.train):
        return 1.0
    return round_seconds(trainer, trial.candidate, split, deadline) / (trial.round_seconds * trainer.problem.n)


def _size(plan: Plan, selections: list[Selection], max_trees: int, deadline: Deadline) -> list[dict[str, Finalist]]:
    pace, n = _pace(plan, selections[0], deadline), plan.costs.trainer.problem.n
    sizer = Sizer(plan.costs, PLANNED_SHARE * deadline.left, max_trees, pace)
    rows = [n, *(len(search.confirm[0].train) for search in plan.searches[1:])]
    return list(map(sizer.finalists, selections, rows, strict=True))


def _finished[Value](future: Future[Value]) -> Value | None:
    with suppress(TcrError, *FIT_ERRORS):
        return future.result()
    return None


def _joined(stand_ins: dict[Split, StandIn]) -> np.ndarray:
    return np.concatenate([stand_in.predictions for stand_in in stand_ins.values()])


def _normalised(shares: dict[str, float], available: set[str]) -> dict[str, float]:
    kept = {kind: share for kind, share in shares.items() if kind in available} or {CHALLENGER: 1.0}
    return {kind: share / sum(kept.values()) for kind, share in kept.items() if kind in available}


class _Jobs:
    """The final jobs, submitted in the order in which losing them would cost most."""

    def __init__(self, plan: Plan, fitter: Fitter, finalists: list[dict[str, Finalist]], deadline: Deadline) -> None:
        self.plan, self.fitter, self.deadline, self.problem = plan, fitter, deadline, fitter.trainer.problem
        self.deployed, self.rows = finalists[0], np.arange(self.problem.n)
        confirming = plan.confirmation.rows[plan.confirmation.rows < self.problem.n]
        self.probed_rows = np.union1d(*(some(rows, PROBED_ROWS, fitter.seed) for rows in (confirming, self.rows)))
        self.splits = [
            (own, split) for own, rows in zip(finalists, plan.searches, strict=True) for split in rows.confirm
        ]
        self.building: dict[str, Future[Built]] = {}
        self.confirming: dict[tuple[str, Split], Future[Confirmed]] = {}
        for kind in self._order(finalists):
            if kind in self.deployed:
                self.building[kind] = self._submit(kind, partial(self._build, self.deployed[kind]))
            for own, split in [] if self.problem.holdout else self.splits:
                if kind in own:
                    self.confirming[kind, split] = self._submit(kind, partial(own[kind].confirm, fitter, split))

    def _order(self, finalists: list[dict[str, Finalist]]) -> list[str]:
        """Networks come last, since they fit themselves to whatever time is left."""
        is_trees = {kind: isinstance(one, TreeFinalist) for own in finalists for kind, one in own.items()}
        return sorted(is_trees, key=lambda kind: (kind != CHALLENGER, not is_trees[kind]))

    def _submit[Value](self, kind: str, job: Callable[[Deadline], Value]) -> Future[Value]:
        least = self.plan.costs.least_final_seconds + OVERTIME / 2 if kind == CHALLENGER else 0
        return self.fitter.trainer.pool.submit(lambda: job(self.deadline.at_least(least)))

    def _build(self, finalist: Finalist, deadline: Deadline) -> Built:
        terms = finalist.build(self.fitter, self.rows, deadline)
        held_out = self.fitter.predict(terms, self.plan.confirmation.rows, deadline) if self.problem.holdout else None
        return Built(terms, self.fitter.predict(terms, self.probed_rows, deadline), held_out)

    def natively(self, change: Callable[[Candidate], Candidate]) -> Future[np.ndarray]:
        """A variation of the challenger for the attribution. It runs last, and gives nothing unless it is whole."""
        trainer, seed = self.fitter.trainer, self.fitter.seed

        def predict(finalist: Finalist, split: Split) -> np.ndarray:
            assert isinstance(finalist, TreeFinalist)
            return trainer.whole_fit(change(finalist.candidate), split, seed, self.deadline).predictions

        return trainer.pool.submit(lambda: np.concatenate([predict(own[CHALLENGER], one) for own, one in self.splits]))

    def judged(self, kind: str, built: Built | None) -> dict[Split, StandIn] | None:
        """The member's stand-in on each split that has it, or None if any of its jobs failed."""
        if built is None and kind in self.deployed:
            return None
        if built and built.held_out is not None:
            return {self.splits[0][1]: StandIn(built.held_out)}
        share = self.deployed[kind].share_built(built.terms) if built else 1.0
        done = {split: _finished(future) for (own, split), future in self.confirming.items() if own == kind}
        stand_ins = {split: confirmed(share) for split, confirmed in done.items() if confirmed}
        return stand_ins if len(stand_ins) == len(done) else None

    def why_lost(self, kind: str) -> str:
        confirming = [future for (own, _), future in self.confirming.items() if own == kind]
        errors = (future.exception() for future in (self.building.get(kind), *confirming) if future)
        return next(failure(error)[1] for error in errors if isinstance(error, Exception))

    def is_faithful(self, built: Built, judged: dict[Split, StandIn]) -> bool:
        """On rows that it was trained on, a model should do no worse than its stand-in did without them."""
        if self.problem.holdout or not judged:
            return bool(np.isfinite(built.probed).all())
        tested = np.concatenate([split.test for split in judged])
        rows, in_probed, in_tested = np.intersect1d(self.probed_rows, tested, return_indices=True)
        stand_in, score = _joined(judged)[in_tested], self.fitter.trainer.score
        return not len(rows) or score(rows, built.probed[in_probed]) <= UNFAITHFUL * score(rows, stand_in)


def _attribution_jobs(jobs: _Jobs, plan: Plan) -> dict[str, Future[np.ndarray]]:
    challengers = [own[CHALLENGER] for own, _ in jobs.splits]
    futures = {}
    if any(isinstance(one, TreeFinalist) and one.candidate.method != CONTROL for one in challengers):
        futures["unweighted"] = jobs.natively(lambda candidate: Candidate(candidate.recipe))
        if jobs.problem.holdout or not jobs.fitter.matches_native:
            futures["native"] = jobs.natively(lambda candidate: candidate)
    control_seconds = plan.costs.control_round_seconds * plan.control.rounds * len(jobs.splits)
    if plan.compares_on_fewer_rows and control_seconds < CONTROL_SHARE * jobs.deadline.left:
        futures[CONTROL] = jobs.natively(lambda _: Candidate(plan.control))
    return futures


def _mix(plan: Plan, selections: list[Selection], judged: dict[str, dict[Split, StandIn]]) -> np.ndarray | None:
    """Each search's own mix, on its own confirmation splits."""
    parts = []
    for selection, search in zip(selections, plan.searches, strict=True):
        if not (shares := _normalised(selection.shares, set(judged))):
            return None
        for split in search.confirm:
            parts.append(np.sum([share * judged[kind][split].predictions for kind, share in shares.items()], axis=0))
    return np.concatenate(parts)


def _by_split(
    plan: Plan,
    selections: list[Selection],
    finalists: list[dict[str, Finalist]],
    judged: dict[str, dict[Split, StandIn]],
) -> tuple[SplitFits, ...]:
    return tuple(
        SplitFits(split, search, selection, own, {kind: judged[kind][split] for kind in own if kind in judged})
        for search, selection, own in zip(plan.searches, selections, finalists, strict=True)
        for split in search.confirm
    )


def fit_finalists(
    plan: Plan, selections: list[Selection], fitter: Fitter, max_trees: int, deadline: Deadline
) -> FinalFits:
    finalists = _size(plan, selections, max_trees, deadline)
    jobs = _Jobs(plan, fitter, finalists, deadline)
    extras = _attribution_jobs(jobs, plan)
    built: dict[str, Built] = {}
    judged: dict[str, dict[Split, StandIn]] = {}
    notes = []
    for kind in dict.fromkeys(kind for own in finalists for kind in own):
        model = _finished(jobs.building[kind]) if kind in jobs.building else None
        if (stand_ins := jobs.judged(kind, model)) is None:
            notes.append(f"The {kind} member was left out: {jobs.why_lost(kind).rstrip('.')}.")
        elif model and not jobs.is_faithful(model, stand_ins):
            notes.append(f"The {kind} member was left out, as it did not predict like the fit that was judged.")
        else:
            judged[kind] = stand_ins
            built |= {kind: model} if model else {}
    challenger = _joined(judged[CHALLENGER]) if CHALLENGER in judged else None
    mix = _mix(plan, selections, judged)
    if challenger is None and mix is None and (error := jobs.building[CHALLENGER].exception()):
        raise error
    found = {name: _finished(future) for name, future in extras.items()}
    native = found.get("native", challenger)
    shares = _normalised(selections[0].shares, set(built))
    return FinalFits(
        *(finalists[0], built, shares, jobs.probed_rows, challenger, mix),
        *(native, found.get("unweighted", native), found.get(CONTROL), tuple(notes)),
        _by_split(plan, selections, finalists, judged),
    )


def refitted(finalists: dict[str, Finalist], built: dict[str, Built]) -> dict[str, Finalist]:
    """The finalists as they were built, to be trained again on other rows with no deadline."""

    def as_built(finalist: Finalist, model: Built) -> Finalist:
        if not isinstance(finalist, TreeFinalist):
            return replace(finalist, seconds=np.inf)
        assert model.terms[0].recipe
        return replace(finalist, candidate=replace(finalist.candidate, recipe=model.terms[0].recipe))

    return {kind: as_built(finalists[kind], model) for kind, model in built.items()}
