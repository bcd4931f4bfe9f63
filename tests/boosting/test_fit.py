import numpy as np

from tcr_automl.boosting.fit import boost, to_dmatrix
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.clock import Deadline

X = np.random.default_rng(0).random((100, 2), dtype=np.float32)


def fit(recipe, deadline):
    return boost(
        recipe, to_dmatrix(X, X[:, 0], None, 1), to_dmatrix(X, None, None, 1), seed=0, threads=1, deadline=deadline
    )


def test_a_fit_stops_at_its_deadline_and_keeps_its_rounds(clock):
    deadline, clock.tick = Deadline.after(20), 1
    cut = fit(Recipe({"eta": 0.1}, 500), deadline)
    assert not cut.complete
    assert 10 < cut.rounds <= 20
    np.testing.assert_allclose(cut.predictions, fit(Recipe({"eta": 0.1}, 50), Deadline()).after(cut.rounds), rtol=1e-6)


def test_annealing_shrinks_the_later_rounds():
    annealed = fit(Recipe({"eta": 0.1}, 30, annealing=0.01), Deadline())
    np.testing.assert_allclose(annealed.predictions, annealed.after(1), atol=1e-3)
