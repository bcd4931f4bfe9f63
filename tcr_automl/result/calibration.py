"""What the confirmation rows say of the deployed and the portable model: their intervals, and the latter's error."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tcr_automl.intervals.conformal import USUAL_COVERAGE, Intervals
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import LEADER
from tcr_automl.verdict.confirmation import judging_samples
from tcr_automl.verdict.paired_test import Sample


def _measured(sample: Sample, predictions: np.ndarray) -> dict[str, float]:
    return {"rows": int(np.count_nonzero(sample.weights)), "error": sample.score(predictions)}


@dataclass(frozen=True)
class Calibration:
    outcome: Outcome

    def _intervals(self, judged: np.ndarray | slice, predictions: np.ndarray) -> Intervals:
        """Rows that repeat training rows count here, since new rows may repeat them too."""
        problem, confirmation, sample = self.outcome.problem, self.outcome.confirmation, self.outcome.sample
        assert problem and confirmation and sample
        rows, units = problem.rows[confirmation.rows[judged]], sample.clusterings[0][judged]
        never_negative = bool(problem.rows.y.min() >= 0)
        return Intervals.calibrate(rows, predictions, units, problem.encoding, never_negative=never_negative)

    @cached_property
    def deployed(self) -> Intervals | None:
        predictions = self.outcome.judged_predictions
        return None if predictions is None else self._intervals(slice(None), predictions)

    @cached_property
    def portable(self) -> Intervals | None:
        portable = self.outcome.portable
        return None if portable is None else self._intervals(portable.judged, portable.predictions)

    def _portable_summary(self) -> dict[str, Any] | None:
        outcome, portable = self.outcome, self.outcome.portable
        if portable is None:
            return None
        coefficients: dict[str, float] = defaultdict(float)
        for member in portable.model.members:
            coefficients[member.kind] += member.coefficient
        members = [{"kind": kind, "coefficient": coefficient} for kind, coefficient in coefficients.items()]
        assert outcome.problem and outcome.confirmation
        samples = [one[portable.judged] for one in judging_samples(outcome.problem, outcome.confirmation) if one]
        if (leader := outcome.predictions.get(LEADER)) is None:
            unknown = dict.fromkeys(("leader_error", "gain", "gain_low", "gain_high"))
            return {"members": members} | _measured(samples[0], portable.predictions) | unknown
        # A leader that remembers its rows gains wherever new rows repeat them, so the less favourable count holds.
        leader = leader[portable.judged]
        sample = min(samples, key=lambda one: one.gain(portable.predictions, leader).value)
        compared = {"leader_error": sample.score(leader)} | sample.gain(portable.predictions, leader).as_dict()
        return {"members": members} | _measured(sample, portable.predictions) | compared

    def _intervals_summary(self) -> dict[str, Any] | None:
        outcome, predictions = self.outcome, self.outcome.judged_predictions
        if self.deployed is None or predictions is None or self.deployed.most_coverage < USUAL_COVERAGE:
            return None
        assert outcome.problem and outcome.confirmation
        features = outcome.problem.rows.features[outcome.confirmation.rows]
        bounds = self.deployed.around(predictions, features, USUAL_COVERAGE)
        return {"rows": len(self.deployed.distances), "median_width": (bounds["upper"] - bounds["lower"]).median()}

    def summary(self) -> dict[str, Any]:
        return {"portable": self._portable_summary(), "intervals": self._intervals_summary()}
