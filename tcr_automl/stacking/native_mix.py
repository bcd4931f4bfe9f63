"""The portable model: the native fits that confirmed our members, mixed without the leader.

No model that the backend trained goes into it. Where the verdict made no native fits, they are made on first use.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.portable.model import NativeModel
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Problem
from tcr_automl.search.members import Selection, shares_of
from tcr_automl.search.plan import SearchRows
from tcr_automl.search.sensitivities import Robustness
from tcr_automl.search.trainer import lanes
from tcr_automl.stacking.finalists import Finalist, Native, StandIn
from tcr_automl.verdict.confirmation import Confirmation


@dataclass(frozen=True, eq=False)
class Portable:
    model: NativeModel
    judged: np.ndarray  # These are the positions, among the confirmation rows, of those that measure it.
    predictions: np.ndarray  # They are for those rows, by fits that never saw them.

    def predict(self, features: pl.DataFrame) -> np.ndarray:
        return self.model.predict(features)


@dataclass(frozen=True, eq=False)
class SplitFits:
    """The members that one search chose, and their fits on one of its confirmation splits."""

    split: Split
    search: SearchRows
    selection: Selection
    finalists: dict[str, Finalist]
    stand_ins: dict[str, StandIn]


@dataclass(frozen=True, eq=False)
class NativeFits:
    problem: Problem
    options: Options
    robustness: Robustness
    confirmation: Confirmation
    splits: tuple[SplitFits, ...]

    def _completed(self, fits: SplitFits, kinds: list[str]) -> dict[str, StandIn]:
        """The stand-ins of these members, with a native fit wherever the backend's own model was judged."""
        known = {kind: fits.stand_ins[kind] for kind in kinds if fits.stand_ins[kind].members}
        if lacking := [kind for kind in kinds if kind not in known]:
            with lanes(self.problem, self.options, deadline := Deadline(), self.robustness) as trainer:
                native = Native(trainer)
                fitted = trainer.pool.map(
                    lambda kind: fits.finalists[kind].confirm_natively(native, fits.split, deadline)(1.0), lacking
                )
                known |= zip(lacking, fitted, strict=True)
        return known

    def _mixed(self, fits: SplitFits) -> StandIn:
        members = {kind: fits.selection.members[kind] for kind in fits.stand_ins}
        shares = shares_of(self.problem, fits.search, members, leader=None)
        stand_ins = self._completed(fits, list(shares))
        predictions = np.sum([share * stand_ins[kind].predictions for kind, share in shares.items()], axis=0)
        parts = [member.times(share) for kind, share in shares.items() for member in stand_ins[kind].members]
        return StandIn(predictions, tuple(parts))

    def portable(self) -> Portable | None:
        """Nested folds are averaged. Of several stretches of time, the last has learnt from the most rows."""
        used = self.splits if self.confirmation.nested else self.splits[-1:]
        if not all(fits.stand_ins for fits in used):
            return None
        mixes = [self._mixed(fits) for fits in used]
        members = tuple(member.times(1 / len(mixes)) for mix in mixes for member in mix.members)
        predictions, count = np.concatenate([mix.predictions for mix in mixes]), len(self.confirmation.rows)
        return Portable(NativeModel(self.problem.encoding, members), np.arange(count)[-len(predictions) :], predictions)
