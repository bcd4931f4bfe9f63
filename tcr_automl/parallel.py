"""Runs independent tasks on local threads or on Dask workers, through one interface."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from threading import Lock
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from tcr_automl.errors import TcrError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class WorkersDied(TcrError):
    pass


class Executor(Protocol):
    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[Outcome, None, None]:
        """`work(shared, task)` for each task, in the order of the tasks."""


def core_count(n_jobs: int | None = None) -> int:
    """`n_jobs` as scikit-learn reads it, except that None means every core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    if n_jobs == 0:
        raise TcrError("n_jobs must be a positive number of threads, or -1 for every core; got 0.")
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_limiting = Lock()
_limits: list[Any] = []


@contextmanager
def serial_blas() -> Iterator[None]:
    """BLAS starts no threads of its own here, since our tasks already fill the cores.

    The limit is the whole process's, so overlapping users undo theirs in reverse order, whoever leaves first.
    """
    with _limiting:
        _limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _limiting:
            _limits.pop().restore_original_limits()


class Threads:
    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = core_count(n_jobs)

    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[Outcome, None, None]:
        with serial_blas():
            if self.count == 1:
                yield from (work(shared, task) for task in tasks)
                return
            with ThreadPoolExecutor(self.count) as pool:
                yield from pool.map(partial(work, shared), tasks)


def _on_worker(work: Callable[[Shared, Task], Outcome], shared: Shared, task: Task) -> Outcome:
    with serial_blas():
        return work(shared, task)


def _keep(value: Shared) -> Shared:
    return value


class Dask:
    def __init__(self, client: Any) -> None:
        self.client = client

    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[Outcome, None, None]:
        from distributed import KilledWorker

        # Unlike scattered data, the outcome of a task is made again when the worker that holds it dies.
        held = self.client.submit(partial(_keep, shared), pure=False)
        running: deque[Any] = deque()
        try:
            for task in tasks:
                running.append(self.client.submit(partial(_on_worker, work, task=task), held, pure=False))
                if len(running) > 2 * max(sum(self.client.nthreads().values()), 1):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except KilledWorker as error:
            raise WorkersDied(
                "The work killed every Dask worker that tried it. Give the workers more memory."
            ) from error
        finally:
            self.client.cancel([held, *running])


@contextmanager
def executor(scheduler: str | None = None, n_jobs: int | None = None) -> Iterator[Executor]:
    """Local threads, or the workers of the Dask scheduler at an address."""
    if scheduler is None:
        yield Threads(n_jobs)
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10, set_as_default=False)
    except ImportError as error:
        raise TcrError("A scheduler address needs Dask: install tcr-automl with its [dask] extra.") from error
    except (OSError, ValueError) as error:
        raise TcrError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield Dask(client)
