"""The retrofit, written once for every backend: load, plan, search, train, judge."""

import numpy as np

from tcr_automl.analysis.factor_guide import seeding_factor
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.outcome.assembly import Assembly, unfinished
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import Term
from tcr_automl.problem.options import Options
from tcr_automl.problem.protocols import Archive, Loaded, Loader
from tcr_automl.search.plan import OVERTIME, make_plan
from tcr_automl.search.search import Progress, Search
from tcr_automl.search.trainer import lanes
from tcr_automl.stacking.baselines import measure_baselines
from tcr_automl.stacking.final_fits import fit_finalists
from tcr_automl.stacking.finalists import Finalist, Fitter
from tcr_automl.stacking.judgement import judge
from tcr_automl.verdict.confirmation import judging_samples

LOAD_SHARE = 0.5  # If reading the rows would take more of the budget, nothing worthwhile could follow.


def _retrofit(loader: Loader, archive: Archive, options: Options, start: float, progress: Progress) -> Outcome:
    setup, deadline = loader.setup, Deadline() if options.n_trials else Deadline(start + options.time_budget)
    if setup.load_seconds > LOAD_SHARE * deadline.left + OVERTIME / 5:
        raise OutOfTime
    progress("Reading the rows")
    loaded = loader.load(deadline.shifted(OVERTIME))
    problem, measurer = loaded.problem, loaded.measurer
    recorded = measurer.out_of_fold(setup.leader, deadline.shifted(OVERTIME))
    refit_seconds = measurer.refit_seconds(setup.leader)

    progress("Computing robustness")
    with lanes(problem, options, deadline) as trainer:
        plan = make_plan(setup, trainer, options, deadline, has_out_of_fold=bool(recorded), refit_seconds=refit_seconds)
        progress("Measuring the leader")
        baselines = measure_baselines(measurer, plan, recorded, deadline)
        # A stack that cannot be judged would never be handed over, so the time goes to the challenger.
        searched = options if baselines.leader else options.model_copy(update={"stack": False})

        found = Search(plan, searched, seeding_factor, progress).run(deadline, baselines.leader_out_of_fold)

        progress("Training and confirming")
        fitter = Fitter(trainer, loaded.builder, setup.engine.matches_native)
        stacking_seconds = setup.engine.stacking_seconds if searched.stack else 0
        fits = fit_finalists(plan, found.selections, fitter, options.max_trees, deadline.shifted(-stacking_seconds))

        progress("Judging")
        sample, with_copies = judging_samples(problem, plan.confirmation)
        judgement = judge(setup, loaded, sample, with_copies, baselines, fits, searched, deadline)
        return Assembly(options, plan, sample, baselines, found, fits, judgement).outcome(archive, start, refit_seconds)


def run(loader: Loader, archive: Archive, options: Options, start: float, progress: Progress) -> Outcome:
    """`start` is when the user's call began."""
    try:
        return _retrofit(loader, archive, options, start, progress)
    except OutOfTime:
        return unfinished(loader.setup, archive, options, start)


def refit(loaded: Loaded, options: Options, finalists: dict[str, Finalist]) -> dict[str, tuple[Term, ...]]:
    """Trains finalists on these rows, with their weightings fitted to them, however long that takes."""
    deadline, rows = Deadline(), np.arange(loaded.problem.n)
    with lanes(loaded.problem, options, deadline) as trainer:
        fitter = Fitter(trainer, loaded.builder, matches_native=True)
        return {kind: finalist.build(fitter, rows, deadline) for kind, finalist in finalists.items()}
