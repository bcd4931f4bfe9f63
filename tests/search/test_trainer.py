"""The trainer reuses its matrices, which must not show in its fits."""

import numpy as np
import pytest
from support import houses, problem_of

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.problem.options import Options
from tcr_automl.search.trainer import Candidate, lanes


@pytest.mark.parametrize("tree_method", ["approx", "exact", "hist"])
def test_a_fit_does_not_depend_on_the_fits_before_it(tree_method):
    problem, split = problem_of(houses(1500)["area", "age", "price"]), Split(np.arange(1200), np.arange(1200, 1500))
    recipe = Recipe({"tree_method": tree_method, "objective": "reg:squarederror", "eta": 0.3}, 10)
    plain, weighted = Candidate(recipe), Candidate(recipe, "denseweight", {"alpha": 1.0})

    def last_of(*candidates):
        with lanes(problem, Options(), Deadline()) as trainer:
            return [trainer.fit(candidate, split, 0, Deadline()) for candidate in candidates][-1].predictions

    np.testing.assert_array_equal(last_of(weighted, plain), last_of(plain))
