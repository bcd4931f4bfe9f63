"""Robustness within a budget: exact when it fits, else by proxy."""

from contextlib import suppress

import numpy as np

from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline, now
from tcr_automl.errors import OutOfTime
from tcr_automl.parallel import Threads
from tcr_automl.robustness.exact import TASK_ROWS
from tcr_automl.robustness.scores import Sensitivities
from tcr_automl.robustness.space import to_points, unit_range

PROXY_SAMPLE = 5000  # This is the smallest sample that the TCR paper tried.
LEAST_SECONDS_PER_ROW = 2e-6  # One thread is never quicker, so with less time there is no point in starting.
ALWAYS_EXACT = 10_000  # So few rows take a fraction of a second.


class Robustness:
    def __init__(self, rows: Rows, seed: int, threads: int, deadline: Deadline) -> None:
        start = now()
        self.points, self.y, self.seed = to_points(rows.features), unit_range(rows.y), seed
        self.whole: Sensitivities | None = None

        late = deadline.shifted(1) if len(rows) <= ALWAYS_EXACT else deadline

        def give_up_early(done: float) -> None:
            under_way = threads * TASK_ROWS / len(rows) / 2
            if (now() - start) * (1 - done) / (done + under_way) > late.left:
                raise OutOfTime

        with suppress(OutOfTime):
            if len(rows) * LEAST_SECONDS_PER_ROW / threads < deadline.left or len(rows) <= ALWAYS_EXACT:
                self.whole = Sensitivities.exact(self.points, self.y, Threads(threads), give_up_early, late.check)
        if self.whole is None:
            with suppress(OutOfTime):
                self.whole = self._proxy(np.arange(len(rows)), threads, deadline.shifted(now() - start))
        self.seconds = now() - start

    def _proxy(self, rows: np.ndarray, threads: int, deadline: Deadline) -> Sensitivities:
        deadline.check()
        points, y = self.points[rows], self.y[rows]
        return Sensitivities.proxy(points, y, PROXY_SAMPLE, self.seed, Threads(threads), check=deadline.check)

    @property
    def exact(self) -> bool:
        return self.whole is not None and self.whole.sample is None

    @property
    def note(self) -> str | None:
        if self.whole is None:
            return "The budget had no room for the robustness of all rows, so TCR used proxy values within each fold."
        if not self.exact:
            return f"Exact robustness did not fit the budget, so values are proxies from {PROXY_SAMPLE:,} sampled rows."
        return None

    def within(self, rows: np.ndarray, threads: int, deadline: Deadline) -> np.ndarray:
        """Sensitivities that depend on no target outside these rows."""
        if self.whole and (self.exact or len(rows) == len(self.y)):
            return self.whole.within(rows, Threads(threads), deadline.check)
        return self._proxy(rows, threads, deadline).value
