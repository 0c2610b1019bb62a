"""A communicator over one of mpi4py's, with no link to any MPI library."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from pmr import _native
from pmr._errors import Error

if TYPE_CHECKING:
    from mpi4py import MPI

# The library's own threads may not take the GIL, which every call on a Host needs.
_SERIALIZED = 2


def from_mpi4py(comm: MPI.Intracomm) -> _native.Comm:
    """Return a Comm of the ranks of an mpi4py communicator, with the same numbers.

    It is collective over comm, and needs no ``init()``. comm stays the caller's.
    """
    # Without mpi4py.MPI there is no communicator, and importing it would start MPI.
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(
            f"comm must be an mpi4py communicator such as MPI.COMM_WORLD, not {type(comm).__name__}"
        )
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise Error("MPI is not running; call this between MPI.Init and MPI.Finalize")
    if comm == mpi.COMM_NULL:
        raise ValueError("comm is COMM_NULL or was freed, and so has no ranks")
    if comm.Is_inter():
        raise ValueError("comm is an intercommunicator; pass comm.Merge() instead")

    levels = [mpi.THREAD_SINGLE, mpi.THREAD_FUNNELED]
    level = mpi.Query_thread()
    thread_level = levels.index(level) if level in levels else _SERIALIZED
    host = Host(comm)
    try:
        return _native.comm_from_host(host, comm.rank, comm.size, thread_level)
    except Error as error:
        if host.failure is None:
            raise
        if isinstance(host.failure, mpi.Exception):
            raise error from host.failure
        raise host.failure from None  # a signal handler ran in one of the methods


class Host:
    """The functions of ``pmr_host_callbacks``, on a duplicate of a communicator."""

    failure: BaseException | None = None
    """The first exception from one of the methods."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        from mpi4py import MPI

        self._mpi = MPI
        # The plain class, since a subclass's Dup may have another meaning.
        self._comm = MPI.Intracomm(comm).Dup()

    def isend(self, data: memoryview, peer: int, tag: int) -> tuple[MPI.Request, bool]:
        """Start a send. The flag says whether the request receives."""
        return self._running().Isend([data, self._mpi.BYTE], peer, tag), False

    def irecv(self, data: memoryview, peer: int, tag: int) -> tuple[MPI.Request, bool]:
        """Start a receive."""
        return self._running().Irecv([data, self._mpi.BYTE], peer, tag), True

    def test(self, started: tuple[MPI.Request, bool]) -> int | None:
        """Return None while the request is pending, and then the bytes received."""
        self._running()
        request, receives = started
        status = self._mpi.Status()
        if not request.Test(status):
            return None
        return status.Get_count(self._mpi.BYTE) if receives else 0

    def cancel(self, started: tuple[MPI.Request, bool]) -> None:
        """Withdraw a receive."""
        self._running()
        request, _ = started
        request.Cancel()
        request.Wait()

    def abort(self, status: int) -> None:
        """End the MPI job. On another communicator, MPICH would wait for its ranks."""
        self._running()
        self._mpi.COMM_WORLD.Abort(status)

    def release(self) -> None:
        """Free the duplicate, unless ``MPI.Finalize()`` has come first."""
        if not self._mpi.Is_finalized():
            self._comm.Free()

    def note_failure(self, failure: BaseException) -> None:
        """Keep a method's exception, which cannot pass through the library."""
        if self.failure is None:
            self.failure = failure

    def _running(self) -> MPI.Intracomm:
        """Return the duplicate. MPI would answer a call after its end with an abort."""
        if self._mpi.Is_finalized():
            raise Error("MPI is finalized; call pmr.finalize() before MPI.Finalize()")
        return self._comm
