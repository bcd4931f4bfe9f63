"""A model as the models that it is made of. A lone model is its own only part."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.backends.h2o import frames, translate
from tcr_automl.backends.h2o.board import STACKED, fetch_model
from tcr_automl.boosting.recipe import LOG_LINKS
from tcr_automl.problem.models import LEADER, Term

EQUAL_PARTS = 3  # Without coefficients to go by, a stack keeps this many of an ensemble's members, best first.


@dataclass(frozen=True)
class Composition:
    model: Any

    @cached_property
    def metalearner(self) -> Any:
        key = self.model._model_json["output"]["metalearner"]["name"] if self.model.algo == STACKED else None
        return key and fetch_model(key)

    @cached_property
    def is_sum(self) -> bool:
        return not self.metalearner or (self.metalearner.algo == "glm" and frames.link_power(self.metalearner) == 1)

    @cached_property
    def coefficients(self) -> dict[str, float]:
        """The parts that bear on its predictions. Where the metalearner is no GLM, they all count as 1."""
        if not self.metalearner:
            return {self.model.model_id: 1.0}
        if self.metalearner.algo != "glm":
            return dict.fromkeys(self.model.base_models, 1.0)
        return {key: slope for key, slope in self.metalearner.coef().items() if slope and key != "Intercept"}

    @cached_property
    def parts(self) -> dict[str, Any]:
        return {key: fetch_model(key) if self.metalearner else self.model for key in self.coefficients}

    def combine(self, parts: dict[str, np.ndarray], rows: int) -> np.ndarray:
        """What it would predict for these many rows, if its parts predicted this."""
        if not self.metalearner:
            return parts[self.model.model_id]
        if self.metalearner.algo != "glm":
            return frames.predict_table({"whole": self.metalearner}, pl.DataFrame(parts))["whole"]
        linear = np.full(rows, self.metalearner.coef()["Intercept"])
        for key, slope in self.coefficients.items():
            linear += slope * parts[key]
        return frames.inverse_link(self.metalearner, linear)

    def summands(self, source: Any) -> tuple[Term, ...]:
        """What a stack may keep of it, if the stack is to obey the source's constraints and its sign."""
        positive = translate.objective_of(source) in LOG_LINKS
        slopes = translate.directions(source)

        def obeys(part: Any) -> bool:
            stays_positive = part.algo == "drf" or translate.objective_of(part) in LOG_LINKS
            return (not slopes or translate.directions(part) == slopes) and (stays_positive or not positive)

        usable = {key: slope for key, slope in self.coefficients.items() if slope > 0 and obeys(self.parts[key])}
        if self.metalearner and self.metalearner.algo != "glm":
            usable = dict(list(usable.items())[:EQUAL_PARTS])
        may_go_negative = positive and self.metalearner
        if self.is_sum and not may_go_negative and (usable == self.coefficients or not (slopes or positive)):
            return (Term(self.model.model_id, LEADER, self.model),)
        return tuple(Term(key, LEADER, self.parts[key], slope / sum(usable.values())) for key, slope in usable.items())
