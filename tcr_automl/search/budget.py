"""The cost model: what fits will take, and so what the budget can buy."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.problem.problem import Backend
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer

PROBE_ROWS, PROBE_ROUNDS = (20_000, 150_000), 16
SECONDS_PER_CELL_ROUND = 1.5e-8  # a guess for before the rows are loaded
SECONDS_PER_BINNED_CELL = 6e-8
TRIAL_ROUNDS = 300
FINAL_SHARE = 0.6  # the most of the time that confirming and registering may take
COMPARISON_FITS = 15  # the control and each method: tried once, then measured again
LEAST_ROWS = 2000


def _rounded_up(seconds: float) -> float:
    step = 10 ** max(math.floor(math.log10(seconds)) - 1, 0) * (5 if seconds > 20 else 1)
    return math.ceil(seconds / step) * step


def budget_that_would_do(backend: Backend, budget: float, source_seconds: float | None = None) -> float:
    """Errs on the long side, since advice that falls short wastes a second run."""
    native = source_seconds or backend.cells * backend.recipe.rounds * SECONDS_PER_CELL_ROUND
    final = backend.training_seconds(native, native) + backend.cells * SECONDS_PER_BINNED_CELL
    return _rounded_up(max(2 * budget, 8 * backend.load_seconds + 3.5 * final + 2))


@dataclass(frozen=True)
class Costs:
    backend: Backend
    trainer: Trainer
    source_seconds: float  # a native fit of the source on all rows, in one lane
    trial_seconds: float  # the same for a typical trial of the refinement
    confirmations: int = 1  # arenas whose finalist is fitted for the verdict

    @classmethod
    def measure(cls, backend: Backend, trainer: Trainer, control: Recipe, deadline: Deadline) -> "Costs":
        """Times a few rounds. The models are thrown away unseen, so any rows may serve."""
        n = trainer.problem.n
        rows = np.arange(0, n, n // int(np.clip(deadline.left * 2000, *PROBE_ROWS)) + 1)
        split = Split(rows, rows[:8])
        typical = control.with_params(max_depth=7, booster="gbtree", tree_method="hist")

        def seconds(recipe: Recipe, rounds: int) -> float:
            few = replace(recipe.with_params(eta=max(recipe.params["eta"], 0.3)), rounds=min(rounds, PROBE_ROUNDS))
            end = Deadline.after(max(min(deadline.left / 10, 2), 0.3))
            return trainer.fit(Candidate(few), split, 0, end).seconds_per_round * rounds * n / len(rows)

        dropout = (
            1 + control.rounds / 50 if control.params.get("booster") == "dart" else 1
        )  # it predicts anew each round
        source, trial = trainer.pool.map(seconds, (control, typical), (control.rounds, TRIAL_ROUNDS))
        return cls(backend, trainer, source * dropout, trial)

    def final_seconds(self, candidate: Candidate, native: float) -> float:
        """To register and confirm a candidate whose native fit on all rows takes `native` seconds."""
        trainer = self.trainer
        setup = trainer.weighing_seconds[candidate.method] * trainer.problem.n
        binning = self.backend.cells * SECONDS_PER_BINNED_CELL
        register = setup + binning + self.backend.training_seconds(native, self.source_seconds)
        fits = self.confirmations * (1 if candidate.method == CONTROL else 2)
        confirm = setup + fits * (0.9 * native + binning)
        if trainer.lanes == 1 or not self.backend.is_xgboost:
            return register + confirm
        return max(register, (register + confirm) / trainer.lanes, confirm / fits)

    def affordable_native(self, candidate: Candidate, seconds: float) -> float:
        """The inverse of `final_seconds`."""
        low, high = 0.0, 2 * seconds * self.trainer.lanes
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (middle, high) if self.final_seconds(candidate, middle) <= seconds else (low, middle)
        return low

    def trial_size(self, deadline: Deadline, refine: bool) -> tuple[float, float]:
        """The rows that one fit of a trial can afford, and the fits that a trial can afford on all rows."""
        lane_seconds = deadline.left * self.trainer.lanes
        fits = (
            lane_seconds * (0.3 if refine else 0.5) / COMPARISON_FITS / (self.source_seconds + self.trial_seconds / 10)
        )
        if refine:
            fits = min(fits, lane_seconds * 0.4 / 10 / self.trial_seconds)
        return max(fits * self.trainer.problem.n, LEAST_ROWS), fits
