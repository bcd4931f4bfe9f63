import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcr_automl.boosting.losses import RMSE
from tcr_automl.verdict.decision import Evidence, decide
from tcr_automl.verdict.looks import Look
from tcr_automl.verdict.paired_test import Sample


@given(st.lists(st.booleans(), max_size=30))
def test_the_levels_that_are_spent_never_add_up_to_more_than_five_percent(promotions):
    look, spent = Look(), 0.0
    for promoted in promotions:
        spent += 0 if promoted else look.level
        look = look.next(promoted=promoted)
    assert spent + look.level <= 0.05 + 1e-12


def promoted_in_some_look(seed, later_look):
    """Each of three challengers is exactly as good as the leader, and errs independently, which is the worst case."""
    noise, leader, *challengers = np.random.default_rng(seed).normal(size=(5, 300))
    sample, look = Sample(RMSE, 100 + noise, np.ones(300), (np.arange(300),)), Look()
    for challenger in challengers:
        if decide(Evidence(sample, 100 + leader / 2, 100 + challenger / 2, level=look.level)).promoted:
            return True
        look = later_look(look)
    return False


def test_going_on_until_a_promotion_promotes_a_useless_model_in_at_most_one_search_of_twenty():
    stricter = np.mean([promoted_in_some_look(seed, lambda look: look.next(promoted=False)) for seed in range(3000)])
    unchanged = np.mean([promoted_in_some_look(seed, lambda look: look) for seed in range(500)])
    assert stricter <= 0.05 < unchanged
