"""Compares the weightings at the source's own hyperparameters."""

from collections.abc import Callable
from concurrent.futures import Future
from itertools import zip_longest

import optuna

from tcr_automl.boosting.recipe import Recipe
from tcr_automl.boosting.splits import Split
from tcr_automl.clock import Deadline
from tcr_automl.search.study import Trial, evaluate, new_study, run_study
from tcr_automl.search.trainer import Candidate, Trainer
from tcr_automl.weightings.method import Setting


def schedule(control: Recipe, grids: dict[str, list[Setting]]) -> list[Candidate]:
    """The control, then the methods in turns, so that each is tried before any is tried twice."""
    columns = [[Candidate(control, method, setting) for setting in grid] for method, grid in grids.items()]
    return [Candidate(control), *(one for turn in zip_longest(*columns) for one in turn if one)]


def compare_weightings(
    trainer: Trainer,
    splits: tuple[Split, ...],
    candidates: list[Candidate],
    *,
    extras_until: Deadline,
    deadline: Deadline,
    on_trial: Callable[[], None],
) -> list[Trial]:
    """Each method's first setting may take until `deadline`; further ones start only before `extras_until`."""
    first_turn = len({candidate.method for candidate in candidates})

    def start(asked: optuna.Trial, _: list[Trial]) -> Future[Trial]:
        candidate = candidates[asked.suggest_int("candidate", 0, len(candidates) - 1)]
        return trainer.pool.submit(evaluate, trainer, candidate, splits, deadline)

    def go_on(started: int, _: list[Trial]) -> bool:
        return started < first_turn or (started < len(candidates) and extras_until.left > 0)

    with new_study(trainer.seed) as study:
        for number in range(len(candidates)):
            study.enqueue_trial({"candidate": number})
        return run_study(study, start, go_on, trainer.lanes + 1, on_trial)
