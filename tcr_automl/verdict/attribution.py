"""Where the gain came from: the steps from the source to the model that is handed back."""

from dataclasses import dataclass

import numpy as np

from tcr_automl.verdict.paired_test import Sample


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
