"""The clock that every budget is kept by, and deadlines on it."""

import math
from dataclasses import dataclass, field, replace
from threading import Event
from time import monotonic

from tcr_automl.errors import OutOfTime


def now() -> float:
    return monotonic()


@dataclass(frozen=True)
class Deadline:
    """A moment on the clock. Deadlines made from another are cancelled with it, which stops their threads."""

    end: float = math.inf
    _cancelled: Event = field(default_factory=Event)

    @classmethod
    def after(cls, seconds: float) -> Deadline:
        return cls(now() + seconds)

    @property
    def left(self) -> float:
        return 0.0 if self._cancelled.is_set() else max(self.end - now(), 0.0)

    @property
    def limited(self) -> bool:
        return self.end < math.inf

    def share(self, fraction: float) -> Deadline:
        """A deadline that falls after this fraction of the time left."""
        return replace(self, end=now() + self.left * fraction) if self.limited else self

    def within(self, seconds: float) -> Deadline:
        """This deadline, brought forward if it is more than these seconds away."""
        return replace(self, end=min(self.end, now() + seconds))

    def at_least(self, seconds: float) -> Deadline:
        """This deadline, put off if it is less than these seconds away."""
        return replace(self, end=max(self.end, now() + seconds))

    def shifted(self, seconds: float) -> Deadline:
        return replace(self, end=self.end + seconds)

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if not self.left:
            raise OutOfTime
