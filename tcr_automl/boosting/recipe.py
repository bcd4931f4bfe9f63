"""Hyperparameters in native XGBoost form."""

from dataclasses import dataclass, replace
from typing import Any

LOG_LINKS = ("count:poisson", "reg:gamma", "reg:tweedie")
SQUARED_ERROR = "reg:squarederror"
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
    annealing: float = 1.0  # Each round's learning rate is this multiple of the one before.

    @property
    def scaled_params(self) -> dict[str, Any]:
        """The parameters as XGBoost takes them. Its tree booster does dropout itself, and warns of the name `dart`."""
        scaled = {name: self.params[name] * self.weight_scale for name in IN_WEIGHT_UNITS if name in self.params}
        renamed = {"booster": "gbtree"} if self.params.get("booster") == "dart" else {}
        return self.params | scaled | renamed

    @property
    def has_log_link(self) -> bool:
        return self.params["objective"] in LOG_LINKS

    @property
    def monotone_positions(self) -> list[int]:
        """The matrix columns that have a monotone constraint."""
        signs = str(self.params.get("monotone_constraints", "")).strip("()[] ").split(",")
        return [position for position, sign in enumerate(signs) if sign.strip() not in ("", "0")]

    def with_params(self, **changes: Any) -> Recipe:
        return replace(self, params=self.params | changes)
