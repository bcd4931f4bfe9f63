"""Reads an AutoML run into what the pipeline needs. Its source and our trees are H2O's XGBoost, or else its GBM."""

from dataclasses import replace
from typing import Any

import numpy as np

from tcr_automl.backends.h2o import frames, translate
from tcr_automl.backends.h2o.archive import H2OArchive
from tcr_automl.backends.h2o.board import Board, earned_trees, read_board
from tcr_automl.backends.h2o.builder import H2OBuilder
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.backends.h2o.ensembles import Composition
from tcr_automl.backends.h2o.measurer import H2OMeasurer
from tcr_automl.backends.h2o.recorded_score import check_recorded_score
from tcr_automl.backends.h2o.remote_rows import RemoteRows
from tcr_automl.backends.h2o.training_data import TrainingData
from tcr_automl.boosting.losses import Huber, judging_loss
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import some
from tcr_automl.clock import Deadline
from tcr_automl.errors import TcrError
from tcr_automl.problem.models import Baseline
from tcr_automl.problem.options import Options
from tcr_automl.problem.protocols import Engine, Loaded, Setup

# The times were measured beside native fits on one core.
XGBOOST = Engine("XGBoost", overhead=0.35, slowdown=1.85, stacking_seconds=0.9)
GBM = Engine("GBM", 0.35, 5.0, 0.9, frozenset({"lambda", "alpha", "max_bin", "max_leaves"}), matches_native=False)
GBM_NOTE = (
    "The source is a GBM, as H2O has no XGBoost for this loss or this machine (Windows, Apple silicon, Linux Arm). "
    "The weightings were compared in native XGBoost; the verdict rests on the GBMs themselves."
)
HUBER_ROWS = 5000  # So many residuals fix a quantile of them well enough.


def _check_columns(leader: Composition, source: Any) -> None:
    own = {*translate.predictors(source), translate.column_of(source, "response")}
    for part in leader.parts.values():
        if others := {*translate.predictors(part), translate.column_of(part, "response")} - own:
            raise TcrError(
                f"The leader uses the columns {sorted(map(str, others))}, and {source.model_id} does not: they "
                "come from different train calls under one project_name. Train AutoML again under a new project_name."
            )


def _source_recipe(board: Board) -> Recipe:
    """A source whose final fit was cut short gets the rounds of its fold models, which earned its scores."""
    recipe = translate.recipe_of(board.source, translate.encoding_of(board.source))
    return replace(recipe, rounds=earned_trees(board.source))


class H2OBackend:
    def __init__(
        self, automl: Any, options: Options, workshop: Workshop, holdout: Any = None, training_frame: Any = None
    ) -> None:
        self.options, self.workshop, self.board = options, workshop, read_board(automl, options.metric)
        board, source = self.board, self.board.source
        self.leader = Composition(board.leader)
        encoding, recipe = translate.encoding_of(source), _source_recipe(board)
        self.data = TrainingData.locate(board, encoding, holdout, training_frame)
        _check_columns(self.leader, source)
        engine = XGBOOST if source.algo == "xgboost" else GBM
        leader, scores = board.leader.model_id, board.scores
        self.archive = H2OArchive(board, recipe)
        self.setup = Setup(
            engine=engine,
            target=str(translate.column_of(source, "response")),
            loss=judging_loss(recipe.params, options.metric, board.metric),
            recipe=recipe,
            encoding=encoding,
            kinds=translate.kinds_of(source),
            leader=Baseline(leader, board.leader, scores[leader], self.leader.summands(source)),
            source=Baseline(source.model_id, source, scores[source.model_id], Composition(source).summands(source)),
            cells=self.data.rows * len(encoding.columns),
            load_seconds=self.data.cells_to_download(options) / frames.CELLS_PER_SECOND,
            notes=(*board.notes, *self.data.notes, *([GBM_NOTE] if engine is GBM else [])),
        )

    def _with_huber_delta(self, remote: RemoteRows, deadline: Deadline) -> RemoteRows:
        """H2O sets Huber's delta to a quantile of a model's own residuals. All models are judged with the source's."""
        problem, source = remote.problem, self.board.source
        rows = some(np.arange(problem.n), HUBER_ROWS, 0)
        residuals = np.abs(problem.rows.y[rows] - remote.predict(source, rows, deadline))
        delta = float(np.quantile(residuals, source.actual_params["huber_alpha"])) or float(problem.rows.y.std())
        return replace(remote, problem=replace(problem, loss=Huber(delta)))

    def _load(self, data: TrainingData, deadline: Deadline) -> tuple[Loaded, H2OMeasurer]:
        remote = data.load(self.options, self.setup.loss, deadline)
        if isinstance(self.setup.loss, Huber):
            remote = self._with_huber_delta(remote, deadline)
        measurer = H2OMeasurer(self.board, remote, self.leader, self.workshop)
        builder = H2OBuilder(self.board.source, remote, self.leader, self.workshop)
        return Loaded(remote.problem, measurer, builder), measurer

    def load_for_training(self, deadline: Deadline) -> tuple[Loaded, H2OMeasurer]:
        """For a last fit on more rows than the leader's own, on which nothing is judged."""
        return self._load(replace(self.data, unseen=None), deadline)

    def load(self, deadline: Deadline) -> Loaded:
        loaded, measurer = self._load(self.data, deadline)
        check_recorded_score(self.setup.leader, self.leader, measurer, deadline)
        return loaded
