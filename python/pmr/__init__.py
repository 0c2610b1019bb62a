"""Pico message passing: set a transfer up once, then repeat it.

    import pmr

    comm = pmr.init()
    total = comm.allreduce(1.5)

Start a job with ``pmr run -n 4 python program.py``, or with srun, mpiexec or mpirun.
From a script or a notebook, ``pmr.run(function, n=4)`` starts one.
Importing pmr starts nothing.
"""

import atexit
import importlib.util

if importlib.util.find_spec("pmr._native") is None:
    raise ImportError(
        f"{__path__[0]} holds pmr's sources, or a build for another Python; install pmr with "
        "`pip install .` in its checkout, and keep the checkout's folder python/ off sys.path"
    )

from pmr import _exit, _native
from pmr._errors import Error, PeerFailed, RankFailed, Revoked, Timeout
from pmr._memory import empty, zeros
from pmr._mpi import from_mpi4py
from pmr._native import (
    Comm,
    Connection,
    Exchange,
    Heap,
    Region,
    Request,
    Status,
    Window,
    finalize,
    init,
    set_profiling,
    wait_any,
)
from pmr._reports import Report, load_report
from pmr._run import run

__all__ = [
    "Comm",
    "Connection",
    "Error",
    "Exchange",
    "Heap",
    "PeerFailed",
    "RankFailed",
    "Region",
    "Report",
    "Request",
    "Revoked",
    "Status",
    "Timeout",
    "Window",
    "empty",
    "finalize",
    "from_mpi4py",
    "init",
    "load_report",
    "run",
    "set_profiling",
    "wait_any",
    "zeros",
]

__version__: str = _native.version

# Exit handlers run in reverse, so those that the program registers later can still
# communicate. Arrays are torn down, and mpi4py finalizes MPI, only after all of them.
atexit.register(lambda: _native.leave_at_exit(_exit.dies()))
