"""A batch in the terminal. Users' text is never read as markup or as control codes."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.progress import Progress
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

lazy from tcr_automl.data.overview import ColumnOverview

STATUS_TITLES = {"kept the leader": "kept AutoML's best"}  # The keys are as in summary.csv.
STYLES = {"promoted": "green", "failed": "red"}
UNWRAPPED_WIDTH = 1000  # In a file or a pipe, a table keeps each of its rows on one line.


def text(content: str, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", content), style)


def _percent(share: float | None) -> str:
    if not share:
        return "" if share is None else "0%"
    shown = f"{share:.1%}"
    return "<0.1%" if shown == "0.0%" else shown


class Terminal:
    def __init__(self) -> None:
        self.console = Console(stderr=True, soft_wrap=True)
        self._name, self._left, self._since, self._total = "", [0.0], time.monotonic(), 0.0

    def say(self, name: str, message: str, style: str = "") -> None:
        self.console.print(text(f"{name}: ", "bold") + text(message, style))

    def fail(self, name: str, message: str) -> None:
        self.say(name, message, "red")

    def expect(self, name: str, seconds: list[float]) -> None:
        """The expected seconds of each split that is left, the first being under way for this dataset."""
        changed, self._name = name != self._name, name
        self._left, self._since, self._total = seconds or [0.0], time.monotonic(), max(self._total, sum(seconds))
        if changed and seconds and not self.console.is_terminal:
            self.say(name, f"Training. About {timedelta(seconds=round(sum(seconds)))} left in the batch.")

    def _line(self) -> Table:
        left = sum(self._left) - min(time.monotonic() - self._since, 0.95 * self._left[0])
        line = Table.grid(padding=(0, 1))
        bar = ProgressBar(self._total or 1, self._total - left, width=30)
        line.add_row(text(self._name), bar, f"about {timedelta(seconds=round(left))} left")
        return line

    @contextmanager
    def progress(self) -> Iterator[None]:
        with Live(get_renderable=self._line, console=self.console, transient=True, refresh_per_second=1):
            yield

    @contextmanager
    def bar(self, title: str) -> Iterator[Callable[[float], None]]:
        """A progress bar, and the function that takes the share done."""
        with Progress(console=self.console, transient=True, disable=not self.console.is_terminal) as progress:
            task = progress.add_task(title, total=1)
            yield lambda done: progress.update(task, completed=done)

    def columns(self, name: str, columns: list[ColumnOverview]) -> None:
        """How each column of a dataset was read."""
        table = Table(box=None, pad_edge=False)
        for heading in (f"Column of {name}", "Type", "Levels or range", "Missing", "Use"):
            table.add_column(text(heading), overflow="fold", justify="right" if heading == "Missing" else "left")
        for column in columns:
            cells = (column.name, column.type, column.values, _percent(column.missing_share), column.use)
            table.add_row(*map(text, cells))
        console = Console()
        if not console.is_terminal:
            console.width = UNWRAPPED_WIDTH
        console.print(table)

    def verdicts(self, rows: list[dict[str, Any]]) -> None:
        from tcr_automl.verdict.wording import change, percent  # It loads XGBoost, which other commands need not.

        headings = ("Dataset", "Result", "New model's error against AutoML's best", "On test rows")
        table = Table(*headings, box=None, pad_edge=False)
        table.columns[0].overflow = "fold"
        for row in rows:
            status, gain = row["status"], "" if row["gain"] is None else change(row["gain"])
            if status == "promoted" and row["least_gain"] is not None:
                gain += f" (at least {percent(row['least_gain'])})"
            test = change(row["test_gain"]) if row["promoted_splits"] else ""
            table.add_row(
                text(row["dataset"]), text(STATUS_TITLES.get(status, status), STYLES.get(status, "")), gain, test
            )
        Console().print(table)
