"""Where the gain came from: the steps from the source to the model that is handed back, and the weightings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tcr_automl.verdict.decision import WORTHWHILE
from tcr_automl.verdict.paired_test import LEVEL, Sample


@dataclass(frozen=True)
class Steps:
    """Predictions for the confirmation rows, in the order of the steps. None was not measured."""

    source: np.ndarray | None
    control: np.ndarray | None
    unweighted: np.ndarray | None  # These come from the challenger's hyperparameters without its weighting.
    native: np.ndarray | None  # These come from the challenger in native XGBoost.
    challenger: np.ndarray | None  # These are what the verdict judged.
    stack: np.ndarray | None


def attribute(sample: Sample, steps: Steps, control_seeds: list[np.ndarray]) -> dict[str, float | None]:
    """Each step's gain, as a share of the error before it."""

    def gain(new: np.ndarray | None, old: np.ndarray | None) -> float | None:
        return None if new is None or old is None else sample.gain(new, old).value

    log_scores = np.log([sample.score(predictions) or 1 for predictions in control_seeds])
    return {
        "refit": gain(steps.control, steps.source),
        "refinement": gain(steps.unweighted, steps.control),
        "weighting": gain(steps.native, steps.unweighted),
        "registration": None if steps.native is steps.challenger else gain(steps.challenger, steps.native),
        "stack": gain(steps.stack, steps.challenger),
        "seed_noise": float(np.std(log_scores, ddof=1)) if len(log_scores) > 1 else None,
    }


@dataclass(frozen=True)
class WeightingEffect:
    gain: float  # It is over the control.
    finding: Literal["helped", "hurt", "no clear effect"]


def weighting_effects(
    sample: Sample, weighted: dict[str, np.ndarray], control: np.ndarray, placebo: np.ndarray, seed_noise: float
) -> dict[str, WeightingEffect]:
    """A weighting helped if it beats both the control and the placebo. Predictions have a row for each seed.

    The methods share one 5% chance of a false claim (Bonferroni's rule), since the best of several always looks good.
    """

    def beats(new: np.ndarray, old: np.ndarray) -> bool:
        seed_variance = seed_noise**2 * (1 / len(new) + 1 / len(old))
        gain = sample.gain(new, old).widened(seed_variance, lasting=1.0)
        return gain.value >= WORTHWHILE and gain.p_value() < LEVEL / len(weighted)

    def effect(predictions: np.ndarray) -> WeightingEffect:
        gain = sample.gain(predictions, control).value
        if beats(predictions, control) and beats(predictions, placebo):
            return WeightingEffect(gain, "helped")
        return WeightingEffect(gain, "hurt" if beats(control, predictions) else "no clear effect")

    return {method: effect(predictions) for method, predictions in weighted.items()}
