"""What the confirmation rows say of the deployed and the portable model: their intervals, and the latter's error."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tcr_automl.intervals.conformal import USUAL_COVERAGE, Intervals
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import LEADER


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
        if (portable := self.outcome.portable) is None or self.outcome.sample is None:
            return None
        sample, members = self.outcome.sample[portable.judged], portable.model.members
        kinds = dict.fromkeys(member.kind for member in members)
        shares = {kind: sum(member.coefficient for member in members if member.kind == kind) for kind in kinds}
        found = {
            "members": [{"kind": kind, "coefficient": share} for kind, share in shares.items()],
            "rows": int(np.count_nonzero(sample.weights)),
            "error": sample.score(portable.predictions),
        }
        if (leader := self.outcome.predictions.get(LEADER)) is None:
            return found | dict.fromkeys(("leader_error", "gain", "gain_low", "gain_high"))
        leader = leader[portable.judged]
        return found | {"leader_error": sample.score(leader)} | sample.gain(portable.predictions, leader).as_dict()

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
