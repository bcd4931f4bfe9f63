"""The retrofit, written once for every backend: load, plan, search, train, judge."""

from dataclasses import replace

import numpy as np

from tcr_automl.analysis.factor_guide import seeding_factor
from tcr_automl.clock import Deadline, now
from tcr_automl.errors import OutOfTime
from tcr_automl.outcome.assembly import Assembly, unfinished
from tcr_automl.outcome.continuation import continued
from tcr_automl.outcome.history import History
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import Term
from tcr_automl.problem.options import Options
from tcr_automl.problem.protocols import Loaded, Loader, Measurer, Setup
from tcr_automl.search.plan import OVERTIME, Plan, continue_plan, make_plan
from tcr_automl.search.search import Progress, Search
from tcr_automl.search.trainer import Trainer, lanes
from tcr_automl.stacking.baselines import Baselines, measure_baselines
from tcr_automl.stacking.final_fits import fit_finalists
from tcr_automl.stacking.finalists import Finalist, Fitter
from tcr_automl.stacking.judgement import judge
from tcr_automl.stacking.native_mix import NativeFits
from tcr_automl.verdict.confirmation import judging_samples
from tcr_automl.verdict.looks import Look

LOAD_SHARE = 0.5  # If reading the rows would take more of the budget, nothing worthwhile could follow.


def _load(loader: Loader, deadline: Deadline) -> Loaded:
    if loader.setup.load_seconds > LOAD_SHARE * deadline.left + OVERTIME / 5:
        raise OutOfTime
    return loader.load(deadline.shifted(OVERTIME))


def _plan(
    setup: Setup, measurer: Measurer, trainer: Trainer, options: Options, deadline: Deadline, earlier: History | None
) -> tuple[Plan, Baselines]:
    """The splits, and what the leader and the source predict for the confirmation rows."""
    if earlier and earlier.baselines.leader:
        return continue_plan(earlier.layout, setup, trainer, deadline), earlier.baselines
    recorded = measurer.out_of_fold(setup.leader, deadline.shifted(OVERTIME))
    if earlier:
        plan = continue_plan(earlier.layout, setup, trainer, deadline)
    else:
        refit_seconds = measurer.refit_seconds(setup.leader)
        plan = make_plan(setup, trainer, options, deadline, has_out_of_fold=bool(recorded), refit_seconds=refit_seconds)
    return plan, measure_baselines(measurer, plan, recorded, deadline)


def _retrofit(loader: Loader, options: Options, start: float, progress: Progress, earlier: History | None) -> Outcome:
    setup, deadline = loader.setup, Deadline() if options.n_trials else Deadline(start + options.time_budget)
    progress("Reading the rows")
    loaded = _load(loader, deadline)
    problem, look = loaded.problem, earlier.next_look if earlier else Look()
    if earlier:
        earlier.check_rows(problem)

    progress("Computing robustness")
    with lanes(problem, options, deadline, earlier.exact_robustness if earlier else None) as trainer:
        progress("Measuring AutoML's best model")
        plan, baselines = _plan(setup, loaded.measurer, trainer, options, deadline, earlier)
        # A stack that cannot be judged would never be handed over, so the time goes to the challenger.
        searched = options if baselines.leader else options.model_copy(update={"stack": False})

        search = Search(plan, searched, seeding_factor, progress, earlier.found_before(start) if earlier else None)
        found = search.run(deadline, baselines.leader_out_of_fold)

        progress("Training and confirming")
        fitter = Fitter(trainer, loaded.builder, setup.engine.matches_native)
        stacking_seconds = setup.engine.stacking_seconds if searched.stack else 0
        fits = fit_finalists(plan, found.selections, fitter, options.max_trees, deadline.shifted(-stacking_seconds))

        progress("Judging")
        sample, with_copies = judging_samples(problem, plan.confirmation)
        judgement = judge(setup, loaded, sample, with_copies, baselines, fits, searched, look, deadline)
        assembly = Assembly(options, plan, sample, baselines, found, fits, judgement)
        outcome = assembly.outcome(loader.archive, start, loaded.measurer.refit_seconds(setup.leader))
    next_look = look.next(promoted=outcome.promoted) if outcome.decision else look
    seconds = now() - start + (earlier.seconds if earlier else 0)
    return replace(
        outcome,
        native_fits=NativeFits(problem, options, trainer.robustness, plan.confirmation, fits.by_split),
        history=History(problem, plan.layout, trainer.robustness, baselines, found, next_look, now(), seconds),
    )


def run(loader: Loader, options: Options, start: float, progress: Progress, earlier: Outcome | None = None) -> Outcome:
    """`start` is when the user's call began. The search goes on from the `earlier` outcome, if one is given."""
    try:
        outcome = _retrofit(loader, options, start, progress, earlier.history if earlier else None)
    except OutOfTime:
        outcome = unfinished(loader.setup, loader.archive, options, start)
    outcome = replace(outcome, loader=loader)
    return continued(earlier, outcome) if earlier else outcome


def refit(loaded: Loaded, options: Options, finalists: dict[str, Finalist]) -> dict[str, tuple[Term, ...]]:
    """Trains finalists on these rows, with their weightings fitted to them, however long that takes."""
    deadline, rows = Deadline(), np.arange(loaded.problem.n)
    with lanes(loaded.problem, options, deadline) as trainer:
        fitter = Fitter(trainer, loaded.builder, matches_native=True)
        return {kind: finalist.build(fitter, rows, deadline) for kind, finalist in finalists.items()}
