"""AXIL: a row's weight is the share of its fitted value that other rows' targets supply.

A small helper ensemble predicts K y. With Z the rows' leaf indicators (after a column of ones), K = Z C Z^T for a small
matrix C, so the diagonal of K takes time linear in the rows, and no n-by-n matrix exists.
"""

from typing import Any

import numpy as np
import xgboost as xgb

from tcr_automl.boosting.encoding import Encoding, Matrix
from tcr_automl.boosting.fit import to_dmatrix
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import as_table, as_target
from tcr_automl.errors import NotApplicable
from tcr_automl.parallel import Threads, core_count
from tcr_automl.weightings.method import Method, Training, Weighted

TREES, LEAVES, RATE = 99, 4, 0.1
HELPER = {"grow_policy": "lossguide", "max_leaves": LEAVES, "max_depth": 0, "eta": RATE, "lambda": 0, "base_score": 0}
CHUNK, PREDICTED_ROWS = 2048, 32_768
SINGLE_PRECISION_ROWS = 20_000  # from here the diagonal is so small that float32 errs by under 1e-8; counts stay exact


def helper(matrix: Matrix, y: np.ndarray, types: list[str] | None, threads: int, deadline: Deadline) -> xgb.Booster:
    if not y.std():
        raise NotApplicable("the target is constant, so the helper ensemble has nothing to fit")
    train = to_dmatrix(matrix, (y - y.mean()) / y.std(), types, threads, 256)
    booster = xgb.Booster(HELPER | {"nthread": threads}, [train])
    for tree in range(TREES):
        deadline.check()
        booster.update(train, tree)
    return booster


def from_leaves(leaves: np.ndarray, threads: int = 1, deadline: Deadline | None = None) -> np.ndarray:
    """The weights for a rows x trees matrix of small leaf numbers."""
    n, leaves = len(leaves), leaves.astype(np.uint8, copy=False)
    tree_of, number_of = np.nonzero(
        np.transpose([(leaves == number).any(axis=0) for number in range(leaves.max() + 1)])
    )
    number_of = number_of.astype(np.uint8)
    dtype = np.float64 if n < SINGLE_PRECISION_ROWS else np.float32
    chunks = [leaves[start : start + CHUNK] for start in range(0, n, CHUNK)]

    def indicators(chunk: np.ndarray) -> np.ndarray:
        (deadline or Deadline()).check()
        z = np.empty((1 + len(tree_of), len(chunk)), dtype=dtype)
        z[0], z[1:] = 1, np.ascontiguousarray(chunk.T)[tree_of] == number_of[:, None]
        return z

    def counts(_: None, chunk: np.ndarray) -> np.ndarray:
        z = indicators(chunk)
        return np.asarray(z @ z.T)

    def diagonal_of(c: np.ndarray, chunk: np.ndarray) -> np.ndarray:
        z = indicators(chunk)
        return np.asarray(np.einsum("ij,ij->j", c @ z, z), dtype=float)

    identity = np.eye(1 + len(tree_of))
    gram, c = sum(Threads(threads).map(counts, None, chunks), 0 * identity), 0 * identity
    c[0, 0] = 1 / n
    for tree in range(leaves.shape[1]):
        own = 1 + np.flatnonzero(tree_of == tree)
        c[own] = RATE * (identity[own] - gram[own] @ c) / gram[own, own][:, None]
    diagonal = np.concatenate(list(Threads(threads).map(diagonal_of, c.astype(dtype), chunks)))
    return (1 - diagonal) * n / (n - diagonal.sum())


def _weights(matrix: Matrix, y: np.ndarray, types: list[str] | None, threads: int, deadline: Deadline) -> np.ndarray:
    booster, leaves = helper(matrix, y, types, threads, deadline), np.empty((len(y), TREES), dtype=np.uint8)
    for start in range(0, len(y), PREDICTED_ROWS):
        deadline.check()
        part = slice(start, start + PREDICTED_ROWS)
        leaves[part] = booster.predict(to_dmatrix(matrix[part], None, types, threads), pred_leaf=True)
    return from_leaves(leaves, threads, deadline)


def weigh(training: Training) -> Weighted:
    def compute() -> np.ndarray:
        return _weights(training.matrix, training.rows.y, training.feature_types, training.threads, training.deadline)

    return Weighted(np.maximum(training.once("axil", compute), 0))


AXIL = Method("axil", weigh, [{}])


def axil_weights(X: Any, y: Any) -> np.ndarray:
    """Weights of mean 1, lower for rows that a small boosted ensemble explains by their own target.

    Args:
        X: Features, in any form that `XGBRegressor` takes.
        y: The numeric target.

    Returns:
        A weight for each row, to pass as `sample_weight`.

    Example:
        >>> X = np.random.default_rng(0).random((100, 3))
        >>> round(float(axil_weights(X, X[:, 0]).mean()), 6)
        1.0
    """
    table = as_table(X)
    encoding = Encoding.of(table)
    y = as_target(y, table.height)
    return _weights(encoding.encode(table), y, encoding.feature_types, core_count(), Deadline())
