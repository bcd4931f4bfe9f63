"""What the budget buys: the control, the confirmation splits, and the rows that each part of the search gets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split, some
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Problem
from tcr_automl.problem.protocols import Setup
from tcr_automl.search.budget import Costs, with_fewer_rounds
from tcr_automl.search.trainer import Candidate, Trainer
from tcr_automl.verdict.confirmation import FOLDS, Confirmation, divide, set_aside

# Above these cells, with and without refinement, exact splits would cost too much of the search.
EXACT_CELLS = {True: 60_000, False: 100_000}
WEIGHTING_SHARE = {True: 0.12, False: 0.5}  # Without refinement, the weightings are all that there is to search.
WEIGHTING_FITS = 14  # The control and each method are tried once and measured again, and some need a helper model.
REFINEMENT_SHARE, REFINEMENT_TRIALS = 0.25, 7  # Rows are sampled so that this share buys at least these trials.
LEADER_REFIT_SHARE = 0.4  # Training the leader again may take this much, since without it there is no verdict.
FINAL_SHARE = 0.55  # Training and confirming the members may take this much.
FITS_PER_SPLIT = 2.5  # A split's members together cost about this many typical trials.
ENOUGH_VALIDATION, MOST_VALIDATION = 2500, 10_000  # The first sets the number of splits, the second their size.
LEAST_ROWS = 2000  # A smaller sample says too little about the whole table.
WORTH_SAMPLING = 0.75  # A sample must be smaller than this share of the rows.
OVERTIME = 1.5  # A verdict may come this many seconds late, which is better than none.


@dataclass(frozen=True)
class SearchRows:
    """One search. Its three sets of validation splits share their test rows, and differ in their samples."""

    validation: tuple[Split, ...]
    for_weightings: tuple[Split, ...]
    for_trials: tuple[Split, ...]
    confirm: tuple[Split, ...]  # What it chooses is measured on these.
    compare: Split | None  # Its weightings are measured on this, which has the same test rows.

    @property
    def validation_rows(self) -> np.ndarray:
        return np.concatenate([split.test for split in self.validation])


@dataclass(frozen=True)
class Layout:
    """The part of a plan that a continued search keeps, so that its trials compare with the earlier ones."""

    control: Recipe
    confirmation: Confirmation
    searches: tuple[SearchRows, ...]  # The first one chooses the members that are deployed.
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Plan(Layout):
    costs: Costs

    @property
    def layout(self) -> Layout:
        """Without the costs, which hold on to the trainer and its matrices."""
        return Layout(self.control, self.confirmation, self.searches, self.notes)

    @property
    def compares_on_fewer_rows(self) -> bool:
        last = self.searches[-1]
        return last.compare is not None and len(last.compare.train) < len(last.confirm[-1].train)


def _binned(setup: Setup, options: Options) -> Recipe:
    costly = setup.cells > EXACT_CELLS[options.refine] and "tree_method" in setup.recipe.params
    return setup.recipe.with_params(tree_method="hist") if costly else setup.recipe


def _affordable_control(control: Recipe, costs: Costs, options: Options, deadline: Deadline) -> Recipe:
    """The source, in fewer rounds where its cost would stop the search."""
    lanes, n = costs.trainer.lanes, costs.trainer.problem.n
    wall = FINAL_SHARE * deadline.left
    native = costs.affordable_native(Candidate(control), lanes * wall, wall)
    if options.refine and not options.full_grids:
        native = lanes * deadline.left * WEIGHTING_SHARE[True] / WEIGHTING_FITS * max(n / LEAST_ROWS, 2)
    return with_fewer_rounds(control, native / costs.control_round_seconds)


def _sampled(split: Split, fits: float, seed: int) -> Split:
    """The split, with fewer training rows where the budget buys less than one fit on all of them."""
    most = max(min(fits, 1) * len(split.train), LEAST_ROWS)
    return Split(some(split.train, int(most), seed), split.test) if most < WORTH_SAMPLING * len(split.train) else split


def _search_rows(
    problem: Problem, rows: np.ndarray, confirm: tuple[Split, ...], seed: int, weighting_fits: float, trial_fits: float
) -> SearchRows:
    splits = divide(problem, rows, seed + 1)
    wanted = math.ceil(ENOUGH_VALIDATION / len(splits[0].test))
    count = int(np.clip(min(wanted, weighting_fits, trial_fits), 1, FOLDS))
    validation = tuple(Split(split.train, some(split.test, MOST_VALIDATION, seed)) for split in splits[:count])
    compare = None
    if confirm:
        compare = _sampled(Split(rows, np.concatenate([split.test for split in confirm])), weighting_fits, seed)
    for_weightings = tuple(_sampled(split, weighting_fits, seed) for split in validation)
    for_trials = tuple(_sampled(split, trial_fits, seed) for split in validation)
    return SearchRows(validation, for_weightings, for_trials, confirm, compare)


def _split_seconds(costs: Costs, control: Recipe) -> float:
    """What one more confirmation split costs. A stretch of time needs only confirming fits, and a fold a search too."""
    building, confirming = costs.jobs(Candidate(control), costs.trial_seconds)
    is_stretch = costs.trainer.problem.times is not None and confirming > 0
    return FITS_PER_SPLIT * (confirming if is_stretch else building + confirming)


def _measured_costs(setup: Setup, trainer: Trainer, source: Recipe, deadline: Deadline) -> Costs:
    costs = Costs.measure(setup, trainer, source, deadline)
    if costs.least_final_seconds > deadline.left + OVERTIME:
        raise OutOfTime
    return costs


def _trial_fits(costs: Costs, deadline: Deadline) -> float:
    """How many fits on all rows each refining trial can have."""
    return deadline.left * costs.trainer.lanes * REFINEMENT_SHARE / REFINEMENT_TRIALS / costs.trial_seconds


def _with_more_rows(rows: SearchRows, trial_fits: float, seed: int) -> SearchRows:
    larger = tuple(_sampled(split, trial_fits, seed) for split in rows.validation)
    is_outgrown = len(rows.for_trials[0].train) < WORTH_SAMPLING * len(larger[0].train)
    return replace(rows, for_trials=larger) if is_outgrown else rows


def continue_plan(earlier: Layout, setup: Setup, trainer: Trainer, deadline: Deadline) -> Plan:
    """The same splits. Trials that had a sample of their training rows get a larger one, if this budget buys it."""
    costs = _measured_costs(setup, trainer, earlier.control, deadline)
    fits = _trial_fits(costs, deadline) / len(earlier.searches)
    searches = tuple(_with_more_rows(rows, fits, trainer.seed) for rows in earlier.searches)
    costs = replace(costs, confirmations=len(earlier.confirmation.splits))
    return Plan(earlier.control, earlier.confirmation, searches, earlier.notes, costs)


def make_plan(
    setup: Setup, trainer: Trainer, options: Options, deadline: Deadline, *, has_out_of_fold: bool, refit_seconds: float
) -> Plan:
    """`refit_seconds` is what the leader takes to train again."""
    problem, source = trainer.problem, _binned(setup, options)
    costs = _measured_costs(setup, trainer, source, deadline)
    control = _affordable_control(source, costs, options, deadline)
    lane_seconds = deadline.left * trainer.lanes
    weighting_share = WEIGHTING_SHARE[options.refine and not options.full_grids]
    weighting_fits = lane_seconds * weighting_share / WEIGHTING_FITS / (costs.control_round_seconds * control.rounds)
    spare_fits = lane_seconds * FINAL_SHARE / _split_seconds(costs, control)
    refits = deadline.left * LEADER_REFIT_SHARE / refit_seconds
    confirmation = set_aside(
        problem, options.seed, has_out_of_fold=has_out_of_fold, fits=spare_fits, leader_refits=refits
    )
    splits = confirmation.splits
    outer: list[tuple[np.ndarray, tuple[Split, ...]]] = [(splits[0].train, splits)]
    if confirmation.nested:
        outer = [(np.arange(problem.n), ()), *((split.train, (split,)) for split in splits)]
    fits = weighting_fits / len(outer), _trial_fits(costs, deadline) / len(outer)
    searches = tuple(_search_rows(problem, rows, confirm, options.seed, *fits) for rows, confirm in outer)
    note = f"The source's {source.rounds:,} rounds did not fit the budget, so the control has {control.rounds:,}."
    notes = () if control is source else (note,)
    return Plan(control, confirmation, searches, notes, replace(costs, confirmations=len(splits)))
