"""Scores the rows of a file by their robustness, and by how doubtful their labels are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from tcr_automl.data.dataset import Dataset, labelled
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import read_files
from tcr_automl.data.writing import beside, with_number_types
from tcr_automl.report.terminal import Terminal
from tcr_automl.robustness.scores import robustness_scores


@dataclass(frozen=True)
class LabelledFile:
    """The rows of a file that have a target."""

    dataset: Dataset
    terminal: Terminal

    @classmethod
    def read(cls, data: Path, given: dict[str, Any], target: str, ignore: list[str]) -> Self:
        """`given` holds reading options. The notes on the file go to the terminal."""
        reading, terminal = Reading(**given), Terminal()
        dataset = labelled(read_files(data, reading, [target]), reading, target, ignore=ignore)
        for note in dataset.notes:
            terminal.say(data.name, note)
        return cls(dataset, terminal)

    @property
    def _features(self) -> pl.DataFrame:
        return self.dataset.table[self.dataset.predictors]

    @property
    def _labels(self) -> pl.Series:
        return self.dataset.table[self.dataset.target]

    def cells(self, *, typed: bool) -> pl.DataFrame:
        """Used columns have their values. Others stay as they came, though with `typed` their numbers get a type."""
        raw, values = self.dataset.raw, self.dataset.table
        others = with_number_types(raw.table, values.to_dict(), raw.separator) if typed and raw.is_text else raw.table
        used = {*self.dataset.predictors, self.dataset.target}
        return pl.DataFrame([values[column.name] if column.name in used else column for column in others])

    def robustness(self, **options: Any) -> pl.DataFrame:
        with self.terminal.bar("Robustness") as progress:
            return robustness_scores(self._features, self._labels, progress=progress, **options)

    def _places(self, positions: pl.Series, prefix: str = "") -> dict[str, pl.Series]:
        raw = self.dataset.raw
        files = {} if raw.files is None else {f"{prefix}file": raw.files.gather(positions)}
        return files | {f"{prefix}line": raw.lines.gather(positions)}

    def suspects(self, *, typed: bool) -> pl.DataFrame:
        """The rows, most doubtful first: where each one is and why it is doubted, its target, and its other cells."""
        from tcr_automl.labels.suspects import rank_labels  # It loads XGBoost, which robustness alone does without.

        ranked = rank_labels(self._features, self._labels.to_numpy(), self.robustness())
        rows, partners, numbers = ranked["row"], ranked["partner"], self.dataset.rows
        findings = {"row": numbers.gather(rows), **self._places(rows), "score": ranked["score"]}
        findings |= {"expected": ranked["expected"], "partner": numbers.gather(partners)}
        findings |= self._places(partners, "partner_")
        cells = self.cells(typed=typed)[rows]
        columns = beside(cells, pl.DataFrame(findings)).get_columns()
        theirs = sorted(columns[: cells.width], key=lambda column: column.name != self.dataset.target)
        return pl.DataFrame([*columns[cells.width :], *theirs])
