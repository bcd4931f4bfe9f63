import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics

from tcr_automl import TcrError
from tcr_automl.boosting.losses import MAE, MSE, RMSE, RMSLE, Huber, Pinball, TweedieDeviance, judging_loss

QUANTILE = {"objective": "reg:quantileerror", "quantile_alpha": 0.9}
REFERENCES = [
    (RMSE, metrics.root_mean_squared_error),
    (MAE, metrics.mean_absolute_error),
    (RMSLE, metrics.root_mean_squared_log_error),
    (Pinball(0.8), lambda y, p, **given: metrics.mean_pinball_loss(y, p, alpha=0.8, **given)),
    (Huber(0.7), lambda y, p, sample_weight: np.average(2 * special.huber(0.7, y - p), weights=sample_weight)),
    (TweedieDeviance(1), metrics.mean_poisson_deviance),
    (TweedieDeviance(2), metrics.mean_gamma_deviance),
    (TweedieDeviance(1.3), lambda y, p, **given: metrics.mean_tweedie_deviance(y, p, power=1.3, **given)),
]


@given(st.sampled_from(REFERENCES), st.integers(0, 999))
def test_scores_equal_those_of_other_libraries(pair, seed):
    y, predicted, weights = np.random.default_rng(seed).lognormal(size=(3, 30))
    assert pair[0].score(y, predicted, weights) == pytest.approx(pair[1](y, predicted, sample_weight=weights))


@pytest.mark.parametrize("loss", [MSE, MAE, Pinball(0.9), Huber(0.5)], ids=lambda loss: loss.name)
def test_the_slope_is_the_derivative_up_to_a_constant(loss):
    errors, y = np.array([-2, -0.3, 0.1, 3]), np.zeros(4)
    ratios = (loss.of(y, errors + 1e-7) - loss.of(y, errors)) / 1e-7 / loss.slope(errors)
    np.testing.assert_allclose(ratios, abs(ratios[0]), rtol=1e-4)


@pytest.mark.parametrize(
    ("params", "asked", "expected"),
    [
        ({"objective": "reg:squarederror"}, None, RMSE),
        ({"objective": "count:poisson"}, "deviance", TweedieDeviance(1)),
        ({"objective": "reg:absoluteerror"}, None, MAE),
        ({"objective": "reg:absoluteerror"}, "rmse", RMSE),
        ({"objective": "reg:pseudohubererror", "huber_slope": 3}, None, Huber(3)),
        (QUANTILE, "deviance", Pinball(0.9)),
    ],
)
def test_a_model_is_judged_by_what_it_was_trained_or_ranked_for(params, asked, expected):
    assert judging_loss(params, asked) == expected


def test_a_quantile_is_never_judged_as_a_mean():
    with pytest.raises(TcrError, match="pinball"):
        judging_loss(QUANTILE, "rmse")
