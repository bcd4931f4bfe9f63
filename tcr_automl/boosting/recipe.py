"""Hyperparameters in native XGBoost form."""

from dataclasses import dataclass, replace
from typing import Any

IN_WEIGHT_UNITS = ("min_child_weight", "lambda", "alpha", "gamma")


@dataclass(frozen=True)
class Recipe:
    """XGBoost makes no split with a gain under 1e-6, so tiny targets underfit.

    `weight_scale` multiplies the weights and every setting measured in them, which lifts the gains and changes
    nothing else.
    """

    params: dict[str, Any]
    rounds: int
    weight_scale: float = 1.0

    @property
    def scaled_params(self) -> dict[str, Any]:
        scaled = {name: self.params[name] * self.weight_scale for name in IN_WEIGHT_UNITS if name in self.params}
        return self.params | scaled

    def with_params(self, **changes: Any) -> "Recipe":
        return replace(self, params=self.params | changes)
