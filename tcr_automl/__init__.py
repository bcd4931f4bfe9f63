"""The line after `H2OAutoML.train`: a better regression model in seconds, and an honest verdict on it.

Names load on first use, so importing the package is quick, and h2o is imported only by what needs it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tcr_automl.analysis.adversarial import adversarial_validation as adversarial_validation
    from tcr_automl.analysis.factor_guide import suggest_factor as suggest_factor
    from tcr_automl.analysis.lowess import BoostedLowess as BoostedLowess
    from tcr_automl.analysis.lowess import Lowess as Lowess
    from tcr_automl.analysis.misalignment import weighted_misalignment as weighted_misalignment
    from tcr_automl.analysis.proxies import compare_proxies as compare_proxies
    from tcr_automl.api import export_params as export_params
    from tcr_automl.api import retrofit as retrofit
    from tcr_automl.errors import TcrError as TcrError
    from tcr_automl.estimator import RetrofitRegressor as RetrofitRegressor
    from tcr_automl.loading import load as load
    from tcr_automl.result.result import Result as Result
    from tcr_automl.robustness.scores import robustness_scores as robustness_scores
    from tcr_automl.weightings.axil import axil_weights as axil_weights
    from tcr_automl.weightings.denseweight import dense_weights as dense_weights
    from tcr_automl.weightings.tcr import tcr_weights as tcr_weights

_HOMES = {
    "BoostedLowess": "analysis.lowess",
    "Lowess": "analysis.lowess",
    "Result": "result.result",
    "RetrofitRegressor": "estimator",
    "TcrError": "errors",
    "adversarial_validation": "analysis.adversarial",
    "axil_weights": "weightings.axil",
    "compare_proxies": "analysis.proxies",
    "dense_weights": "weightings.denseweight",
    "export_params": "api",
    "load": "loading",
    "retrofit": "api",
    "robustness_scores": "robustness.scores",
    "suggest_factor": "analysis.factor_guide",
    "tcr_weights": "weightings.tcr",
    "weighted_misalignment": "analysis.misalignment",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("tcr-automl")
    if name not in _HOMES:
        raise AttributeError(f"module 'tcr_automl' has no attribute {name!r}")
    return getattr(import_module(f"tcr_automl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
