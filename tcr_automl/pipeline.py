"""The retrofit, written once for every backend."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline
from tcr_automl.errors import OutOfTime
from tcr_automl.parallel import core_count
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Backend, Problem, Trained
from tcr_automl.search.budget import FINAL_SHARE, Costs, budget_that_would_do
from tcr_automl.search.explore import Exploration, Progress
from tcr_automl.search.final import Finishing
from tcr_automl.search.outcome import Outcome
from tcr_automl.search.record import Record
from tcr_automl.search.sensitivities import Robustness
from tcr_automl.search.trainer import Candidate, Trainer
from tcr_automl.search.verdict import Judge
from tcr_automl.verdict.confirmation import make_plan
from tcr_automl.weightings.method import Weighted

FactorGuide = Callable[[Rows, str], float | None]  # a TCR factor worth trying early, for these rows and this metric
LOAD_SHARE, ROBUSTNESS_SHARE = 0.4, 0.2
EXACT_CELLS = {True: 60_000, False: 100_000}  # with and without refinement


def _control(backend: Backend, options: Options) -> Recipe:
    """The source, with binned splits in place of exact ones where those would cost too much of the search."""
    recipe = backend.recipe
    if backend.cells > EXACT_CELLS[options.refine] and not backend.source.is_control:
        return recipe.with_params(tree_method="hist") if "tree_method" in recipe.params else recipe
    return recipe


def _search(record: Record, deadline: Deadline, progress: Progress, guide: FactorGuide) -> None:
    outcome = record.outcome
    backend, options, control = outcome.backend, outcome.options, _control(outcome.backend, outcome.options)
    if backend.load_seconds > LOAD_SHARE * deadline.left + 0.3:
        raise OutOfTime
    progress("Reading the rows")
    problem = outcome.problem = backend.load(deadline)
    backend.metric.check(problem.rows.y)
    with Trainer(problem, backend.metric, options.seed, core_count(options.n_jobs), deadline) as trainer:
        progress("Computing robustness")
        trainer.robustness = Robustness(problem.training, options.seed, trainer.cores, deadline.share(ROBUSTNESS_SHARE))
        record.robustness(trainer)
        costs = Costs.measure(backend, trainer, control, deadline)
        outcome.seconds["source_fit"] = costs.source_seconds
        if costs.final_seconds(Candidate(control), costs.source_seconds) > FINAL_SHARE * deadline.left + 0.2:
            raise OutOfTime

        rows, fits = costs.trial_size(deadline, options.refine)
        plan = make_plan(problem, options.seed, may_nest=backend.is_xgboost, affordable_rows=rows, affordable_fits=fits)
        judge = Judge(backend, problem, plan, deadline)
        exploration = Exploration(replace(costs, confirmations=len(plan.judged)), plan, control, options, progress)
        record.weightings(
            exploration, exploration.compare(deadline, guide(problem.training, backend.metric.name)), judge
        )
        if options.refine:
            exploration.refine(deadline)

        progress("Confirming and registering")
        finalists = exploration.finalists(deadline)
        finishing = Finishing(
            backend, trainer, plan, finalists, Candidate(control), deadline.shifted(0.04 * options.time_budget)
        )
        record.judgement(exploration, finalists[0], finishing.run(needs_control=judge.source is None), judge)


def run(backend: Backend, options: Options, start: float, progress: Progress, guide: FactorGuide) -> Outcome:
    """`start` is when the user's call began, on the monotonic clock."""
    record = Record(Outcome(backend, options), start)
    outcome = record.outcome
    try:
        _search(record, Deadline() if options.n_trials else Deadline(start + options.time_budget), progress, guide)
    except OutOfTime:
        outcome.needed_budget = budget_that_would_do(backend, options.time_budget, outcome.seconds.get("source_fit"))
        outcome.verdict = (
            f"Kept the leader: a time budget of {options.time_budget:g} s cannot fit a search, a confirmation and a "
            f"final fit on these rows; time_budget={outcome.needed_budget:g} would do."
        )
    outcome.seconds["total"] = time.monotonic() - start
    return record.close()


def refit(backend: Backend, options: Options, finalist: Candidate) -> tuple[Trained, Weighted, Problem]:
    """Trains a finalist on this backend's rows, with its weighting fitted to them, however long that takes."""
    deadline = Deadline()
    problem = backend.load(deadline)
    with Trainer(problem, backend.metric, options.seed, core_count(options.n_jobs), deadline) as trainer:
        trainer.robustness = Robustness(problem.training, options.seed, trainer.cores, deadline)
        weighted = trainer.weigh(finalist, np.arange(problem.n), deadline)
        trained = backend.train(finalist.recipe, weighted, seed=options.seed, threads=trainer.cores, deadline=deadline)
    return trained, weighted, problem
