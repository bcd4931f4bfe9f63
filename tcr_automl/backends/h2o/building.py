"""Trains models in the cluster, and removes those that nobody is to keep."""

from typing import Any, Self

import h2o
from h2o.exceptions import H2OResponseError

from tcr_automl.backends.h2o import failures, frames, link, rest
from tcr_automl.clock import Deadline
from tcr_automl.errors import ClusterError


class Workshop:
    """Every model made here is removed on leaving, also after an error or Ctrl-C, unless it was kept."""

    def __init__(self) -> None:
        self._made: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        while self._made:
            rest.remove(self._made.pop())
        if error_type is None:
            link.raise_if_lost()

    def keep(self, names: list[str]) -> None:
        self._made = [key for key in self._made if key not in names]

    def discard(self, model: Any) -> None:
        rest.remove(model.model_id)

    @rest.quiet()
    def train(self, algo: str, params: dict[str, Any], frame: str, x: list[str], y: str, deadline: Deadline) -> Any:
        """`params` are those of the algorithm's Python estimator, and must name the model in `model_id`."""
        used, columns = {*x, y, params.get("weights_column")}, list(frames.column_types(frame))
        if used.issuperset(columns):
            return self._train(algo, params | {"training_frame": frame, "response_column": y}, deadline)
        # H2O's `ignored_columns` cannot hold a name with a quote in it, so the others are left out of the frame.
        with rest.temporary("columns") as narrower:
            rest.assign(narrower, frames.selection(frame, [name for name in columns if name in used]))
            return self.train(algo, params, narrower, x, y, deadline)

    def _train(self, algo: str, params: dict[str, Any], deadline: Deadline) -> Any:
        request = {name.removesuffix("_"): value for name, value in params.items()}
        self._made.append(params["model_id"])
        try:
            started = h2o.api(f"POST /{99 if algo == 'stackedensemble' else 3}/ModelBuilders/{algo}", data=request)
        except H2OResponseError as error:
            raise ClusterError(f"H2O refused to train a {algo} model: {failures.cause(error)}.") from None
        rest.finish(started["job"], deadline)
        return h2o.get_model(params["model_id"])
