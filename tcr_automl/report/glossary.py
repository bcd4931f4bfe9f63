"""Plain words for the names that result.json uses."""

from tcr_automl.outcome.comparison import FULL_CONTROL
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.verdict import wording

METRICS = {
    "rmse": "the root mean squared error, in the target's units",
    "mse": "the mean squared error",
    "mae": "the mean absolute error, in the target's units",
    "rmsle": "the root mean squared error of the logarithms, which measures relative errors",
    "deviance": "the error under the distribution that the model was trained for",
    "pinball": "the error of a model that predicts a quantile",
    "huber": "an error that is squared for small misses and linear for large ones",
}
METHODS = {
    "control": "The starting model, trained again without weights. The others differ from it in their weights alone.",
    "placebo": "TCR's weights, shuffled among the rows. It shows what chance alone does.",
    "tcr": "Topologically consistent reweighting: less weight where similar rows have very different targets.",
    "denseweight": "More weight for rows with rare target values.",
    "axil": "Less weight for rows whose fitted value rests mostly on their own target.",
    "residual": "Less weight for rows that a model trained without them misses by far, as it misses wrong labels.",
    "smogn": "Fewer rows with common targets, and synthetic rows with rare ones.",
}
MEMBERS = {
    "challenger": "Tuned boosted trees",
    "smooth network": "A small neural network, for smooth effects",
    "stepwise network": "A small neural network, for sharp bends",
    "linear": "A linear model",
    "trees on residuals": "Boosted trees on what the linear model misses",
    "linear with trees": "A linear model, with boosted trees on what it misses",
    "log link": "Boosted trees on a logarithmic scale",
    "other depth": "Boosted trees of another size",
}


def titles(outcome: Outcome) -> dict[str, str]:
    """What the page calls each row of the comparison. The new model is the one that the verdict speaks of."""
    leader, is_stack = wording.leader_title(outcome.setup), "stack" in outcome.predictions
    is_leader = outcome.setup.source.name == outcome.setup.leader.name
    return {
        "leader": leader,
        "source": leader if is_leader else f"AutoML's {outcome.setup.engine.name}",
        "challenger": "the best single new model" if is_stack else "the new model",
        "stack": "the new model",
        "control": "no weights",
        FULL_CONTROL: "no weights, on all rows",
        "placebo": "shuffled weights",
        "lowess": "LOWESS",
        "boosted_lowess": "boosted LOWESS",
        "xgboost": "untuned XGBoost",
    } | wording.WEIGHTING_TITLES
