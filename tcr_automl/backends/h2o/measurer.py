"""Measures what AutoML's models predict for rows that they were not trained on."""

from contextlib import suppress
from typing import Any

import h2o
import numpy as np
from h2o.exceptions import H2OResponseError

from tcr_automl.backends.h2o import frames, models, rest, translate
from tcr_automl.backends.h2o.board import STACKED, Board, recorded_rmse
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.backends.h2o.ensembles import Composition
from tcr_automl.backends.h2o.remote_rows import RemoteRows
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.problem.models import Baseline, Predicted
from tcr_automl.weightings.method import Memo

SEARCHED_ENSEMBLES = 3  # A model that is in none of the best few, nor in one of all models, is in no ensemble.
POOR_FINAL_FIT = 1.02  # A sound final fit does not do this much worse on its own rows than its fold models did.
REFIT_OVERHEAD = 0.2


def _is_poor(model: Any) -> bool:
    """AutoML's clock can cut a final fit short, and a network's can be unlucky. A forest's own score is out of bag."""
    own, folds = recorded_rmse(model, "training"), recorded_rmse(model, "cross_validation")
    return bool(model.algo != "drf" and own > POOR_FINAL_FIT * folds)


class H2OMeasurer:
    def __init__(self, board: Board, remote: RemoteRows, leader: Composition, workshop: Workshop) -> None:
        self.board, self.remote, self.workshop, self._memo = board, remote, workshop, Memo()
        self._compositions = {leader.model.model_id: leader}

    def _composition(self, baseline: Baseline) -> Composition:
        return self._compositions.get(baseline.name) or Composition(baseline.model)

    def _predicted(self, baseline: Baseline, parts: dict[str, np.ndarray], rows: int) -> Predicted:
        whole = self._composition(baseline).combine(parts, rows)
        known = parts | {baseline.name: whole}
        return Predicted(whole, sum((term.coefficient * known[term.name] for term in baseline.summands), 0 * whole))

    def _ensembles(self, model: Any) -> list[str]:
        ensembles = [key for key in self.board.scores if key.startswith("StackedEnsemble_")]
        widest = [key for key in ensembles if "AllModels" in key][:1]
        return (
            [model.model_id] if model.algo == STACKED else [*ensembles[:1], *widest, *ensembles[1:SEARCHED_ENSEMBLES]]
        )

    @rest.quiet()
    def _kept_columns(self, model: Any, parts: list[str], deadline: Deadline) -> dict[str, np.ndarray] | None:
        """By default AutoML deletes out-of-fold predictions, but each ensemble keeps those of its members."""
        own = rest.key_of(model._model_json["output"]["cross_validation_holdout_predictions_frame_id"])
        if own and model.algo != STACKED and rest.describe_frame(own):
            return {model.model_id: frames.download(own, deadline=deadline).to_series().to_numpy()}
        for key in dict.fromkeys(self._ensembles(model)):
            with suppress(H2OResponseError):  # The user may have removed the ensemble.
                ensemble = model if key == model.model_id else h2o.get_model(key)
                output = ensemble._model_json["output"]
                level_one = rest.key_of(output["levelone_frame_id"])
                has_parts = output["stacking_strategy"] == "cross_validation" and set(parts) <= {*ensemble.base_models}
                if has_parts and level_one and rest.describe_frame(level_one):
                    table = frames.download(level_one, parts or ensemble.base_models[:1], deadline)
                    return {column.name: column.to_numpy() for column in table}
        return None

    def _out_of_fold(self, baseline: Baseline, deadline: Deadline) -> Predicted | None:
        problem, composition = self.remote.problem, self._composition(baseline)
        if problem.folds is None or problem.holdout or problem.times is not None:
            return None
        kept = self._kept_columns(baseline.model, list(composition.parts), deadline)
        if kept is None or any(len(column) != problem.frame_rows for column in kept.values()):
            return None
        parts, rows = {key: kept[key][problem.positions] for key in composition.parts}, np.arange(problem.n)
        # Rows that were passed in another order would be paired with other rows' predictions.
        if not all(
            self.remote.gives_back(recorded_rmse(part, "cross_validation"), rows, parts[key])
            for key, part in composition.parts.items()
            if part.algo != "glm" or len(parts) == 1
        ):
            return None
        # Where the deployed fit is poor, its fold models flatter it more than its own training rows do.
        poor = {key: part for key, part in composition.parts.items() if _is_poor(part)}
        parts |= {key: self.remote.predict(part, rows, deadline) for key, part in poor.items()}
        return self._predicted(baseline, parts, problem.n)

    def out_of_fold(self, baseline: Baseline, deadline: Deadline) -> Predicted | None:
        return self._memo(baseline.name, lambda: self._out_of_fold(baseline, deadline))

    def _predict(self, baseline: Baseline, rows: np.ndarray, deadline: Deadline) -> Predicted:
        whole, summed = self.remote.predict(baseline.model, rows, deadline), np.zeros(len(rows))
        for term in baseline.summands:
            own = whole if baseline.is_kept_whole else self.remote.predict(term.model, rows, deadline)
            summed += term.coefficient * own
        return Predicted(whole, summed)

    def predict(self, baseline: Baseline, rows: np.ndarray, deadline: Deadline) -> Predicted:
        return self._memo((baseline.name, rows.tobytes()), lambda: self._predict(baseline, rows, deadline))

    def trained_again(self, part: Any, frame: str, deadline: Deadline) -> Any:
        """A model with this one's settings and size, on the rows of this frame."""
        params = models.settings(part) | {"model_id": rest.new_key(part.algo)}
        params["weights_column"] = translate.column_of(part, "weights")
        columns, target = translate.predictors(part), str(translate.column_of(part, "response"))
        deadline.check()
        return self.workshop.train(part.algo, params, frame, columns, target, deadline)

    def refit(self, baseline: Baseline, split: Split, deadline: Deadline) -> Predicted:
        """An ensemble keeps its metalearner, which has seen these rows. That flatters it, and so counts against us."""
        parts = {}
        with rest.temporary("refit") as frame:
            self.remote.store(frame, split.train)
            for key, part in self._composition(baseline).parts.items():
                model = self.trained_again(part, frame, deadline)
                parts[key] = self.remote.predict(model, split.test, deadline)
                self.workshop.discard(model)
        return self._predicted(baseline, parts, len(split.test))

    def refit_seconds(self, baseline: Baseline) -> float:
        parts = self._composition(baseline).parts.values()
        return REFIT_OVERHEAD * max(len(parts), 1) + sum(map(models.training_seconds, parts))
