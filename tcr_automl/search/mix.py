"""Chooses the share of each member in the mix, on the validation rows."""

import numpy as np
from scipy.optimize import minimize

from tcr_automl.verdict.paired_test import Sample

SHRINKAGE_ROWS = 4  # Shares are drawn towards equal ones with the weight of about this many rows.
LEAST_SHARE = 0.1  # A member with less is not worth its training and prediction time.
LEAST_BESIDE_LEADER = 0.05  # If the members get less than this together, their shares beside the leader mean nothing.


def _coefficients(sample: Sample, columns: list[np.ndarray]) -> np.ndarray:
    """The non-negative coefficients with a sum of 1 that give the least loss."""
    matrix, equal = np.column_stack(columns), np.full(len(columns), 1 / len(columns))
    unit = min(map(sample.score, columns)) or 1.0

    def objective(coefficients: np.ndarray) -> float:
        shrinkage = SHRINKAGE_ROWS / len(matrix) * np.sum((coefficients - equal) ** 2)
        return float(sample.score(matrix @ coefficients) / unit + shrinkage)

    sum_to_one = {"type": "eq", "fun": lambda coefficients: coefficients.sum() - 1}
    found = minimize(objective, equal, method="SLSQP", bounds=[(0, 1)] * len(columns), constraints=sum_to_one)
    return np.asarray(np.maximum(found.x, 0))


def _fit(sample: Sample, members: dict[str, np.ndarray], leader: np.ndarray | None) -> tuple[dict[str, float], float]:
    """The members' shares among themselves, and the score of the whole sum."""
    columns = [*members.values(), *([] if leader is None else [leader])]
    coefficients = _coefficients(sample, columns)
    ours = coefficients[: len(members)]
    if ours.sum() < LEAST_BESIDE_LEADER:
        ours = _coefficients(sample, list(members.values()))
    shares = dict(zip(members, (ours / ours.sum()).tolist(), strict=True))
    return shares, sample.score(np.column_stack(columns) @ coefficients)


def choose_mix(
    sample: Sample, members: dict[str, np.ndarray], leader: np.ndarray | None, margins: dict[str, float]
) -> dict[str, float]:
    """The shares of the members that earn a place, given their predictions and, if they are known, the leader's.

    A member with a margin stays only if the mix is at least that much worse without it.
    """
    shares, score = _fit(sample, members, leader)
    if len(members) == 1:
        return shares

    def without(kind: str) -> dict[str, np.ndarray]:
        return {other: predictions for other, predictions in members.items() if other != kind}

    if shares[smallest := min(shares, key=shares.__getitem__)] < LEAST_SHARE:
        return choose_mix(sample, without(smallest), leader, margins)
    for kind in margins.keys() & members.keys():
        if _fit(sample, without(kind), leader)[1] < score * (1 + margins[kind]):
            return choose_mix(sample, without(kind), leader, margins)
    return shares
