"""Runs a command for as long as standard input stays open, then removes its scratch folder.

The system closes the pipe however the owner dies, `kill -9` included, so the JVM cannot outlive it.
Usage: python -I watchdog.py FOLDER COMMAND...
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading

PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    """Covers the case where this watchdog is killed together with its owner."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def watch(folder: str, command: list[str]) -> None:
    child = subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, preexec_fn=die_with_parent if sys.platform == "linux" else None
    )

    def stop_when_owner_is_gone() -> None:
        os.read(sys.stdin.fileno(), 1)
        child.kill()

    # A scheduler or a service manager sends its signal to every process, and the folder must still go.
    for request_to_stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(request_to_stop, lambda *_: child.kill())
    threading.Thread(target=stop_when_owner_is_gone, daemon=True).start()
    child.wait()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    watch(sys.argv[1], sys.argv[2:])
