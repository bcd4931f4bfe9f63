"""Shows what a retrofit is doing, in a terminal, a notebook or a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from tcr_automl.clock import now


@contextmanager
def stage_line(budget: float | None, *, shown: bool) -> Iterator[Callable[[str], None]]:
    """A bar in a terminal, and a line per stage elsewhere."""
    # Notebooks paint standard error red, and would need a widget package for a live bar.
    console = Console(stderr="ipykernel" not in sys.modules, force_jupyter=False, highlight=False, quiet=not shown)
    columns, start = (BarColumn(), TimeElapsedColumn(), "{task.description}"), now()
    live = shown and console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=not live) as progress:
        task = progress.add_task("", total=budget)

        def show(stage: str) -> None:
            if not live and stage != progress.tasks[0].description:
                console.print(f"{now() - start:.0f}{f' of {budget:g}' if budget else ''} s  {stage}")
            progress.update(task, description=stage, completed=now() - start)

        yield show
