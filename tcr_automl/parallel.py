"""Runs independent tasks on local threads or on Dask workers, through one interface."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

from tcr_automl.errors import TcrError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


class Executor(Protocol):
    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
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


def serial_blas() -> Any:
    """A context in which BLAS starts no threads of its own, since our tasks already fill the cores."""
    return _blas().limit(limits=1)


class Threads:
    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = core_count(n_jobs)

    def map(
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        with serial_blas():
            if min(self.count, len(tasks)) <= 1:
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
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Sequence[Task]
    ) -> Iterator[Outcome]:
        # Unlike scattered data, the outcome of a task is made again when the worker that holds it dies.
        held = self.client.submit(partial(_keep, shared), pure=False)
        futures = [self.client.submit(partial(_on_worker, work, task=task), held, pure=False) for task in tasks]
        try:
            yield from (future.result() for future in futures)
        finally:
            self.client.cancel([held, *futures])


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
