"""Runs independent tasks on local threads or on Dask workers, through one interface."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from threading import Lock
from typing import Any, Protocol

import joblib
from threadpoolctl import ThreadpoolController

from tcr_automl.errors import ClusterError, TcrError

WORKER_WAIT_SECONDS = 60  # A cluster that scales on demand starts its first worker only once it has a task.
WORKER_POLL_SECONDS = 1


log = logging.getLogger(__name__)


class WorkersDied(ClusterError):
    pass


class Executor(Protocol):
    def map[Shared, Task, Outcome](
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[Outcome]:
        """`work(shared, task)` for each task, in the order of the tasks."""


def core_count(n_jobs: int | None = None) -> int:
    """`n_jobs` as scikit-learn reads it, except that None means every core that a container's quota allows."""
    cores = int(joblib.cpu_count())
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

    def map[Shared, Task, Outcome](
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[Outcome]:
        with serial_blas():
            if self.count == 1:
                yield from (work(shared, task) for task in tasks)
                return
            with ThreadPoolExecutor(self.count) as pool:
                yield from pool.map(partial(work, shared), tasks)


def _on_worker[Shared, Task, Outcome](work: Callable[[Shared, Task], Outcome], shared: Shared, task: Task) -> Outcome:
    with serial_blas():
        return work(shared, task)


def _keep[Shared](value: Shared) -> Shared:
    return value


class Dask:
    def __init__(self, client: Any) -> None:
        self.client = client

    def _submit(self, task: Callable[..., Any], *arguments: Any) -> Any:
        """Rows travel within the task, though Dask warns of its size and advises scattering them.

        Scattered data is lost with the worker that holds it, while the outcome of a task is made again.
        """
        import dask

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
            return self.client.submit(task, *arguments, pure=False)

    def _await_a_worker(self) -> None:
        if self.client.nthreads():
            return
        address, end = self.client.scheduler.address, time.monotonic() + WORKER_WAIT_SECONDS
        log.warning(
            "The Dask scheduler at %s has no workers. Waiting up to %g s for one.", address, WORKER_WAIT_SECONDS
        )
        while not self.client.nthreads():
            if time.monotonic() > end:
                raise ClusterError(f"The Dask scheduler at {address} has no workers. Start one: dask worker {address}")
            time.sleep(WORKER_POLL_SECONDS)

    def _result(self, future: Any) -> Any:
        while not future.done():
            with suppress(TimeoutError):
                return future.result(timeout=WORKER_POLL_SECONDS)
            self._await_a_worker()
        return future.result()

    def map[Shared, Task, Outcome](
        self, work: Callable[[Shared, Task], Outcome], shared: Shared, tasks: Iterable[Task]
    ) -> Generator[Outcome]:
        from distributed import KilledWorker

        held = self._submit(partial(_keep, shared))
        running: deque[Any] = deque()
        try:
            for task in tasks:
                running.append(self._submit(partial(_on_worker, work, task=task), held))
                if len(running) > 2 * max(sum(self.client.nthreads().values()), 1):
                    yield self._result(running.popleft())
            while running:
                yield self._result(running.popleft())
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
        raise ClusterError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield Dask(client)
