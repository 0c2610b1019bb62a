"""The program of a rank that ``pmr.run`` has started."""

from __future__ import annotations

import faulthandler
import io
import linecache
import os
import pickle
import signal
import sys
import traceback
from types import TracebackType

import numpy as np

import pmr
from pmr import _exit, _run, _task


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
        _send(_task.pack_reply(_describe(error, classes), [], raised=True))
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
    _run.unpacking = True
    task: _task.Task = pickle.loads(data)
    _run.unpacking = False
    sys.argv[:] = task.argv
    vars(sys.modules["__main__"]).update(task.main)
    linecache.cache.update(task.sources)
    comm.barrier()  # so that one rank's slow imports are not the others' first wait
    return task


def _pack_result(result: object, classes: list[type]) -> memoryview:
    try:
        return _task.pack_reply(result, classes)
    except Exception as error:
        raise TypeError(
            f"the function's result cannot be pickled, and so cannot reach the caller: {error}"
        ) from error


def _describe(error: BaseException, classes: list[type]) -> _task.Raised:
    trace = error.__traceback__
    if trace and trace.tb_next:
        trace = trace.tb_next  # main's frame tells the user nothing
    package = os.path.dirname(__file__) + os.sep
    frames = [f for f in traceback.extract_tb(trace) if not f.filename.startswith(package)]
    return _task.Raised(
        text=_task.describe(error),
        traceback="".join(traceback.format_exception(type(error), error, trace)).rstrip(),
        place=_name_place(frames[-1]) if frames else "",
        exit_status=_exit_status(error),
        follows=isinstance(error, pmr.PeerFailed | pmr.Revoked),
        forms=_task.pack_forms(error, classes) if isinstance(error, Exception) else [],
    )


def _name_place(frame: traceback.FrameSummary) -> str:
    place = f"{frame.name}, line {frame.lineno}"
    return f"{place}: {frame.line}" if frame.line else place


def _exit_status(error: BaseException) -> int | None:
    if not isinstance(error, SystemExit):
        return None
    return int(error.code or 0) if isinstance(error.code, int | None) else 1


def _send(reply: memoryview) -> None:
    _task.widen(_task.REPLY_DESCRIPTOR, reply)
    with open(_task.REPLY_DESCRIPTOR, "wb") as stream:
        stream.write(reply)
