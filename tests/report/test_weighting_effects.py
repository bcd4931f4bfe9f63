import numpy as np

from tcr_automl.boosting.losses import RMSE
from tcr_automl.verdict.attribution import weighting_effects
from tcr_automl.verdict.paired_test import Sample

ROWS = 400


def findings(seed, methods, placebo=0.5, seed_noise=0.0):
    """The truth is 0, and each model errs independently by the amount that is given for it."""
    random = np.random.default_rng(seed)
    sample = Sample.clustered(RMSE, random.normal(0, 0.3, ROWS), np.ones(ROWS), np.arange(ROWS))
    control, shuffled, *others = (random.normal(0, error, (1, ROWS)) for error in (0.5, placebo, *methods))
    effects = weighting_effects(sample, dict(enumerate(others)), control, shuffled, seed_noise)
    return [effect.finding for effect in effects.values()]


def test_the_best_of_several_useless_weightings_seldom_counts_as_helping():
    assert sum("helped" in findings(seed, [0.5] * 5, placebo=0.7) for seed in range(400)) <= 0.05 * 400


def test_a_real_effect_is_found_in_either_direction():
    assert findings(0, [0.3, 0.5, 0.8]) == ["helped", "no clear effect", "hurt"]


def test_a_weighting_that_the_placebo_matches_did_not_help():
    assert findings(0, [0.3], placebo=0.3) == ["no clear effect"]


def test_a_gain_within_the_seed_noise_is_no_finding():
    assert findings(0, [0.3], seed_noise=0.3) == ["no clear effect"]
