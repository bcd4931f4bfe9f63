"""Temporary folders for the user's rows and models. What a killed process leaves, the next one removes."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from tcr_automl.errors import writing_to

PREFIX = "tcr-scratch-"
LOCK = ".lock"  # The owner holds it, and the system releases it however the owner dies.
CLAIMED = ".claimed"  # It appears once the lock is held, so a folder that is just being made is not taken for dead.


def sweep() -> None:
    """Removes the folders whose owners are dead."""
    for left in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # Its owner is alive, or is another user.
            if not left.is_symlink() and (left / CLAIMED).exists():
                FileLock(left / LOCK, timeout=0).acquire().lock.release()  # Windows removes no file that is open.
                shutil.rmtree(left)


_sweep_once = cache(sweep)


@contextmanager
def folder() -> Iterator[Path]:
    """A folder that only this user can read. It holds two hidden files of its own."""
    _sweep_once()
    with (
        writing_to(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as name,
        FileLock(Path(name, LOCK), thread_local=False),
    ):
        Path(name, CLAIMED).touch()
        yield Path(name)
