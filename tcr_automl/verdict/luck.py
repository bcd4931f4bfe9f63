"""The luck of the final fits.

Without a holdout, the models that are judged are not the ones that are deployed: those are trained again, on more
rows. The gain between them differs by more than the confirmation rows' own noise, and the interval has to allow for it.
"""

from dataclasses import dataclass

import numpy as np

from tcr_automl.verdict.paired_test import Gain, Sample

GAIN_DRIFT = 0.07  # More rows move a gain, either way, by about this share of itself.
MOST_TRAINING_NOISE = 0.5  # Where every row confirms, the folds' chances partly cancel.


def variance_between_fits(sample: Sample, fits: np.ndarray, new: np.ndarray, old: np.ndarray) -> float:
    """How much the gain varies from one fit's rows to another's, beyond what the noise of the rows explains."""
    parts = [np.flatnonzero(fits == fit) for fit in np.unique(fits)]
    if len(parts) < 2:
        return 0.0
    gains = [sample[rows].gain(new[rows], old[rows]) for rows in parts]
    observed = np.var([gain.log_ratio for gain in gains], ddof=1)
    return max(float(observed - np.mean([gain.error**2 for gain in gains])), 0.0)


@dataclass(frozen=True)
class Luck:
    fits: np.ndarray  # For each confirmation row, this numbers the fit that predicted it.
    training_rows: int
    leader_share: float = 1.0  # The leader that was judged had this share of the deployed leader's rows.
    leader_variance: float = 0.0  # The log of the leader's error varies this much from one of its fits to the next.

    def allowed_for(self, sample: Sample, new: np.ndarray, old: np.ndarray, step: float) -> Gain:
        """The gain of `new` over `old`, where `new` has gone this share of the way from the leader to our models."""
        gain, count = sample.gain(new, old), len(np.unique(self.fits))
        # Chance in the training rows moves a gain much as chance in as many test rows would.
        training = gain.error**2 * min(len(sample.y) / self.training_rows, MOST_TRAINING_NOISE)
        # The deployed fit, or the next stretch of time, is one more draw beside those that were averaged.
        between = variance_between_fits(sample, self.fits, new, old) if count > 1 else self.leader_variance * step**2
        variance = training + between * (1 + 1 / count) + (GAIN_DRIFT * gain.log_ratio) ** 2
        # The error that a better model can remove falls as the rows grow, at most in proportion to them.
        return gain.widened(variance, lasting=self.leader_share)
