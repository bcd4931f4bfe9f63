"""The cluster that this process trains in: ours, started again if it died, or the user's."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from tcr_automl.backends.h2o.server import LocalServer, connect
from tcr_automl.errors import TcrError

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


def _disconnect() -> None:
    import h2o

    if connection := h2o.connection():
        connection.close()


@contextmanager
def cluster(url: str | None = None, memory: str | None = None, threads: int | None = None) -> Iterator[None]:
    with _turn:
        if url:
            user, password = os.environ.get("H2O_USERNAME"), os.environ.get("H2O_PASSWORD", "")
            connect(url, (user, password) if user else None)
        else:
            start(memory, threads).connect()
        try:
            yield
        except TcrError:
            raise
        except Exception as error:
            if url:
                raise
            from h2o.exceptions import H2OConnectionError

            stop()  # after an error of H2O's own, such as lack of memory, its state is not to be trusted
            if isinstance(error, H2OConnectionError):
                raise TcrError("H2O died. If it ran out of memory, raise h2o.memory or use fewer rows.") from error
            raise
        finally:
            _disconnect()
