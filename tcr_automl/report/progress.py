"""Shows what a retrofit is doing, in a terminal, a notebook or a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

WIDTH = 20


@contextmanager
def stage_line(budget: float | None, *, shown: bool) -> Iterator[Callable[[str], None]]:
    """One line that is redrawn in a terminal or a notebook, and a line per stage elsewhere."""
    notebook = "ipykernel" in sys.modules
    stream = sys.stdout if notebook else sys.stderr  # notebooks paint standard error red
    redraws, start, last, count = notebook or stream.isatty(), time.monotonic(), "", 0

    def show(stage: str) -> None:
        nonlocal last, count
        count, spent = count + 1 if stage == last else 1, time.monotonic() - start
        filled = min(round(WIDTH * spent / budget), WIDTH) if budget else 0
        clock = f"[{'#' * filled:.<{WIDTH}}] {spent:.0f} of {budget:g} s" if budget else f"{spent:.0f} s"
        if shown and redraws:
            print(
                f"\r{f'{clock}  {stage}' + (f' (trial {count})' if count > 1 else ''):<78}",
                end="",
                file=stream,
                flush=True,
            )
        elif shown and stage != last:
            print(f"{clock}  {stage}", file=stream, flush=True)
        last = stage

    try:
        yield show
    finally:
        if shown and redraws:
            print(f"\r{'':<78}\r", end="", file=stream, flush=True)
