"""Deadlines."""

import math
import time
from dataclasses import dataclass, field
from threading import Event

from tcr_automl.errors import OutOfTime


@dataclass(frozen=True)
class Deadline:
    """A moment on the monotonic clock. Shares of a deadline are cancelled with it, which stops their threads."""

    end: float = math.inf
    _cancelled: Event = field(default_factory=Event)

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return 0.0 if self._cancelled.is_set() else max(self.end - time.monotonic(), 0.0)

    @property
    def limited(self) -> bool:
        return self.end < math.inf

    def share(self, fraction: float) -> "Deadline":
        """A deadline that falls after this fraction of the time left."""
        return Deadline(time.monotonic() + self.left * fraction, self._cancelled) if self.limited else self

    def within(self, seconds: float) -> "Deadline":
        return Deadline(min(self.end, time.monotonic() + seconds), self._cancelled)

    def shifted(self, seconds: float) -> "Deadline":
        return Deadline(self.end + seconds, self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if not self.left:
            raise OutOfTime
