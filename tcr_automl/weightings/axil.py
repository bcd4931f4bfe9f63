"""AXIL: a row's weight is the share of its fitted value that other rows' targets supply.

A small helper ensemble predicts K y. With Z the rows' leaf indicators (after a column of ones), K = Z C Z^T for a small
matrix C, so the diagonal of K takes time linear in the rows, and no n-by-n matrix exists.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xgboost as xgb

from tcr_automl.boosting.encoding import Encoding, Matrix
from tcr_automl.boosting.fit import to_dmatrix
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import as_table, as_target
from tcr_automl.errors import NotApplicable
from tcr_automl.parallel import core_count
from tcr_automl.weightings.method import Method, Training, Weighted

TREES, LEAVES, RATE = 99, 4, 0.1
HELPER = {"grow_policy": "lossguide", "max_leaves": LEAVES, "max_depth": 0, "eta": RATE, "lambda": 0, "base_score": 0}
CHUNK = 8192


def helper(matrix: Matrix, y: np.ndarray, types: list[str] | None, threads: int, deadline: Deadline) -> xgb.Booster:
    if not y.std():
        raise NotApplicable("the target is constant, so the helper ensemble has nothing to fit")
    train = to_dmatrix(matrix, (y - y.mean()) / y.std(), types, threads, 256)
    booster = xgb.Booster(HELPER | {"nthread": threads}, [train])
    for tree in range(TREES):
        deadline.check()
        booster.update(train, tree)
    return booster


def _distinct(leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows in the same leaves throughout have the same weight. Returns those patterns, each row's, and their counts."""
    patterns = np.ascontiguousarray(leaves).view(f"V{leaves.shape[1]}").ravel()
    _, first, pattern, counts = np.unique(patterns, return_index=True, return_inverse=True, return_counts=True)
    return leaves[first], pattern, counts


def from_leaves(leaves: np.ndarray, deadline: Deadline | None = None) -> np.ndarray:
    """The weights for a rows x trees matrix of small leaf numbers."""
    n = len(leaves)
    leaves, pattern, counts = _distinct(leaves.astype(np.uint8, copy=False))
    present = np.array([np.bincount(tree, minlength=leaves.max() + 1) > 0 for tree in leaves.T])
    tree_of, number_of = np.nonzero(present)
    number_of = number_of.astype(np.uint8)

    def indicators() -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(leaves), CHUNK):
            (deadline or Deadline()).check()
            part = slice(start, start + CHUNK)
            z = np.ones((1 + len(tree_of), len(leaves[part])))
            z[1:] = np.ascontiguousarray(leaves[part].T)[tree_of] == number_of[:, None]
            yield part, z

    gram = np.zeros((1 + len(tree_of),) * 2)
    for part, z in indicators():
        z *= np.sqrt(counts[part])
        gram += z @ z.T
    identity, c = np.eye(len(gram)), np.zeros_like(gram)
    c[0, 0] = 1 / n
    for tree in range(leaves.shape[1]):
        own = 1 + np.flatnonzero(tree_of == tree)
        c[own] = RATE * (identity[own] - gram[own] @ c) / gram[own, own][:, None]
    diagonal = np.concatenate([np.einsum("ij,ij->j", c @ z, z) for _, z in indicators()])[pattern]
    return (1 - diagonal) * n / (n - diagonal.sum())


def _weights(matrix: Matrix, y: np.ndarray, types: list[str] | None, threads: int, deadline: Deadline) -> np.ndarray:
    booster, leaves = helper(matrix, y, types, threads, deadline), np.empty((len(y), TREES), dtype=np.uint8)
    for start in range(0, len(y), CHUNK):
        deadline.check()
        part = slice(start, start + CHUNK)
        leaves[part] = booster.predict(to_dmatrix(matrix[part], None, types, threads), pred_leaf=True)
    return from_leaves(leaves, deadline)


def weigh(training: Training) -> Weighted:
    def compute() -> np.ndarray:
        return _weights(training.matrix, training.rows.y, training.feature_types, training.threads, training.deadline)

    return Weighted(np.maximum(training.once("axil", compute), 0))


AXIL = Method("axil", weigh, [{}])


def axil_weights(X: Any, y: Any) -> np.ndarray:
    """Weights of mean 1, lower for rows that a small boosted ensemble explains by their own target."""
    table = as_table(X)
    encoding = Encoding.of(table)
    y = as_target(y, table.height)
    return _weights(encoding.encode(table), y, encoding.feature_types, core_count(), Deadline())
