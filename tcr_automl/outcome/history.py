"""What a later call needs to go on from a search."""

from dataclasses import dataclass, replace

import numpy as np

from tcr_automl.errors import TcrError
from tcr_automl.problem.problem import Problem
from tcr_automl.search.plan import Layout
from tcr_automl.search.search import Found
from tcr_automl.search.sensitivities import Robustness
from tcr_automl.stacking.baselines import Baselines
from tcr_automl.verdict.looks import Look


@dataclass(frozen=True, eq=False)
class History:
    """The search never sees the confirmation rows, so it goes on from nothing that was measured on them."""

    problem: Problem
    layout: Layout
    robustness: Robustness
    baselines: Baselines
    found: Found
    next_look: Look
    ended: float  # The clock read this when the call returned.
    seconds: float  # All calls so far took this long together.

    @property
    def exact_robustness(self) -> Robustness | None:
        """Proxy values are not kept, since a longer budget may afford exact ones."""
        return self.robustness if self.robustness.exact else None

    def check_rows(self, problem: Problem) -> None:
        then, now = self.problem.rows, problem.rows
        same_labels = np.array_equal(then.y, now.y) and np.array_equal(then.weights, now.weights)
        if not (same_labels and then.features.equals(now.features)):
            raise TcrError("The rows have changed since that result, so its trials no longer hold. Start a new search.")

    def found_before(self, start: float) -> Found:
        """What was found, as if the earlier call had ended at `start`."""
        pause = start - self.ended
        trials = [[replace(trial, ended=trial.ended + pause) for trial in own] for own in self.found.trials]
        return replace(self.found, trials=trials)
