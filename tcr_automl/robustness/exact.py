"""Each query row's steepest pair among some reference rows, without looking at most pairs."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tcr_automl.parallel import Executor, serial_blas
from tcr_automl.robustness.block import Best, Block
from tcr_automl.robustness.sketch import Sketch
from tcr_automl.robustness.tree import Tree, without_inner_copies

BLOCK_LEAVES = 32
TASK_ROWS = 24_000
BUFFER = 256  # with its default, NumPy copies broadcast operands, which halves the speed of the bounds

Watcher = Callable[[float], None]
Check = Callable[[], None]


def carry_on(_: float = 0.0) -> None:
    """The callback that never stops the work."""


@dataclass
class Index:
    sketch: Sketch
    tree: Tree
    extremes: tuple[int, int]  # the reference rows with the lowest and the highest target
    check: Check
    _blocks: dict[int, Block] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.groups = self.tree.leaves.reshape(-1, min(BLOCK_LEAVES, len(self.tree.leaves)), self.tree.leaves.shape[1])
        self.leaf_boxes = self.sketch.boxes(self.tree.leaves)
        self.block_boxes = self.sketch.boxes(self.groups.reshape(len(self.groups), -1))

    def block(self, number: int) -> Block:
        self.check()
        if number not in self._blocks:  # two threads may both build it, to the same result
            self._blocks[number] = Block(self.sketch, self.groups[number])
        return self._blocks[number]


def _typical_reach(sketch: Sketch, references: np.ndarray) -> float:
    few, many = references[:: len(references) // 24 + 1], references[:: len(references) // 256 + 1]
    best = Best(sketch, few)
    best.confirm(np.repeat(np.arange(len(few)), len(many)), np.tile(many, len(few)))
    steep = best.value[best.value > 0]
    return float(sketch.reach(np.median(steep))) if len(steep) else 1.0


@np.errstate(under="ignore")
def _search(index: Index, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    np.setbufsize(BUFFER)  # errstate restores it
    sketch, width = index.sketch, index.groups.shape[1]
    best, everyone = Best(sketch, rows), np.arange(len(rows))
    coordinates = sketch.coordinates.take(rows, axis=1)
    lowest, highest = index.extremes
    best.confirm(everyone, np.where(best.y - sketch.y[lowest] > sketch.y[highest] - best.y, lowest, highest))
    if not best.value.any():
        return best.value, best.partner

    # First guess: the nearby leaves with the lowest and the highest targets.
    home_block, home_leaf = np.divmod([index.tree.leaf_of(coordinates, y) for y in (-np.inf, np.inf)], width)

    def mark_homes(wanted: np.ndarray, number: int, queries: np.ndarray, mark: bool) -> np.ndarray:
        side, column = np.divmod(np.flatnonzero(home_block.take(queries, axis=1) == number), len(queries))
        wanted[home_leaf[side, queries.take(column)], column] = mark
        return wanted

    visited = np.bincount(home_block.ravel(), minlength=len(index.groups)) > 0
    for number in np.flatnonzero(visited).tolist():
        queries = np.flatnonzero((home_block[0] == number) | (home_block[1] == number))
        wanted = mark_homes(np.zeros((width, len(queries)), dtype=bool), number, queries, True)
        index.block(number).improve(best, queries, wanted)

    least_reach = index.block_boxes.least_reach(sketch.boxes(rows[None]))
    for number in np.argsort(least_reach, kind="stable"):
        reach = sketch.reach(best.value)
        if least_reach[number] > reach.max():
            break
        queries = np.flatnonzero(index.block_boxes[number : number + 1].may_beat(coordinates, reach))
        if len(queries):
            leaves = index.leaf_boxes[number * width : (number + 1) * width]
            wanted = leaves.may_beat(coordinates.take(queries, axis=1), reach.take(queries))
            if visited[number]:
                mark_homes(wanted, number, queries, False)
            index.block(number).improve(best, queries, wanted)
    return best.value, best.partner


def steepest(
    sketch: Sketch,
    queries: np.ndarray,
    references: np.ndarray,
    executor: Executor,
    watch: Watcher = carry_on,
    check: Check = carry_on,
) -> tuple[np.ndarray, np.ndarray]:
    """Sensitivity and partner of each query. `watch` hears the share done; either callback may raise to stop.

    Tasks depend on the data alone and share nothing, so the output is the same for any number of workers.
    """
    with serial_blas():
        references = without_inner_copies(sketch, references)
        tree = Tree.of(sketch, references, _typical_reach(sketch, references))
    targets = sketch.y[references]
    index = Index(sketch, tree, (references[targets.argmin()], references[targets.argmax()]), check)
    order = np.argsort(tree.leaf_of(sketch.coordinates.take(queries, axis=1), 0.0), kind="stable")
    count = 1 if len(queries) * len(references) < 4e6 else 2 * -(-len(queries) // (2 * TASK_ROWS))
    parts = np.array_split(order, min(count, len(queries)))
    sensitivity, partner = np.empty(len(queries)), np.empty(len(queries), dtype=np.int64)
    outcomes = executor.map(_search, index, [queries[part] for part in parts])
    for done, (outcome, part) in enumerate(zip(outcomes, parts, strict=True), start=1):
        sensitivity[part], partner[part] = outcome
        watch(done / len(parts))
    return sensitivity, partner
