"""A communicator over one of mpi4py's, with no link to any MPI library."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from pmr import _native
from pmr._errors import Error

if TYPE_CHECKING:
    from mpi4py import MPI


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

    _native.find_mpi(
        str(mpi.__file__), *map(mpi._handleof, (mpi.BYTE, mpi.COMM_WORLD, mpi.COMM_SELF))
    )
    levels = [mpi.THREAD_SINGLE, mpi.THREAD_FUNNELED, mpi.THREAD_SERIALIZED, mpi.THREAD_MULTIPLE]
    level = levels.index(mpi.Query_thread())
    # The plain class, since a subclass's Dup may have another meaning.
    duplicate = mpi.Intracomm(comm).Dup()
    duplicate.Set_errhandler(mpi.ERRORS_RETURN)
    return _native.comm_from_mpi(mpi._handleof(duplicate), duplicate.rank, duplicate.size, level)
