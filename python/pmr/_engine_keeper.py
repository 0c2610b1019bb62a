"""Ends a cluster whose owner was killed: ``python -m pmr._engine_keeper OWNER PID...``.

ipyparallel stops a cluster from an exit handler, which a killed kernel never runs.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time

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
    while os.getppid() == owner:
        if not any(process.is_running() for process in processes):
            return
        time.sleep(_POLL_SECONDS)

    for end in psutil.Process.terminate, psutil.Process.kill:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                end(process)
        _, processes = psutil.wait_procs(processes, _GRACE_SECONDS)


if __name__ == "__main__":
    owner, *pids = map(int, sys.argv[1:])
    keep(owner, pids)
