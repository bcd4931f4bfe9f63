"""The entries for H2O users."""

from collections.abc import Iterable, Mapping
from typing import Any

from tcr_automl import pipeline
from tcr_automl.backends.h2o import rest, translate
from tcr_automl.backends.h2o.backend import H2OBackend
from tcr_automl.backends.h2o.board import read_board
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.clock import now
from tcr_automl.errors import TcrError
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.options import Options
from tcr_automl.problem.protocols import Loader
from tcr_automl.report.progress import stage_line
from tcr_automl.result.params import Params
from tcr_automl.result.result import Result


def retrofit(
    automl: Any,
    *,
    time_budget: float = 60,
    holdout: Any = None,
    training_frame: Any = None,
    metric: str | None = None,
    methods: Iterable[str] | Mapping[str, Any] | None = None,
    refine: bool = True,
    stack: bool = True,
    seed: int = 0,
    progress: bool = True,
    n_trials: int | None = None,
    n_jobs: int | None = None,
    time_column: str | None = None,
    group_column: str | None = None,
    min_gain: float = 0,
    max_trees: int = 5000,
) -> Result:
    """Searches for a better model than AutoML's leader, and hands it back only if the evidence favours it.

    Args:
        automl: A trained `H2OAutoML`, the result of `get_automl`, or one H2O XGBoost or GBM model. Given an earlier
            `Result`, the search goes on from its trials, with its rows and options.
        time_budget: Seconds for the whole call, registration included.
        holdout: An H2OFrame of rows that AutoML never saw, used for the verdict alone.
        training_frame: The training rows, when the model's own frame is gone from the cluster.
        metric: rmse, mse, mae, rmsle or deviance; by default the one that the run was trained or ranked for.
        methods: Names among tcr, denseweight, axil, residual (these four by default) and smogn, or a mapping from
            names to settings or grids, such as `{"tcr": {"factor": [0.9, 0.5], "fraction": 0.1}}`.
        refine: Search the hyperparameters too. False keeps the source's.
        stack: Let the winner be a weighted sum of the leader and our models. False allows only the challenger.
        seed: Seeds the splits, the search and the models.
        progress: Show what is happening.
        n_trials: Run this many trials in place of the clock, so that one seed gives one result.
        n_jobs: Cores to use; all by default.
        time_column: Confirm on the latest rows by this column, and validate on the rows before them.
        group_column: Keep rows with one value of this column on one side of every split.
        min_gain: Promote only on evidence of more than this share of the leader's error, such as 0.02.
        max_trees: The most rounds that refinement may use.

    Returns:
        A `Result`, whose `model` is an ordinary H2O model: a stack, the challenger, or the leader itself.

    Raises:
        TcrError: The run or an option cannot be used. The message names the cause and the remedy.

    Example:
        With a trained `H2OAutoML` called `aml`::

            result = retrofit(aml, time_budget=30)
            print(result.verdict)
            result.predict(new_rows, coverage=0.9)
            result = retrofit(result, time_budget=120)
    """
    start = now()
    options = Options.validated(**{name: value for name, value in locals().items() if name in Options.model_fields})
    if isinstance(automl, Result):
        if holdout is not None or training_frame is not None:
            raise TcrError("A search goes on with the rows that it began with. To use other rows, start a new one.")
        return _go_on(automl.outcome, options.continuing(automl.outcome.options), start, progress)
    with rest.quiet():
        return _in_h2o(H2OBackend(automl, options, Workshop(), holdout, training_frame), options, start, progress)


def _search(loader: Loader, options: Options, start: float, progress: bool, earlier: Outcome | None) -> Outcome:
    with stage_line(None if options.n_trials else options.time_budget, shown=progress) as show:
        return pipeline.run(loader, options, start, show, earlier)


def _in_h2o(
    backend: H2OBackend, options: Options, start: float, progress: bool, earlier: Outcome | None = None
) -> Result:
    with backend.workshop as workshop:
        outcome = _search(backend, options, start, progress, earlier)
        workshop.keep([model.name for model in outcome.new_models])
    return Result(outcome)


def _go_on(earlier: Outcome, options: Options, start: float, progress: bool) -> Result:
    assert earlier.loader
    if not isinstance(earlier.loader, H2OBackend):
        return Result(_search(earlier.loader, options, start, progress, earlier))
    with rest.quiet():
        return _in_h2o(earlier.loader, options, start, progress, earlier)


def export_params(automl: Any, *, metric: str | None = None) -> Params:
    """The hyperparameters of AutoML's best XGBoost, or of its best GBM, in native XGBoost's names.

    Args:
        automl: A trained `H2OAutoML`, the result of `get_automl`, or one H2O XGBoost or GBM model.
        metric: The metric that says which is best; by default the leaderboard's.

    Returns:
        A dictionary for `xgboost.train`, with the number of trees built as `num_boost_round`. Its `dmatrix` method
        encodes rows as H2O did.

    Example:
        With a trained `H2OAutoML` called `aml`, and its rows in `X` and `y`::

            params = export_params(aml)
            rounds = params.pop("num_boost_round")
            booster = xgboost.train(params, params.dmatrix(X, y), rounds)
    """
    source = read_board(automl, Options.validated(metric=metric).metric).source
    encoding = translate.encoding_of(source)
    return Params(translate.recipe_of(source, encoding), encoding)
