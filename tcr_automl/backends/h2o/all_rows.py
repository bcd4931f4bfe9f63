"""Trains a winner again on more rows than it was judged with, keeping its members' settings and coefficients."""

import numpy as np

from tcr_automl.backends.h2o import rest
from tcr_automl.backends.h2o.ensembles import Composition
from tcr_automl.backends.h2o.measurer import H2OMeasurer
from tcr_automl.boosting.splits import some
from tcr_automl.clock import Deadline
from tcr_automl.problem.models import LEADER, Stack, Term
from tcr_automl.problem.protocols import Builder

BLENDING_ROWS = 600


def leader_again(summands: tuple[Term, ...], measurer: H2OMeasurer) -> tuple[Term, ...]:
    """The models behind the summands, trained on all rows. An ensemble's intercept is left to the stack's."""
    with rest.temporary("training") as frame:
        measurer.remote.store(frame)
        terms = []
        for summand in summands:
            composition = Composition(summand.model)
            for key, part in composition.parts.items():
                model = measurer.trained_again(part, frame, Deadline())
                terms.append(Term(model.model_id, LEADER, model, summand.coefficient * composition.coefficients[key]))
    return tuple(terms)


def intercept_of(summands: tuple[Term, ...]) -> float:
    ensembles = [(term, Composition(term.model).metalearner) for term in summands]
    return float(sum(term.coefficient * top.coef()["Intercept"] for term, top in ensembles if top))


def stack_again(terms: tuple[Term, ...], intercept: float, builder: Builder, row_count: int) -> Stack:
    rows, deadline = some(np.arange(row_count), BLENDING_ROWS, 0), Deadline()
    expected = intercept + np.sum(
        [one.coefficient * builder.predict(one.model, rows, deadline) for one in terms], axis=0
    )
    return builder.stack(terms, rows, expected, deadline)
