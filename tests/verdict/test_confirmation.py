import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from support import houses, problem_of

from tcr_automl.boosting.splits import Split
from tcr_automl.problem.problem import Holdout
from tcr_automl.verdict.confirmation import divide, judging_samples, sample_of, set_aside

ROWS = np.arange(3000)
TABLE = houses(3000)


def confirmation(problem, seed=0, fits=np.inf):
    return set_aside(problem, seed, has_out_of_fold=problem.folds is not None, fits=fits, leader_refits=fits)


def judging_rows(problem, found):
    return found.rows[judging_samples(problem, found)[0].weights > 0]


@given(
    st.integers(100, 1300),
    st.integers(1, 2),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0, 3, 12]),
    st.integers(0, 99),
)
def test_every_split_keeps_to_the_rules(distinct, copies, grouped, timed, folds, seed):
    rows = np.arange(distinct * copies)
    original = rows // copies
    times, groups = (original // 5.0 if timed else None), (original // 4 if grouped else None)
    problem = problem_of(TABLE[original], folds=rows % folds if folds else None, groups=groups, times=times)
    outer = confirmation(problem, seed)
    assert len(set(outer.rows)) == len(outer.rows) > 0
    judging = [Split(one.train, np.intersect1d(one.test, judging_rows(problem, outer))) for one in outer.splits]
    for split in (*judging, *divide(problem, outer.splits[0].train, seed)):
        assert not set(original[split.train]) & set(original[split.test])
        assert not grouped or not set(groups[split.train]) & set(groups[split.test])
        assert not timed or times[split.train].max() <= times[split.test].min()


def test_folds_that_kept_to_the_rules_lend_their_predictions():
    found = confirmation(problem_of(TABLE, folds=ROWS // 10 % 5, groups=ROWS // 10))
    assert (found.leader_evidence, len(found.rows)) == ("out of fold", 600)


def test_folds_that_divide_groups_make_the_leader_train_again():
    assert confirmation(problem_of(TABLE, folds=ROWS % 5, groups=ROWS // 10)).leader_evidence == "refit"


def test_a_few_copies_are_left_out_of_the_leaders_fold():
    problem = problem_of(pl.concat([TABLE[:2799], TABLE[:201]]), folds=ROWS % 5)
    found = confirmation(problem)
    assert found.leader_evidence == "out of fold"
    assert judging_rows(problem, found).min() >= 201
    assert judging_rows(problem, found).max() < 2799


def test_holdout_rows_with_a_copy_in_training_do_not_judge():
    problem = problem_of(pl.concat([TABLE, TABLE[:50]]), n=2800, holdout=Holdout("the holdout", 250))
    np.testing.assert_array_equal(judging_rows(problem, confirmation(problem)), np.arange(2800, 3000))


def test_a_few_large_given_folds_all_confirm_and_count_as_one_observation_each():
    problem = problem_of(TABLE, folds=ROWS % 4, folds_are_given=True)
    found = confirmation(problem, fits=1)
    sample = sample_of(problem, found.rows)
    assert found.nested
    assert sample.gain(sample.y + 1, sample.y + 2).freedom == 3


def test_time_confirms_on_as_many_stretches_as_the_budget_allows():
    problem = problem_of(TABLE, times=ROWS // 30.0, groups=ROWS % 30)
    assert [len(confirmation(problem, fits=fits).splits) for fits in (1, 2, 50)] == [1, 2, 3]
