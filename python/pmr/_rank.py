"""The program of a rank that ``pmr.run`` has started."""

from __future__ import annotations

import faulthandler
import io
import linecache
import os
import pickle
import signal
import sys
from types import TracebackType
from typing import Any

import numpy as np

import pmr
from pmr import _exit, _raised, _run, _task


class _Replied(BaseException):
    """Ends a rank as an uncaught exception does, once the caller has been told which."""


def main() -> None:
    """Make the caller's call, and reply with its result or its exception."""
    rank_process = os.getpid()
    os.set_inheritable(_task.REPLY_DESCRIPTOR, False)
    classes: list[type] = []
    try:
        _prepare_process()
        pmr.set_profiling(False)  # a profile is to show the function alone
        comm = pmr.init()
        task = _receive_task(comm)
        classes = task.classes
        pmr.set_profiling(True)
        result = task.function(comm, *task.args, **task.kwargs)
        pmr.set_profiling(False)
        reply = _pack_result(result, classes)
    except BaseException as error:
        if os.getpid() != rank_process:  # a forked child has left the function
            raise
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _send(_task.pack_reply(_raised.describe(error, classes), [], raised=True))
        raise _Replied from None
    if os.getpid() == rank_process:
        _send(reply)


def _prepare_process() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    faulthandler.enable()
    shows = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not isinstance(error, _Replied | KeyboardInterrupt):
            shows(kind, error, trace)

    sys.excepthook = hook
    _exit.prepare_for_failure()

    # The caller may ignore these, and the launcher's threads block all signals.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _receive_task(comm: pmr.Comm) -> _task.Task:
    data = None
    if comm.rank == 0:
        with open(0, "rb", closefd=False) as stdin, open(os.devnull, "rb") as empty:
            data = np.frombuffer(_task.read_task(stdin), np.uint8)
            os.dup2(empty.fileno(), 0)
    data = comm.broadcast_object(data)
    task = _unpack_task(data)
    sys.argv[:] = task.argv
    vars(sys.modules["__main__"]).update(task.main)
    linecache.cache.update(task.sources)
    comm.barrier()  # so that one rank's slow imports are not the others' first wait
    return task


def _unpack_task(data: Any) -> _task.Task:
    _run.unpacking = True
    try:
        task: _task.Task = pickle.loads(data)
    except (AttributeError, ImportError) as error:
        _raised.add_note(
            error,
            "the function uses something that travels by name, and a rank cannot import it; "
            "move it to a module on sys.path, or make it inside the function",
        )
        raise
    _run.unpacking = False
    return task


def _pack_result(result: object, classes: list[type]) -> memoryview:
    try:
        return _task.pack_reply(result, classes)
    except Exception as error:
        raise TypeError(
            f"the function's result cannot be pickled, and so cannot reach the caller: {error}"
        ) from error


def _send(reply: memoryview) -> None:
    _task.widen(_task.REPLY_DESCRIPTOR, reply)
    with open(_task.REPLY_DESCRIPTOR, "wb") as stream:
        stream.write(reply)
