"""The cost model: what fits will take, and so what the budget can buy."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.problem.protocols import Setup
from tcr_automl.search.space import most_bins
from tcr_automl.search.trainer import CONTROL, Candidate, Trainer

PROBE_CELLS, PROBE_ROWS, PROBE_ROUNDS = 1_000_000, (2000, 100_000), 12  # They take a few tenths of a second.
PROBE_SHARE, PROBE_PATIENCE = 0.03, 30  # The probe is short, but must not fail on a stalled machine.
SECONDS_PER_CELL_ROUND = 1.5e-8  # This guess serves until the rows are loaded.
SECONDS_PER_BINNED_CELL = 8e-8  # Every fit first sorts its cells into bins.
# A typical trial of the refinement costs about as much as one with these settings.
TRIAL_ROUNDS, TRIAL_DEPTH, TRIAL_BINS, TRIAL_COLUMNS = 300, 6, 256, 0.6
DART_ROUNDS = 50  # Dart predicts anew in each round, which doubles its time at about this many.
FASTEST_RATE, LEAST_ROUNDS = 0.3, 20  # The quickest model that is worth training has these.
BAREST_ROUNDS = 8  # A budget is refused only if it cannot buy so many, since estimates from a sample run high.
CONFIRMING_ROWS = 0.85  # A confirming fit has about this share of the rows.
SCORING_PACE = 0.5  # A row is scored in this share of the time that it is trained on.
ADVICE_MARGIN = 3.5  # A budget must be about this multiple of the final fit.


def round_up(seconds: float) -> float:
    step = 10 ** max(math.floor(math.log10(seconds)) - 1, 0) * (5 if seconds > 20 else 1)
    return math.ceil(seconds / step) * step


def budget_that_would_do(setup: Setup, budget: float) -> float:
    """Errs on the long side, since advice that falls short wastes a second run."""
    native = setup.cells * (TRIAL_ROUNDS / 3 * SECONDS_PER_CELL_ROUND + SECONDS_PER_BINNED_CELL)
    final = setup.engine.overhead + setup.engine.slowdown * native
    return round_up(max(2 * budget, ADVICE_MARGIN * (setup.load_seconds + final) + 2))


def with_fewer_rounds(recipe: Recipe, most_rounds: float) -> Recipe:
    """The recipe in at most this many rounds, at a rate that makes up for them as far as is safe."""
    rounds = int(max(min(most_rounds, recipe.rounds), min(LEAST_ROUNDS, recipe.rounds)))
    if rounds == recipe.rounds:
        return recipe
    rate, speed_up = recipe.params["eta"], recipe.rounds / rounds
    quicker = recipe.with_params(eta=max(min(rate * speed_up, FASTEST_RATE), rate))
    return replace(quicker, rounds=rounds, annealing=recipe.annealing**speed_up)


def round_seconds(trainer: Trainer, candidate: Candidate, split: Split, deadline: Deadline) -> float:
    """Times a few rounds, and gives the time of one on all training rows. The model is thrown away unseen."""
    recipe = candidate.recipe.with_params(eta=max(candidate.recipe.params["eta"], FASTEST_RATE))
    few = Candidate(replace(recipe, rounds=min(recipe.rounds, PROBE_ROUNDS)))
    seconds = max(PROBE_SHARE * deadline.left, PROBE_SHARE)
    fit = trainer.fit(few, split, 0, deadline.at_least(PROBE_PATIENCE), seconds)
    return fit.seconds_per_round * trainer.problem.n / len(split.train)


@dataclass(frozen=True)
class Costs:
    """Native seconds are those of one lane for a fit on all training rows."""

    setup: Setup
    trainer: Trainer
    control_round_seconds: float
    trial_seconds: float
    confirmations: int = 1  # Each member is confirmed on this many splits.

    @classmethod
    def measure(cls, setup: Setup, trainer: Trainer, control: Recipe, deadline: Deadline) -> Costs:
        n, columns = trainer.problem.n, len(setup.encoding.columns)
        rows = np.arange(0, n, n // int(np.clip(PROBE_CELLS / columns, *PROBE_ROWS)) + 1)
        split = Split(rows, rows[:1])
        typical = control.with_params(max_depth=TRIAL_DEPTH, booster="gbtree", tree_method="hist", num_parallel_tree=1)
        typical = typical.with_params(max_bin=min(TRIAL_BINS, most_bins(columns)), colsample_bylevel=TRIAL_COLUMNS)
        own, trial = trainer.pool.map(
            lambda recipe: round_seconds(trainer, Candidate(recipe), split, deadline), (control, typical)
        )
        dropout = 1 + control.rounds / DART_ROUNDS if control.params.get("booster") == "dart" else 1
        return cls(setup, trainer, own * dropout, trial * TRIAL_ROUNDS)

    def jobs(self, candidate: Candidate, native: float) -> tuple[float, float]:
        """The seconds to build a candidate in the backend, and to confirm it on all splits."""
        engine, problem = self.setup.engine, self.trainer.problem
        preparing = self.trainer.weighing_seconds(candidate) + self.setup.cells * SECONDS_PER_BINNED_CELL
        building = engine.overhead + preparing + engine.slowdown * native
        if problem.holdout:
            return building + SCORING_PACE * native * (len(problem.rows) / problem.n - 1), 0.0
        one = CONFIRMING_ROWS * (preparing + native) if engine.matches_native else building
        twin = 0 if candidate.method == CONTROL else CONFIRMING_ROWS * native  # The attribution fits it unweighted.
        return building, self.confirmations * (one + twin)

    def affordable_native(self, candidate: Candidate, lane_seconds: float, wall_seconds: float) -> float:
        """The most native seconds whose jobs fit these lane seconds together, and the wall clock one by one."""

        def excess(native: float) -> float:
            building, confirming = self.jobs(candidate, native)
            return max(building + confirming - lane_seconds, building - wall_seconds)

        if math.isinf(wall_seconds):
            return math.inf
        return 0.0 if excess(0) >= 0 else float(brentq(excess, 0, wall_seconds + 1))

    @property
    def least_final_seconds(self) -> float:
        return self.jobs(Candidate(self.setup.recipe), self.trial_seconds * BAREST_ROUNDS / TRIAL_ROUNDS)[0]
