"""The line after `H2OAutoML.train`: a better regression model in seconds, and an honest verdict on it.

Names load on first use, so importing the package is quick, and h2o is imported only by what needs it.
"""

lazy from importlib import metadata

lazy from tcr_automl.analysis.adversarial import adversarial_validation
lazy from tcr_automl.analysis.factor_guide import suggest_factor
lazy from tcr_automl.analysis.lowess import BoostedLowess, Lowess
lazy from tcr_automl.analysis.misalignment import weighted_misalignment
lazy from tcr_automl.analysis.proxies import compare_proxies
lazy from tcr_automl.api import export_params, retrofit
lazy from tcr_automl.errors import TcrError
lazy from tcr_automl.estimator import RetrofitRegressor
lazy from tcr_automl.loading import load
lazy from tcr_automl.result.result import Result
lazy from tcr_automl.robustness.scores import robustness_scores
lazy from tcr_automl.weightings.axil import axil_weights
lazy from tcr_automl.weightings.denseweight import dense_weights
lazy from tcr_automl.weightings.tcr import tcr_weights

__all__ = [
    "BoostedLowess",
    "Lowess",
    "Result",
    "RetrofitRegressor",
    "TcrError",
    "adversarial_validation",
    "axil_weights",
    "compare_proxies",
    "dense_weights",
    "export_params",
    "load",
    "retrofit",
    "robustness_scores",
    "suggest_factor",
    "tcr_weights",
    "weighted_misalignment",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return metadata.version("tcr-automl")
    raise AttributeError(f"module 'tcr_automl' has no attribute {name!r}")
