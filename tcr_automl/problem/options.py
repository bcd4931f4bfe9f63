"""The options of a retrofit, checked before any work starts."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from tcr_automl.errors import TcrError
from tcr_automl.settings import Settings
from tcr_automl.weightings.method import Setting

EFFORT = {"time_budget", "n_trials", "n_jobs"}  # These say how hard to search, and not what for.


def _grids(methods: Any) -> dict[str, list[Setting]]:
    """The methods load XGBoost, which reading a config should not wait for."""
    from tcr_automl.weightings.registry import grids

    return grids(methods)


class Options(Settings):
    time_budget: float = Field(default=60, gt=0, allow_inf_nan=False)
    metric: Literal["rmse", "mse", "mae", "rmsle", "deviance"] | None = None
    methods: Any = None
    refine: bool = True
    stack: bool = True
    seed: int = Field(default=0, ge=0, lt=2**31)
    n_trials: int | None = Field(default=None, ge=1)
    n_jobs: int | None = None
    time_column: str | None = None
    group_column: str | None = None
    min_gain: float = Field(default=0, ge=0, lt=1)
    max_trees: int = Field(default=5000, ge=1)

    @field_validator("metric", mode="before")
    @classmethod
    def _any_case(cls, metric: Any) -> Any:
        return metric.lower().replace("mean_residual_", "") if isinstance(metric, str) else metric

    @field_validator("methods")
    @classmethod
    def _known(cls, methods: Any) -> Any:
        _grids(methods)
        return methods

    def continuing(self, earlier: Options) -> Options:
        """The earlier search's options with this call's effort. An option that was left alone keeps its value."""
        given = {name: value for name, value in self if value != Options.model_fields[name].default}
        for name in given.keys() - EFFORT:
            if given[name] != getattr(earlier, name):
                raise TcrError(
                    f"A search goes on with the options that it began with, and {name} was "
                    f"{getattr(earlier, name)!r}. Leave it out, or start a new search."
                )
        return earlier.model_copy(update=given | {"time_budget": self.time_budget, "n_trials": self.n_trials})

    @property
    def grids(self) -> dict[str, list[Setting]]:
        return _grids(self.methods)

    @property
    def full_grids(self) -> bool:
        """Grids that the user spelled out come before refinement, and are never cut short for it."""
        return isinstance(self.methods, Mapping)
