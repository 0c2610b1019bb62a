"""Ends a cluster whose owner was killed: ``python -m pmr._engine_keeper OWNER PID...``.

ipyparallel stops a cluster from an exit handler, which a killed kernel never runs.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable

import psutil

_POLL_SECONDS = 0.2
# Longer than `pmr run` gives its ranks.
_GRACE_SECONDS = 5


def keep(owner: int, pids: list[int]) -> None:
    """Wait until the owner, this process's parent, is gone, and then end the processes."""
    # A psutil.Process refuses to signal a later process that has the same id.
    processes = []
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            processes.append(psutil.Process(pid))

    # A pipe would be held open by the owner's forks, and a parent-death signal follows a thread.
    _wait_for(processes, lambda: os.getppid() == owner)
    _signal(processes, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    _wait_for(processes, lambda: time.monotonic() < deadline)
    _signal(processes, signal.SIGKILL)


def _wait_for(processes: list[psutil.Process], as_long_as: Callable[[], bool]) -> None:
    while as_long_as() and any(map(_lives, processes)):
        time.sleep(_POLL_SECONDS)


def _lives(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


if __name__ == "__main__":
    owner, *pids = map(int, sys.argv[1:])
    keep(owner, pids)
