"""Finds the rows behind a run, and downloads them as a problem for the search."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import h2o
import numpy as np
import polars as pl

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.board import AUTOML_PART, TARGET_ENCODING, Board, encoded_columns
from tcr_automl.backends.h2o.remote_rows import RemoteRows
from tcr_automl.backends.h2o.translate import column_of
from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.losses import Loss
from tcr_automl.boosting.rows import Rows
from tcr_automl.boosting.splits import some
from tcr_automl.clock import Deadline
from tcr_automl.data.arrays import as_numbers, is_category, level_codes
from tcr_automl.errors import TcrError, suggestion
from tcr_automl.memory import free_bytes
from tcr_automl.problem.options import Options
from tcr_automl.problem.problem import Holdout, Problem, moments

BYTES_PER_CELL = 60  # The table, its matrices and its distances take this together.
BYTES_PER_DENSE_CELL = 16
HOLDOUT = "the holdout"
OVERLAP = 0.3  # A share of repeated rows this far above the training rows' own is no accident.
# Every model is scored on the holdout, so a large one is sampled to what the budget can score.
HOLDOUT_ROWS_PER_SECOND, HOLDOUT_ROWS = 750, (5000, 200_000)


def _most_holdout_rows(options: Options) -> int:
    return int(np.clip(math.inf if options.n_trials else HOLDOUT_ROWS_PER_SECOND * options.time_budget, *HOLDOUT_ROWS))


def _height(key: str | None) -> int | None:
    frame = rest.describe_frame(key)
    return frame["rows"] if frame else None


def _user_key(frame: Any, name: str) -> str:
    if not isinstance(frame, h2o.H2OFrame):
        raise TcrError(f"{name} must be an H2OFrame, but is a {type(frame).__name__}. Convert it with h2o.H2OFrame.")
    if rest.describe_frame(key := frame.frame_id) is None:
        raise TcrError(f"The frame passed as {name} was removed from the cluster. Upload it again.")
    return str(key)


def _hashes(table: pl.DataFrame) -> np.ndarray:
    return table.hash_rows().to_numpy()


def _find(part: pl.DataFrame, whole: pl.DataFrame) -> np.ndarray | None:
    """The positions of `part`'s rows in `whole`. Equal rows are interchangeable, so they are matched in order."""
    nth = pl.int_range(pl.len()).over("hash").alias("nth")
    left, right = (pl.DataFrame({"hash": _hashes(table)}).with_columns(nth) for table in (part, whole))
    found = left.join(right.with_row_index("row"), on=["hash", "nth"])["row"].sort().to_numpy().astype(np.int64)
    return found if len(found) == part.height else None


def _overlaps(holdout: pl.DataFrame, training: pl.DataFrame) -> bool:
    own = pl.Series(_hashes(training))
    return bool(np.isin(_hashes(holdout), own.to_numpy()).mean() > own.is_duplicated().to_numpy().mean() + OVERLAP)


@dataclass(frozen=True)
class TrainingData:
    """`parts` are the frames that, one after another, hold the training rows."""

    board: Board
    encoding: Encoding
    parts: list[str]
    unseen: str | None  # AutoML split this part of them off for its leaderboard.
    holdout: str | None
    holdout_name: str | None
    notes: tuple[str, ...]

    @classmethod
    def locate(cls, board: Board, encoding: Encoding, holdout: Any, training_frame: Any) -> TrainingData:
        keys = board.frames
        own = list(dict.fromkeys(key for key in keys.values() if key and AUTOML_PART.fullmatch(key)))
        match = AUTOML_PART.fullmatch(keys["training"] or "")
        heights = [_height(key) for key in own]
        if training_frame is not None:
            parts = [_user_key(training_frame, "training_frame")]
        elif len(own) > 1 and match and None not in heights:
            parts = [match[2]] if _height(match[2]) == sum(filter(None, heights)) else own
        elif len(own) <= 1 and keys["training"] and _height(keys["training"]):
            parts = [keys["training"]]
        else:
            raise TcrError(
                f"The frame that {board.source.model_id} was trained on was removed from the cluster. Upload the "
                "same rows again, and pass them as training_frame."
            )
        if not set(encoded_columns(board.source)) <= set(frames.column_types(parts[0])):
            raise TcrError(TARGET_ENCODING.format(board.source.model_id))
        note = f"The original frame is gone, so per-row results follow AutoML's parts: {', '.join(parts)}."
        notes = (note,) if len(parts) > 1 else ()
        ranked_on = keys.get("leaderboard") if _height(keys.get("leaderboard")) else None
        unseen = ranked_on if ranked_on in own else None
        if holdout is not None:
            return cls(board, encoding, parts, unseen, _user_key(holdout, "holdout"), HOLDOUT, notes)
        outside = None if unseen else ranked_on
        return cls(board, encoding, parts, unseen, outside, outside and "the leaderboard frame", notes)

    @property
    def rows(self) -> int:
        return sum(_height(key) or 0 for key in self.parts)

    def cells_to_download(self, options: Options) -> int:
        rows = self.rows + min(_height(self.holdout) or 0, _most_holdout_rows(options)) + (_height(self.unseen) or 0)
        width = self.encoding.spans[self.encoding.columns[-1]].stop if self.encoding.layout == "dense" else 0
        needed = rows * (len(self.encoding.columns) * BYTES_PER_CELL + width * BYTES_PER_DENSE_CELL)
        if needed > (available := free_bytes()):
            raise TcrError(
                f"The frame is too large for this machine: its {rows:,} rows need about {needed / 1e9:.1f} GB, "
                f"and {available / 1e9:.1f} GB are free. Use a larger machine, or pass a sample as training_frame "
                "together with a holdout."
            )
        return rows * (len(self.encoding.columns) + 1)

    def _rows(self, table: pl.DataFrame, name: str) -> tuple[Rows, np.ndarray]:
        """The rows that have a target and a weight, and their positions."""
        target, weights = (column_of(self.board.source, role) for role in ("response", "weights"))
        assert target
        for column in (target, *self.encoding.columns):
            wanted = column in self.encoding.levels
            if is_category(table[column].dtype) != wanted and table[column].null_count() < table.height:
                raise TcrError(
                    f"Column {column!r} of {name} is {'not ' if wanted else ''}categorical, unlike in training. "
                    f"Convert it with {'asfactor' if wanted else 'asnumeric'}()."
                )
        y = as_numbers(table[target].cast(pl.Float64))
        own = np.nan_to_num(as_numbers(table[weights])) if weights and weights in table.columns else np.ones(len(y))
        usable = np.flatnonzero(~np.isnan(y) & (own > 0))
        features = pl.DataFrame(
            table[column].cast(pl.String if column in self.encoding.levels else pl.Float64)
            if table[column].null_count() == table.height
            else table[column]
            for column in self.encoding.columns
        )
        return Rows(features, y, own)[usable], usable

    def _folds(self, table: pl.DataFrame) -> np.ndarray | None:
        source = self.board.source
        if name := column_of(source, "fold"):
            return table[name].rank("dense").to_numpy().astype(np.int64) - 1
        params = source.actual_params
        return (
            np.arange(table.height) % params["nfolds"]
            if params["nfolds"] and params["fold_assignment"] == "Modulo"
            else None
        )

    def _holdout(
        self, names: list[str], core: list[str], table: pl.DataFrame, options: Options, deadline: Deadline
    ) -> tuple[pl.DataFrame, np.ndarray]:
        """The rows of the holdout that are to be scored, and their positions in its frame."""
        key, height = str(self.holdout), _height(self.holdout) or 0
        there, picked = frames.column_types(key), some(np.arange(height), _most_holdout_rows(options), options.seed)
        wanted = [name for name in names if name in core or name in there]
        with rest.temporary("holdout") as sampled:
            rest.assign(sampled, frames.selection(key, wanted, picked if len(picked) < height else None))
            held = frames.download(sampled, deadline=deadline)
        if not _overlaps(held[core], table[core]):
            return held, picked
        if self.holdout_name == HOLDOUT:
            raise TcrError("The holdout repeats rows of the training frame, so it cannot judge. Pass other rows.")
        raise TcrError(
            "The leaderboard frame repeats training rows, so it flatters whichever model overfits most. Pass a "
            "holdout, or train AutoML without that frame."
        )

    def _unseen(self, table: pl.DataFrame, positions: np.ndarray, deadline: Deadline) -> np.ndarray | None:
        if not self.unseen:
            return None
        found = _find(frames.download(self.unseen, table.columns, deadline), table)
        if found is None and not self.holdout:
            raise TcrError(
                "training_frame lacks rows that AutoML ranked its leader on, so it is not the frame that AutoML was "
                "given. Pass that frame, or pass a holdout as well."
            )
        return None if found is None else np.flatnonzero(np.isin(positions, found))

    def load(self, options: Options, loss: Loss, deadline: Deadline) -> RemoteRows:
        source, present = self.board.source, list(frames.column_types(self.parts[0]))
        core = [*self.encoding.columns, str(column_of(source, "response"))]
        asked = {"time_column": options.time_column, "group_column": options.group_column}
        for option, name in asked.items():
            if name is not None and name not in present:
                raise TcrError(f"{option} {name!r} is not a column of the training frame. {suggestion(name, present)}")
        roles = [name for name in (column_of(source, "weights"), column_of(source, "fold"), *asked.values()) if name]
        names = list(dict.fromkeys([*core, *roles]))
        table = pl.concat([frames.download(key, names, deadline) for key in self.parts])
        rows, positions = self._rows(table, "the training frame")
        left_out = {"the training frame": table.height - len(positions)}
        held, holdout, held_at, picked = None, None, np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64)
        if self.holdout_name:
            held, picked = self._holdout(names, core, table, options, deadline)
            extra, held_at = self._rows(held, self.holdout_name)
            rows += replace(extra, features=extra.features.cast(rows.features.schema))
            left_out[self.holdout_name] = held.height - len(held_at)
            holdout = Holdout(self.holdout_name, (_height(self.holdout) or 0) - left_out[self.holdout_name])

        def along(name: str | None, convert: Callable[[pl.Series], np.ndarray]) -> np.ndarray | None:
            """For training and holdout rows. Where the holdout lacks the column, each of its rows stands alone."""
            if name is None:
                return None
            later = (
                np.arange(len(held_at)) if held is None or name not in held.columns else convert(held[name][held_at])
            )
            return np.concatenate([convert(table[name][positions]), later])

        folds = self._folds(table)
        problem = Problem(
            rows,
            len(positions),
            self.encoding,
            loss,
            positions,
            table.height,
            holdout=holdout,
            folds=None if folds is None else folds[positions],
            folds_are_given=column_of(source, "fold") is not None,
            unseen=self._unseen(table[core], positions, deadline),
            groups=along(options.group_column, level_codes),
            times=along(options.time_column, moments),
            notes=tuple(
                f"{count:,} rows of {name} have no target or no weight, and are left out."
                for name, count in left_out.items()
                if count
            ),
        )
        return RemoteRows(problem, self.parts, self.holdout, picked[held_at], core[-1], column_of(source, "weights"))
