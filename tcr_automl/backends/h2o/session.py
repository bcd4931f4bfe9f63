"""The cluster that this process trains in: ours, started again if it died, or the user's."""

import atexit
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import RLock

from tcr_automl.backends.h2o.server import LocalServer, connect
from tcr_automl.errors import ClusterError, TcrError

_turn = RLock()  # the h2o package has one connection per process
_ours: dict[tuple[str | None, int | None], LocalServer] = {}


def start(memory: str | None, threads: int | None) -> LocalServer:
    """Returns at once. One server lives at a time."""
    with _turn:
        if (server := _ours.get((memory, threads))) is None or not server.alive:
            stop()
            server = _ours[memory, threads] = LocalServer(memory=memory, threads=threads)
        return server


@atexit.register
def stop() -> None:
    if _ours:
        _ours.popitem()[1].stop()


def stop_when_idle() -> None:
    """Waits for any other thread that is using the server."""
    with _turn:
        stop()


@contextmanager
def _connected(timeout: float | None) -> Iterator[None]:
    import h2o

    from tcr_automl.backends.h2o.link import quiet

    with quiet(), closing(h2o.connection()) as connection:
        connection.timeout_interval = timeout
        try:
            yield
        finally:
            connection.timeout_interval = None  # Closing then waits only briefly.


@contextmanager
def _ours_connected(memory: str | None, threads: int | None, timeout: float | None) -> Iterator[None]:
    server = start(memory, threads)
    server.connect()
    try:
        with _connected(timeout):
            yield
    except Exception as error:
        if isinstance(error, TcrError) and not isinstance(error, ClusterError):
            raise
        has_died = server.has_died()
        stop()  # After an error of H2O's own, such as lack of memory, its state is not to be trusted.
        if has_died:
            raise ClusterError("H2O died. If it ran out of memory, raise h2o.memory or use fewer rows.") from error
        raise


@contextmanager
def cluster(
    url: str | None = None, memory: str | None = None, threads: int | None = None, timeout: float | None = None
) -> Iterator[None]:
    """Connects to the cluster at `url`, or else to our own. `timeout` is how long it may stay silent."""
    user, password = os.environ.get("H2O_USERNAME"), os.environ.get("H2O_PASSWORD", "")
    with _turn:
        if url:
            connect(url, (user, password) if user else None)
        with _connected(timeout) if url else _ours_connected(memory, threads, timeout):
            yield
