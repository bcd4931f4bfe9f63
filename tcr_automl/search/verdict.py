"""Judges the finalist against the leader, once."""

import math
from dataclasses import dataclass

import numpy as np

from tcr_automl.boosting.losses import NAMES, Metric
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.problem.problem import Backend, Baseline, Problem
from tcr_automl.verdict.confirmation import Plan
from tcr_automl.verdict.paired_test import Gain, Sample

LEVEL = 0.05


def percent(share: float) -> str:
    return f"{share:.1%}" if abs(share) >= 0.001 else f"{share:.2%}"


@dataclass(frozen=True)
class Judgement:
    over_leader: Gain
    over_source: Gain
    estimated: bool
    where: str
    gap: float | None  # how far the control's error lies above the source's, as a log ratio
    scores: dict[str, float]  # the challenger's, on the leaderboard's scale

    def favours(self, min_gain: float) -> bool:
        return self.over_leader.p_value(min_gain) < LEVEL

    def sentence(self, engine: str, metric: Metric, min_gain: float, *, faithful: bool) -> str:
        gain, (low, high) = self.over_leader.value, self.over_leader.interval
        promoted = self.favours(min_gain) and faithful
        opening = (
            f"Promoted the retrofitted {engine}: its" if promoted else f"Kept the leader: the retrofitted {engine}'s"
        )
        if promoted:
            ending = ""
        elif not faithful:
            ending = ", but the registered model did not predict like the one that was judged"
        elif gain <= 0:
            ending = ""
        else:
            ending = f", which does not prove a gain{f' above {percent(min_gain)}' if min_gain else ''}"
        return (
            f"{opening} {metric.label} is {'an estimated ' if self.estimated else ''}{percent(abs(gain))} "
            f"{'below' if gain >= 0 else 'above'} the leader's (95% interval of the gain: {percent(low)} to "
            f"{percent(high)}), {self.where}{ending}."
        )


class Judge:
    def __init__(self, backend: Backend, problem: Problem, plan: Plan, deadline: Deadline) -> None:
        self.backend, self.problem, self.plan = backend, problem, plan
        self.sample = Sample.of(problem, backend.metric, plan.rows)
        self.same = backend.leader.name == backend.source.name
        self.leader, self.source = self._both(plan.rows, plan.basis, deadline)
        self.link = self._measured_link(deadline) if self.leader is None else None

    def _both(self, rows: np.ndarray, basis: str, deadline: Deadline) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The leader's and the source's predictions, where they never saw the rows."""

        def known(baseline: Baseline) -> np.ndarray | None:
            if basis in ("holdout", "unseen"):
                return self.backend.predict(baseline.model, rows, deadline)
            return baseline.out_of_fold[rows] if basis == "folds" and baseline.out_of_fold is not None else None

        leader = known(self.backend.leader)
        return leader, leader if self.same else known(self.backend.source)

    def _measured_link(self, deadline: Deadline) -> Gain | None:
        """The source's gain over the leader on AutoML's own rows."""
        if self.same:
            return Gain(0)
        unseen = self.problem.unseen
        rows = np.arange(self.problem.n) if unseen is None else unseen
        leader, source = self._both(rows, "folds" if unseen is None else "unseen", deadline)
        if leader is None or source is None:
            return None
        return Sample.of(self.problem, self.backend.metric, rows).gain(source, leader)

    def _scored_link(self, first: Gain) -> Gain:
        """The same from AutoML's scores. An ensemble has other folds, so there our link lends its noise per row."""
        leader, source, name = self.backend.leader, self.backend.source, self.backend.metric.name
        log_ratio = math.log(leader.scores[name] / source.scores[name])
        if leader.fold_scores is not None and source.fold_scores is not None:
            ratios = np.log(leader.fold_scores / source.fold_scores)
            return Gain(log_ratio, float(ratios.std(ddof=1) / math.sqrt(len(ratios))), len(ratios) - 1)
        return Gain(log_ratio, first.error * math.sqrt(len(self.plan.rows) / self.problem.n))

    def _gap(self, control: np.ndarray) -> float | None:
        scores, folds, exponent = self.backend.source.fold_scores, self.problem.folds, self.backend.metric.exponent
        if self.source is not None:
            return self.sample.gain(self.source, control).log_ratio
        if self.plan.basis != "folds" or scores is None or folds is None:
            return None
        source = np.average(scores[folds[self.plan.rows]] ** (1 / exponent), weights=self.sample.weights) ** exponent
        return math.log(self.sample.score(control) / source)

    def _where(self, estimated: bool) -> str:
        count, basis = f"{len(self.plan.rows):,}", self.plan.basis
        rows = {
            "holdout": f"the {count} rows of {self.problem.holdout_name}",
            "unseen": f"{count} rows that AutoML and the search held out",
            "folds": f"{count} rows by nested cross-validation"
            if len(self.plan.arenas) > 1
            else f"a held-out fold of {count} rows",
            "groups": f"{count} rows of held-out groups",
            "time": f"the latest {count} rows",
        }[basis]
        if not estimated:
            return f"measured on {rows}"
        if self.same:
            return f"from {rows}, where a refit stood in for the leader"
        blind = f", whose folds ignore {basis}" if basis in ("groups", "time") else ""
        return f"from {rows} and AutoML's own scores{blind}"

    def _scores(self, judged: np.ndarray, control: np.ndarray | None, gain: Gain) -> dict[str, float]:
        anchor, predictions = (
            (self.backend.source, control) if self.leader is None else (self.backend.leader, self.leader)
        )
        scores, y, weights = {}, self.sample.y, self.sample.weights
        for name in NAMES:
            if name == "rmsle" and y.min() <= -1:
                continue
            metric = Metric(name, self.backend.metric.power)
            scores[name] = metric.score(y, judged, weights)
            if self.plan.basis != "holdout" and name in anchor.scores and predictions is not None:
                scores[name] *= anchor.scores[name] / (metric.score(y, predictions, weights) or math.nan)
        if self.plan.basis != "holdout" and (name := self.backend.metric.name) in self.backend.leader.scores:
            scores[name] = self.backend.leader.scores[name] * (1 - gain.value)
        return scores

    def __call__(self, judged: np.ndarray, control: np.ndarray | None) -> Judgement:
        gap = None if control is None else self._gap(control)
        if self.source is not None:
            over_source = self.sample.gain(judged, self.source)
        elif control is None:
            raise OutOfTime
        else:  # a control that is worse than the source makes no gain, and any gap between them widens the interval
            over_source = self.sample.gain(judged, control) + Gain(-max(gap or 0, 0), abs(gap or 0) / 2)
        if self.leader is not None:
            over_leader = self.sample.gain(judged, self.leader)
        else:
            over_leader = over_source + (self.link or self._scored_link(over_source))
        estimated = self.leader is None and not self.backend.leader.is_control
        scores = self._scores(judged, control, over_leader)
        return Judgement(over_leader, over_source, estimated, self._where(estimated), gap, scores)
